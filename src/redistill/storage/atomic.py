"""Writing a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Let a full disk's error name `path`. It comes with no name, or with a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename, error.strerror = str(path), os.strerror(error.errno)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends well."""
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with naming(path):
            yield path
        return
    path = path.resolve()
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with naming(path):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)


def append_lines(path: Path, lines: bytes) -> int:
    """Return the number of bytes added, once they are on the disk. Processes take turns."""
    with (
        naming(path),
        FileLock(path.with_name(f".{path.name}.lock")),
        path.open("ab+", buffering=0) as file,
    ):
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        # A line that a power cut tore must not swallow the next one.
        rest = (b"" if file.read(1) in (b"", b"\n") else b"\n") + lines
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
        return file.tell() - size


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """The same for a folder, which must be new or empty."""
    path = path.resolve()
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.mkdir(parents=True)
        with naming(path):
            yield partial
        if path.exists():
            path.rmdir()
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def replacing_with_record(path: Path, record: Path) -> Iterator[tuple[Path, Path]]:
    """Yield where to write a file or a folder, and a record of it, each under its own name.

    Wherever this is stopped, `path` is either missing or beside its own record.
    """
    place = path.resolve()
    staging = place.with_name(f".{uuid4().hex}.partial")
    try:
        staging.mkdir(parents=True)
        with naming(path):
            yield staging / path.name, staging / record.name
        if place.is_dir():
            place.rmdir()
        place.unlink(missing_ok=True)
        write_whole(record, (staging / record.name).read_bytes())
        (staging / path.name).replace(place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
