"""Replacing a run's files all at once, or not at all.

New files are written to `.staging` inside the run folder. Renaming that to `.ready` is the one
step that decides: before it the earlier run is untouched, and after it whoever next takes the
lock finishes moving the files into place. The folder itself is never replaced, so whatever else
is in it, such as a person's decisions, stays as it is.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from redistill.errors import InputError
from redistill.runs.manifest import DECISIONS, MANIFEST, RUN_FILES, is_run, read_manifest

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
    if is_run(out):
        read_manifest(out)  # A later format may hold work that this version cannot keep.
    elif any(entry.name[0] != "." and entry.name != DECISIONS for entry in out.iterdir()):
        raise InputError(
            f"{out} holds files and is not a run folder, so it was left as it is. "
            "Pass a new or empty folder to --out."
        )


def require_not_of_run(out: Path, run: Path) -> None:
    """Refuse to write over one of a run's own files."""
    if any(out.resolve().is_relative_to(run.resolve() / name) for name in RUN_FILES):
        raise InputError(f"{out} belongs to the run. Pass another file to --out.")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose entries replace those of `out` if the block succeeds.

    An empty file in it stands for none, and removes the earlier run's file of that name.
    """
    require_free(out)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / LOCK):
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
            _finish(folder)
        yield


def _finish(out: Path) -> None:
    """Move a decided run into place. It can be stopped at any point and called again."""
    ready = out / READY
    if not ready.exists():
        return
    for entry in sorted(ready.iterdir(), key=lambda entry: entry.name == MANIFEST):
        target = out / entry.name
        if entry.is_file() and not entry.stat().st_size:
            target.unlink(missing_ok=True)
            entry.unlink()
            continue
        if entry.is_dir() and os.path.lexists(target):
            # One folder cannot be renamed over another.
            _remove(out / DISCARDED)
            target.rename(out / DISCARDED)
        entry.replace(target)
    _remove(out / DISCARDED)
    ready.rmdir()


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
