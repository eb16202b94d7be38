"""Folders of pictures, in which each class has a folder of its own."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data.dataset import Draft, Skipped
from redistill.data.labels import merge_spellings
from redistill.data.packed import Texts
from redistill.data.schema import Schema
from redistill.errors import InputError
from redistill.inputs.picture_files import is_picture
from redistill.tables.formats import as_path, read_bytes
from redistill.tables.limits import MAX_NESTING, nested_too_deep
from redistill.tables.names import name_words, quoted
from redistill.tables.tools.label_columns import ROBOFLOW

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
_TRAINING_PARTS = ("train", "training")
_TEST_PARTS = ("test", "testing", "val", "valid", "validation", "dev", "eval", "holdout")
_TABLES = ("metadata.csv", "metadata.jsonl", ROBOFLOW)


def split_folders(data: Any) -> tuple[Path, Path] | None:
    """Return the training and test folders, if `data` is a folder that holds both."""
    path = as_path(data)
    if path is None or not path.is_dir():
        return None
    folders = _subfolders(_unwrapped(path))
    parts = {word: folder for folder in folders for word in name_words(folder.name)}
    parts |= {folder.name.casefold(): folder for folder in folders}
    train = next((parts[name] for name in _TRAINING_PARTS if name in parts), None)
    test = next((parts[name] for name in _TEST_PARTS if name in parts), None)
    # A class of trains has pictures in it, where a training set has folders.
    are_splits = all({*name_words(one.name)} & {*_TRAINING_PARTS, *_TEST_PARTS} for one in folders)
    if not (train and test) or train == test:
        return None
    return (train, test) if are_splits or _subfolders(train) else None


def table_in(data: Any) -> Any:
    """Return the table that labels a folder's pictures, or its training set's, or else `data`."""
    if (path := as_path(data)) is None or not path.is_dir():
        return data
    folders = [path, *(one for one in _subfolders(path) if one.name.casefold() in _TRAINING_PARTS)]
    tables = (folder / name for folder in folders for name in _TABLES)
    return next((one for one in tables if one.is_file() and _has_labels(one)), data)


def _has_labels(table: Path) -> bool:
    """Beside class folders, such a table may hold only captions."""
    return b"label" in read_bytes(table, 2000) or not _subfolders(table.parent)


def is_labelled(folder: Path) -> bool:
    return bool(_subfolders(folder)) or table_in(folder) != folder


def class_root(root: Path, part: int = 0) -> Path:
    """Return the folder that holds the class folders."""
    split = split_folders(root)
    return _unwrapped(split[part] if split else root)


def files_in(root: Path) -> list[Path]:
    """Return every file that is not hidden, following links as a reading does."""
    return [path for path, fault in _walk(root, root.resolve(), set(), depth=0) if fault is None]


def labelled_pictures(root: Path, schema: Schema, *, part: int) -> Draft:
    """Label each picture by its top folder. `part` is 0 or 1, to choose from a split root."""
    split = split_folders(root)
    top = class_root(root, part)
    draft, paths = _pictures(root, top, schema)
    if split:
        draft.notes.append(f"{root} holds a training set and a test set: read {split[part]}.")
        if not part and (
            unused := [f.name for f in _subfolders(split[0].parent) if f not in split]
        ):
            draft.warnings.append(
                f"Not used in {root}: {quoted(unused)}. To score on such a folder pass it as "
                f"--test, and to learn from it move its pictures into {split[0].name!r}."
            )
    places = [path.relative_to(top).parts for path in paths]
    draft.reasons = {row: "not in a class folder" for row, p in enumerate(places) if len(p) == 1}
    if len(draft.reasons) == len(paths):
        raise InputError(
            f"{top} has no class folders. Put each class's pictures in its own folder."
        )
    draft.hold({name: [paths[row].absolute() for row in draft.positions] for name in schema.kinds})
    names = [_shown(place[0]) for place in places if len(place) > 1]
    draft.labels, merges = merge_spellings(names, schema.classes)
    draft.is_labelled = np.asarray(draft.labels != "")
    draft.notes += merges
    if nested := sorted({_shown(place[0]) for place in places if len(place) > 2}):
        draft.notes.append(f"Pictures in folders inside {quoted(nested)} count as that class.")
    used = {place[0] for place in places}
    if empty := [_shown(folder.name) for folder in _subfolders(top) if folder.name not in used]:
        draft.notes.append(f"Not classes, as they hold no pictures: {quoted(empty)}.")
    return draft


def unlabelled_pictures(root: Path, schema: Schema) -> Draft:
    draft, paths = _pictures(root, root, schema)
    draft.hold({name: [path.absolute() for path in paths] for name in schema.kinds})
    return draft


def _pictures(root: Path, top: Path, schema: Schema) -> tuple[Draft, list[Path]]:
    paths, strays = [], []
    for path, fault in _walk(top, top.resolve(), set(), depth=0):
        if fault is None and is_picture(path):
            paths.append(path)
        else:
            strays.append(Skipped(_id(path, root), fault or "not a picture", None))
    if not paths:
        raise InputError(f"{top} holds no pictures. Pass a folder of pictures, or a table's file.")
    ids = Texts.of([_id(path, root) for path in paths])
    return Draft(str(root), ids, schema, root, strays=strays), paths


def _walk(
    folder: Path, top: Path, followed: set[Path], depth: int
) -> Iterator[tuple[Path, str | None]]:
    """Yield each file with None, and each folder that is left out with the reason."""
    if depth > MAX_NESTING:
        raise nested_too_deep(str(folder))
    for entry in _entries(folder):
        if not os.path.isdir(entry):  # noqa: PTH112 (Path's own raises on a link to itself)
            yield entry, None
        elif not os.access(entry, os.R_OK | os.X_OK):
            yield entry, "a folder that may not be read"
        elif entry.is_symlink() and _leads_back(entry.resolve(), top, followed):
            yield entry, "a link to a folder that is read already"
        else:
            followed.add(entry.resolve())
            yield from _walk(entry, top, followed, depth + 1)


def _leads_back(target: Path, top: Path, followed: set[Path]) -> bool:
    return target in followed or target.is_relative_to(top) or top.is_relative_to(target)


def _entries(folder: Path) -> list[Path]:
    try:
        names = [entry.name for entry in folder.iterdir()]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    shown = (name for name in names if name[0] != "." and name.casefold() not in _CLUTTER)
    return [folder / name for name in sorted(shown, key=_shown)]


def _subfolders(folder: Path) -> list[Path]:
    return list(filter(os.path.isdir, _entries(folder)))


def _unwrapped(folder: Path) -> Path:
    """Step into a lone folder of folders, such as unpacking an archive leaves."""
    for _ in range(MAX_NESTING):
        inner = _subfolders(folder)
        if len(inner) != 1 or not _subfolders(inner[0]) or any(map(is_picture, _entries(inner[0]))):
            break
        folder = inner[0]
    return folder


def _id(path: Path, root: Path) -> str:
    return _shown(path.relative_to(root).as_posix())


def _shown(name: str) -> str:
    """Give a name one form on every system, even if its bytes are not valid text."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
