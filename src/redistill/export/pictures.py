"""A copy of a folder of pictures, in which each corrected one is in its new class's folder."""

import re
import shutil
from itertools import count
from pathlib import Path

import pandas as pd

from redistill.data import Dataset
from redistill.data.folders import class_root, files_in
from redistill.export.changes import Change
from redistill.inputs.picture_files import is_file
from redistill.progress import Observer
from redistill.tables.edits import Added
from redistill.tables.spreadsheet import write_csv

SOFT_LABELS = "soft_labels.csv"
_UNFIT_FOR_A_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$'
    r"|^(?=(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$))",  # Windows' devices.
    re.IGNORECASE,
)


def copy_pictures(
    dataset: Dataset, changes: list[Change], out: Path, observer: Observer, added: Added | None
) -> list[str | None]:
    """Write the copy to a new folder. Return each changed picture's path in it."""
    root, (pictures,) = Path(dataset.origin.path or ""), dataset.inputs.values()
    places = {path: path for path in (*filter(is_file, files_in(root)), *pictures)}
    top = class_root(root)
    folders = {
        label: path.relative_to(top).parts[0]
        for label, path in zip(dataset.as_read, pictures, strict=True)
    }
    taken = {str(path).casefold() for path in places}
    for change in changes:
        path = pictures[change.row]
        if change.after is None:
            del places[path]
            continue
        if change.after not in folders:
            folders[change.after] = _new_folder(change.after, top, taken, observer)
        moved = top.joinpath(folders[change.after], *path.relative_to(top).parts[1:])
        places[path] = _claim(moved, taken)
    targets = {path: place.relative_to(root) for path, place in places.items()}
    out.mkdir()
    for done, (path, target) in enumerate(targets.items(), start=1):
        (out / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, out / target)
        observer.progress("Copying pictures", done, len(targets))
    if added is not None:
        kept = [row for row, path in enumerate(pictures) if path in targets]
        table = pd.DataFrame(added.values[dataset.positions[kept]], columns=added.names)
        table.insert(0, "path", [targets[pictures[row]].as_posix() for row in kept])
        write_csv(out / SOFT_LABELS, table.round(6))
    return [None if c.after is None else targets[pictures[c.row]].as_posix() for c in changes]


def _new_folder(label: str, top: Path, taken: set[str], observer: Observer) -> str:
    name = _UNFIT_FOR_A_NAME.sub("_", label[:80])
    if name != label:
        taken.update(str(entry).casefold() for entry in top.iterdir())
        name = _claim(top / name, taken).name
        observer.warn(f"The class {label!r} cannot name a folder, so its folder is {name!r}.")
    return name


def _claim(path: Path, taken: set[str]) -> Path:
    """Return a path that no other file has, even on a disk that ignores case."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = path
    while str(free).casefold() in taken:
        free = next(numbered)
    taken.add(str(free).casefold())
    return free
