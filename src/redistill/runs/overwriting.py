"""What no command writes over: an input, a run's own files and sources, and a person's answers."""

import os
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from redistill.errors import InputError
from redistill.runs.manifest import MANIFEST, RUN_FILES, is_run, read_json
from redistill.runs.options import DATA_FLAGS

# The end of a queue's header, however a spreadsheet has saved it, or a key of its tasks.
_QUEUE = re.compile(rb'sampled\W+reason\W+(chance\W+)?fingerprint|"fingerprint": ?"[0-9a-f]{32}-')


def require_replaceable(out: Path, inputs: Iterable[Any], run: Path | None = None) -> None:
    """Refuse a file to write. `inputs` may hold values and None beside paths."""
    place = out.resolve()
    for source in _paths(inputs):
        if _is_within(out, source):
            raise InputError(
                f"{out} would change {source}, which is never overwritten. Pass another --out."
            )
    for folder in filter(is_run, (*filter(None, [run]), *place.parents)):
        if any(place.is_relative_to(folder.resolve() / name) for name in RUN_FILES):
            raise InputError(f"{out} belongs to the run. Pass another file to --out.")
        for source in _paths(_sources(read_json(folder / MANIFEST))):
            if _is_within(out, source) and out.exists():
                raise InputError(
                    f"{out} would change {source}, which the run reads. Pass another --out."
                )
    if out.is_file():
        with out.open("rb") as file:
            if _QUEUE.search(file.read(2**20).replace(b"\0", b"")):
                raise InputError(f"{out} is a queue, and may hold answers. Pass another --out.")


def require_outside_run(inputs: Iterable[Any], out: Path) -> None:
    """Refuse to fit on a file that the new run would replace."""
    for source in _paths(inputs):
        if any(_is_within(source, out / name) for name in RUN_FILES):
            raise InputError(
                f"{source} would be replaced by the run in {out}. Copy it out of that folder, or "
                "pass another --out."
            )


def _sources(manifest: Mapping[str, Any]) -> list[Any]:
    source, options = manifest.get("source") or {}, manifest.get("options") or {}
    return [
        source.get("path"),
        source.get("features_path"),
        *map(options.get, DATA_FLAGS),
        *(options["checked"] if isinstance(options.get("checked"), list) else []),
    ]


def _paths(values: Iterable[Any]) -> list[Path]:
    return [Path(os.path.expanduser(one)) for one in values if isinstance(one, str | PathLike)]  # noqa: PTH111


def _is_within(path: Path, other: Path) -> bool:
    """A link, or another case of its name, may be the same file."""
    if not os.path.exists(other):  # noqa: PTH110 (Path's own raises on a name that is too long)
        return False
    is_same = os.path.exists(path) and path.samefile(other)  # noqa: PTH110
    return is_same or path.resolve().is_relative_to(other.resolve())
