"""The corrected copies that the page writes into the run folder."""

import hashlib
import re
import tempfile
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import IO, Any

from redistill.checks.ledger import Ledger
from redistill.export.job import export
from redistill.progress import Observer
from redistill.runs.manifest import read_json, write_json
from redistill.runs.reopening import Reopened, reopen
from redistill.storage.codec import FORMAT
from redistill.tables.copies import copy_suffix

LATEST = "export.json"
_NAME = re.compile(r"corrected-\d+(\.\w+)*")


class Exports:
    def __init__(self, run: Reopened) -> None:
        self._run, self._folder, self._lock = run, run.folder.absolute(), Lock()
        self._source = Path(run.finder.dataset.origin.path or "")

    def write(self, ledger: Ledger) -> str:
        """Write a copy of the source as it is now, under a new name, and say what was done."""
        options, suffix, said = self._run.options, copy_suffix(self._source), list[str]()
        with self._lock:
            state, run = self._state(ledger), self._run
            if run.finder.dataset.origin.path is not None:
                moved = {"features": options.features, "votes": options.votes}
                run = reopen(
                    self._folder, Observer(), data=run.data, encoding=options.encoding, **moved
                )
            places = (self._folder / f"corrected-{number}{suffix}" for number in count(1))
            out = next(place for place in places if not place.exists())
            exported = export(run, out, Observer(note=said.append, warn=said.append))
            write_json(self._folder / LATEST, {"format": FORMAT, "name": out.name, "of": state})
        return " ".join([f"Wrote {out}, and the list of changes beside it.", str(exported), *said])

    def latest(self, ledger: Ledger) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, KeyError, TypeError):  # It may have been deleted.
            stored = read_json(self._folder / LATEST)
            if self._path(name := stored["name"]):
                is_stale = stored["of"] != self._state(ledger)
                return {"name": name, "changes": f"{name}.changes.csv", "isStale": is_stale}
        return None

    def download(self, name: str) -> tuple[IO[bytes], str] | None:
        """Return an export or its list of changes, and a name for it. A folder is zipped."""
        if (path := self._path(name)) is None:
            return None
        if path.is_file():
            return path.open("rb"), name
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for entry in sorted(path.rglob("*")):
                if entry.is_file() and entry.resolve().is_relative_to(path.resolve()):
                    archive.write(entry, entry.relative_to(self._folder))
        file.seek(0)
        return file, f"{name}.zip"

    def _path(self, name: str) -> Path | None:
        path = self._folder / name
        return path if _NAME.fullmatch(name) and path.exists() and not path.is_symlink() else None

    def _state(self, ledger: Ledger) -> str:
        """Return a digest of what a copy is made from: the answers, and the source's file."""
        keys = {at: ledger.decided[at].row for at in ledger.answers()}
        answers = sorted(
            f"{keys[at].hash} {keys[at].copy} {a}" for at, a in ledger.answers().items()
        )
        changed = self._source.stat().st_mtime_ns if self._source.is_file() else None
        return hashlib.sha256(ascii([answers, changed]).encode()).hexdigest()
