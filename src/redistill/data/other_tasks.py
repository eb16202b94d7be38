"""Labels of a form that is not supported, which would otherwise be fitted as nonsense."""

import re
from itertools import islice
from pathlib import Path

from redistill.data.schema import SchemaOptions
from redistill.errors import InputError
from redistill.tables.formats import read_bytes
from redistill.tables.names import LABEL_NAMES, name_key
from redistill.tables.table import Table, is_text

_BOXES = (
    "boxes in pictures ({}), which are not supported. To check their classes, crop each box to a "
    "picture in a folder of its class, and fit that."
)
_AUDIO = (
    "audio{}, which is not supported. Embed the recordings with a model of your own and pass the "
    "array as --features, or fit on transcripts with --text."
)
_PAIRS = (
    "preference pairs, which are not supported. To check them as classes, give each row its two "
    "answers in a random order, and a label that says which was chosen."
)
_RECORDING = re.compile(r"(?i).*\.(?:wav|mp3|flac|ogg|m4a|opus|aac)")
_YOLO_LINE = re.compile(rb"\d+(?: +[01]?\.\d[\de-]*| +[01]){4,}\s*$", re.MULTILINE)
_FILES_SEEN, _BYTES_SEEN = 20, 20_000


def refuse_other_files(path: Path) -> None:
    """Look at a file, or at a few of each telling kind in a folder."""
    tests = {
        "*.xml": (lambda start: b"<bndbox" in start, "Pascal VOC"),
        "*.txt": (lambda start: path.is_dir() and _YOLO_LINE.match(start), "YOLO"),
        "*.json": (lambda start: path.is_dir() and b'"images"' in start, "COCO"),
        "*.yaml": (lambda start: re.search(rb"(?m)^names:", start), "YOLO"),
    }
    is_classes = path.is_dir() and not any(map(Path.is_dir, path.rglob("[lL]abels")))
    for pattern, (test, name) in tests.items():
        files = path.rglob(pattern) if path.is_dir() else [path] * path.match(pattern)
        for file in islice(filter(Path.is_file, files), _FILES_SEEN):
            is_beside = name == "YOLO" and is_classes and file.parent != path
            if not is_beside and test(read_bytes(file, _BYTES_SEEN)):
                raise InputError(f"{path} holds {_BOXES.format(name)}")
    names = [one.name for one in islice(path.rglob("*.*"), 200)] if path.is_dir() else [path.name]
    if 2 * sum(bool(_RECORDING.fullmatch(name)) for name in names) > len(names):
        raise InputError(f"{path} holds {_AUDIO.format('')}")


def refuse_other_table(table: Table, options: SchemaOptions) -> None:
    """What the user says of the columns outranks how they look."""
    names = set(map(name_key, table.columns))
    has_label = options.label or options.votes is not None or names & set().union(*LABEL_NAMES)
    if {"images", "annotations"} <= names and len(table) == 1:
        raise InputError(f"{table.name} holds {_BOXES.format('COCO')}")
    if {"chosen", "rejected"} <= names and not (has_label or options.classes):
        raise InputError(f"{table.name} holds {_PAIRS}")
    if options.text or options.features is not None or options.probabilities is not None:
        return
    named = {table.match(name) for name in options.columns}
    for column in (c for c, cells in table.columns.items() if is_text(cells) and c not in named):
        if (cells := table.sample(column, 20)) and all(map(_RECORDING.fullmatch, cells)):
            cure = f" To do without them, pass --ignore {column}."
            raise InputError(f"{table.name} holds {_AUDIO.format(f' in {column!r}')}{cure}")
