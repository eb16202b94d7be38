"""Progress and remarks on standard error, and the closing summary on standard output."""

import time
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from redistill.cli.text import printable
from redistill.progress import Observer

SECONDS_BETWEEN_LOG_LINES = 15


class Terminal:
    """A bar for the stage under way. In a log, where a bar cannot move, a line now and then."""

    def __init__(self) -> None:
        self.observer = Observer(self.progress, self.note, self.warn)
        self._console = Console(stderr=True, soft_wrap=True)
        self._bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_interactive,
        )
        self._bar: bars.TaskID | None = None
        self._stage: str | None = None
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._console.is_interactive:
            self._bars.stop()

    def progress(self, stage: str, done: int, total: int, /) -> None:
        """What follows a colon in the stage's name may change while the stage lasts."""
        if self._bar is None or stage.partition(":")[0] != self._stage:
            if self._bar is not None:
                self._bars.remove_task(self._bar)
            self._stage, self._bar = stage.partition(":")[0], self._bars.add_task(stage)
        self._bars.update(self._bar, description=stage, completed=done, total=total)
        overdue = time.monotonic() - self._last_line > SECONDS_BETWEEN_LOG_LINES
        if overdue and not self._console.is_interactive:
            self._last_line = time.monotonic()
            self.note(f"{stage}: {done:,} of {total:,}")

    def note(self, sentence: str) -> None:
        self._console.print(Text(printable(sentence)))

    def warn(self, sentence: str) -> None:
        self._console.print(Text.assemble(("Warning: ", "bold yellow"), printable(sentence)))
