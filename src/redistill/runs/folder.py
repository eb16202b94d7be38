"""Replacing a run's files all at once, or not at all.

New files are written to `.staging` inside the run folder. Renaming that to `.ready` is the one
step that decides: before it the earlier run is untouched, and after it whoever next takes the
lock finishes moving the files into place. The folder itself is never replaced, so whatever else
is in it, such as a person's decisions, stays as it is.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from redistill.checks.decisions import CHECKED_FILE, DECISIONS
from redistill.errors import InputError
from redistill.runs.manifest import (
    MANIFEST,
    MODEL,
    ROWS,
    RUN_FILES,
    SUMMARY,
    has_record,
    is_run,
    read_json,
    read_manifest,
)
from redistill.storage.atomic import naming

LOCK = ".lock"
STAGING = ".staging"
READY = ".ready"
DISCARDED = ".discarded"


def require_free(out: Path) -> None:
    """Refuse a place that is neither new, empty nor an earlier run, or cannot be written."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Pass a new or empty folder to --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Pass another folder to --out.")
    if nearest != out or (out / READY).exists():
        return
    if is_run(out) or has_record(out):
        if is_run(out) and isinstance(read_json(out / MANIFEST).get("format"), int):
            read_manifest(out)  # A later format may hold work that this version cannot keep.
        _require_not_held(out)
    elif any(entry.name[0] != "." and entry.name != DECISIONS for entry in out.iterdir()):
        raise InputError(
            f"{out} holds files and is not a run folder, so it was left as it is. "
            "Pass a new or empty folder to --out."
        )


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose entries replace those of `out` if the block succeeds.

    An empty file in it stands for none, and removes the earlier run's file of that name.
    """
    require_free(out)
    out.mkdir(parents=True, exist_ok=True)
    with naming(out), FileLock(out / LOCK):
        _finish(out)
        staging = out / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            yield staging
            _flush(staging)
            staging.rename(out / READY)
            _finish(out)
        except KeyboardInterrupt:
            _finish(out)
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Keep a run from being replaced during the block."""
    with ExitStack() as stack:
        if (folder / READY).exists() or is_run(folder):
            # Nothing can replace a run on a read-only disk, where no lock can be taken either.
            with suppress(OSError):
                stack.enter_context(FileLock(folder / LOCK))
            _finish(folder, needed=(MANIFEST, MODEL, ROWS, SUMMARY, CHECKED_FILE))
        yield


def _require_not_held(out: Path) -> None:
    """On Windows, a file that Excel has open can be neither written nor replaced."""
    for path in (out / name for name in RUN_FILES):
        if path.is_file() and os.access(path, os.W_OK):
            try:
                path.open("rb+").close()
            except PermissionError as error:
                raise _held(path) from error


def _held(path: Path) -> InputError:
    return InputError(f"{path} is open in another program. Close it, and give the command again.")


def _finish(out: Path, needed: Collection[str] | None = None) -> None:
    """Move a decided run into place. It can be stopped at any point and called again.

    A file that another program holds is left for a later call. That is an error if it is among
    the `needed`, which by default is all.
    """
    ready, held = out / READY, []
    if not ready.exists():
        return
    for entry in sorted(ready.iterdir(), key=lambda entry: entry.name == MANIFEST):
        try:
            _move(entry, out)
        except PermissionError:
            held.append(out / entry.name)
    _remove(out / DISCARDED)
    if not held:
        ready.rmdir()
    for path in held:
        if needed is None or path.name in needed:
            raise _held(path)


def _move(entry: Path, out: Path) -> None:
    target = out / entry.name
    if entry.is_file() and not entry.stat().st_size:
        target.unlink(missing_ok=True)
        entry.unlink()
        return
    if entry.is_dir() and os.path.lexists(target):
        # One folder cannot be renamed over another.
        _remove(out / DISCARDED)
        target.rename(out / DISCARDED)
    entry.replace(target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(folder: Path) -> None:
    """Wait for the disk, which may only now say that it is full."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
