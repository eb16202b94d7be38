"""The rows that open windows and written queues hold, so that each is given other rows."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from redistill.checks.decisions import ASKED
from redistill.checks.row_keys import RowFinder, RowKey
from redistill.storage.atomic import write_whole

OF_WINDOW, OF_QUEUE = 600, 30 * 86_400  # In seconds.


class Leases:
    def __init__(self, finder: RowFinder, folder: Path | None) -> None:
        self._finder, self._path = finder, folder and folder / ASKED

    def lock(self) -> FileLock:
        """Hold it from choosing rows until they are taken. Processes take turns."""
        assert self._path is not None
        return FileLock(self._path.with_name(f".{ASKED}.lock"))

    def held(self, *, but: str = "", ever: bool = False) -> set[int]:
        """Return the rows that others hold now, or that any queue has `ever` held."""
        now, found = time.time(), set[int | None]()
        for holder, lease in self._read().items():
            if holder != but and (ever or lease["until"] > now):
                found.update(self._finder.find(RowKey(**key)) for key in lease["rows"])
        return {position for position in found if position is not None}

    def take(self, holder: str, positions: Iterable[int], seconds: float) -> None:
        """Give the `holder` these rows, in place of those that it had."""
        assert self._path is not None
        now, rows = time.time(), [vars(self._finder.key(at)) for at in positions]
        kept = {
            name: lease
            for name, lease in self._read().items()
            if lease["until"] > now or len(lease["rows"]) > 1
        }
        write_whole(
            self._path, json.dumps(kept | {holder: {"until": now + seconds, "rows": rows}}).encode()
        )

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if self._path and isinstance(stored := json.loads(self._path.read_bytes()), dict):
                return stored
        return {}
