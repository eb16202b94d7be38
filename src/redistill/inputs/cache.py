"""Embeddings on disk, found by the content that they were made from.

Each model has one SQLite file. Its transactions make an interruption harmless and let several
runs share it. A cache only saves time, so one that cannot be used never stops a run.
"""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import platformdirs

from redistill.arrays import Floats
from redistill.storage.atomic import write_whole

_LOCK_WAIT_SECONDS = 60
_LARGE_FILE = 2**24
_SETTLED_SECONDS = 3  # Some file systems keep times so coarsely that a quick edit would not show.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def cache_folder() -> Path:
    """Return the folder that holds the embeddings. It may be deleted at any time."""
    chosen = os.environ.get("REDISTILL_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("redistill")


def content_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def file_digest(path: Path) -> bytes:
    """Return a file's SHA-256. A large one's is remembered until the file is touched in any way.

    That needs the time of its last change, which no program can set, and Windows does not give.
    """
    with path.open("rb") as file:
        state = os.fstat(file.fileno())
        is_settled = time.time() - state.st_ctime > _SETTLED_SECONDS
        if os.name != "posix" or state.st_size < _LARGE_FILE or not is_settled:
            return hashlib.file_digest(file, "sha256").digest()
        marks = path.resolve(), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
        key = content_key(ascii(marks).encode())
        record = cache_folder() / f"digest-{key.hex()}.bin"
        with suppress(OSError):
            content = record.read_bytes()
            if content[: len(key)] == content_key(key + content[len(key) :]):
                return content[len(key) :]
        digest = hashlib.file_digest(file, "sha256").digest()
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        write_whole(record, content_key(key + digest) + digest)
    return digest


class VectorCache:
    """The vectors of one model. With `model=None` it holds nothing and touches no file."""

    def __init__(self, model: str | None, dtype: str = "<f4") -> None:
        self.dtype = dtype
        self._path = None if model is None else cache_folder() / f"embeddings-1-{model}.sqlite"
        self.notes: tuple[str, ...] = ()

    def get(self, keys: Iterable[bytes]) -> dict[bytes, Floats]:
        found: dict[bytes, Floats] = {}
        if self._path is None:
            return found
        with self._tolerating_faults(self._path), closing(_connect(self._path)) as database:
            database.execute("BEGIN")  # One lock for all the look-ups.
            for key in keys:
                row = database.execute("SELECT vector FROM vectors WHERE key=?", (key,)).fetchone()
                if row is not None:
                    found[key] = np.frombuffer(row[0], dtype=self.dtype)
        return found

    def put(self, keys: Sequence[bytes], vectors: Iterable[Floats]) -> None:
        if self._path is None:
            return
        rows = zip(keys, (vector.astype(self.dtype).tobytes() for vector in vectors), strict=True)
        with self._tolerating_faults(self._path), closing(_connect(self._path)) as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            database.commit()

    @contextmanager
    def _tolerating_faults(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) in _DAMAGE:
                with suppress(OSError):
                    path.unlink()
                self.notes = (f"The cache file {path} was damaged, and was started again.",)
            else:
                self._path = None
                self.notes = (
                    f"Embeddings could not be cached in {path.parent} ({error}). "
                    "Set REDISTILL_CACHE to a folder that can be written to and has room.",
                )


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)
    try:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.Error:
        database.close()
        raise
    return database
