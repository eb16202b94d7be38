"""A review under way. The file of decisions is the truth, and this is a view of it."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any

from redistill.errors import InputError
from redistill.progress import Progress, silent
from redistill.review.cards import Cards
from redistill.review.refitting import Publish, Refitter
from redistill.review.tally import figures_of, tally
from redistill.runs.checks.asking import Asker
from redistill.runs.checks.decisions import DROP, LABEL, SAMPLE, SKIP, UNDO, Decision, append
from redistill.runs.checks.ledger import Ledger
from redistill.runs.export import export
from redistill.runs.fitting import prepare
from redistill.runs.manifest import DECISIONS, SUMMARY, read_json
from redistill.runs.observer import Observer
from redistill.runs.record import FittedRun
from redistill.runs.reopening import Reopened
from redistill.search.questions import RANDOM
from redistill.tasks import task_of

RECENT_ROWS = 8
LONGEST_NEW_CLASS = 200


class Session:
    """Its methods may be called from several threads."""

    def __init__(self, run: Reopened, publish: Publish, progress: Progress = silent) -> None:
        prepared = prepare(run.dataset, run.options, Observer(progress))
        self.folder, self.cards = run.folder, Cards(run, prepared)
        self._run, self._dataset = run, prepared.dataset
        self._rows = {at: row for row, at in enumerate(self._dataset.positions.tolist())}
        self._asker = Asker(self._dataset, run.finder, run.options.seed)
        self._beliefs = run.beliefs(self._dataset)
        self._refitter = Refitter(run, prepared, publish)
        self._lock = RLock()
        self._ledger_size, self._known = self._log_size(), run.ledger()
        self._fitted = run.fitted_answers()
        self._figures: dict[str, Any] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):  # A view, which may be deleted.
            self._figures = figures_of(read_json(run.folder / SUMMARY))
        self._first_figures = self._figures

    def next_card(self) -> dict[str, Any] | None:
        """Return the next question, or None once every row is decided."""
        with self._lock:
            while questions := self._asker.ask(self._beliefs, self._ledger(), 1):
                row, reason = questions[0].row, questions[0].reason
                if self._position(row) not in self._ledger().decided:
                    return self._card(row, reason)
                self._record(SAMPLE, row, None, RANDOM)
            return None

    def card(self, name: str) -> dict[str, Any]:
        """Return a row that was decided, to look at it again."""
        with self._lock:
            row = self.cards.row(name)
            return self._card(row, self._reason(row))

    def decide(self, name: str, action: str, label: str, reason: str) -> None:
        """Return once the decision is on the disk."""
        if action not in (LABEL, DROP, SKIP):
            raise InputError(f"{action!r:.40} is not a decision.")
        with self._lock:
            spelt = self._spelt(label) if action == LABEL else None
            self._record(action, self.cards.row(name), spelt, reason[:40])

    def undo(self, name: str) -> dict[str, Any]:
        """Take back a row's decision, and return the row as it was asked."""
        with self._lock:
            row = self.cards.row(name)
            reason = self._reason(row)
            self._record(UNDO, row, None, "")
            return self._card(row, reason)

    def overview(self) -> dict[str, Any]:
        with self._lock:
            ledger = self._ledger()
            decided = [(self._rows[at], d) for at, d in ledger.decided.items() if at in self._rows]
            beyond = len(self._run.finder.dataset) - len(self._run.dataset)
            recent = [
                {**self.cards.glimpse(row), "action": decision.action, "label": decision.label}
                for row, decision in reversed(decided[-RECENT_ROWS:])
            ]
            return {
                "title": self._figures.get("title") or self.folder.name,
                "classes": self._classes(),
                "separator": None,
                **ledger.task.settings,
                "tally": tally(ledger, len(self._dataset) + beyond),
                "unfitted": len({at for at, _ in ledger.answers().items() ^ self._fitted.items()}),
                "recent": recent,
                "figures": self._figures,
                "firstFigures": self._first_figures,
                "refit": self._refitter.status,
                "exportable": self._dataset.origin.path is not None,
                "warnings": [*self._run.warnings, *ledger.warnings()],
            }

    def refit(self) -> None:
        """Start a refit with the decisions so far. Reviewing goes on meanwhile."""
        ledger = self._run.ledger()

        def adopt(fitted: FittedRun, summary: dict[str, Any]) -> None:
            beliefs = self._run.beliefs(self._dataset, fitted)
            with self._lock:
                self._beliefs, self._figures = beliefs, figures_of(summary)
                self._fitted = ledger.answers()

        with self._lock:
            self._refitter.start(ledger, adopt)

    def export(self) -> str:
        """Write a corrected copy under a new name in the run folder, and say what was done."""
        source = Path(self._dataset.origin.path or "")
        is_packed = source.suffix.lower() == ".gz"
        suffix = "".join(source.suffixes[-1 - is_packed :]) if source.is_file() else ""
        suffix = ".csv" if suffix.lower() in (".xls", ".ods", ".xlsb") else suffix
        places = (self.folder.absolute() / f"corrected-{number}{suffix}" for number in count(1))
        said: list[str] = []
        out = next(place for place in places if not place.exists())
        exported = export(self._run, out, Observer(note=said.append, warn=said.append))
        return " ".join([f"Wrote {out}, and the list of changes beside it.", str(exported), *said])

    def _ledger(self) -> Ledger:
        """Read the file again if another process has added to it."""
        if (size := self._log_size()) != self._ledger_size:
            self._ledger_size, self._known = size, self._run.ledger()
        return self._known

    def _record(self, action: str, row: int, label: str | None, reason: str) -> None:
        ledger = self._ledger()
        decision = Decision(action, self._run.finder.key(self._position(row)), label, reason)
        self._ledger_size += append(self.folder / DECISIONS, [decision])
        ledger.play(decision)

    def _log_size(self) -> int:
        log = self.folder / DECISIONS
        return log.stat().st_size if log.exists() else 0

    def _card(self, row: int, reason: str) -> dict[str, Any]:
        ledger = self._ledger()
        earlier = ledger.decided.get(self._position(row))
        return {
            **self.cards.card(row, reason, self._beliefs, ledger.labels()),
            "earlier": earlier and {"action": earlier.action, "label": earlier.label},
        }

    def _reason(self, row: int) -> str:
        decision = self._ledger().decided.get(self._position(row))
        return "" if decision is None else decision.reason

    def _position(self, row: int) -> int:
        return int(self._dataset.positions[row])

    def _classes(self) -> list[str]:
        return [*self._dataset.schema.classes, *self._ledger().new_classes()]

    def _spelt(self, label: str) -> str:
        task = task_of(replace(self._dataset.schema, classes=self._classes()))
        [spelt] = [label] if label in task.classes else task.spelt([label])
        new = task.classes_in([spelt]) - set(task.classes)
        is_fit = all(len(name) <= LONGEST_NEW_CLASS and name.isprintable() for name in new)
        if not (is_fit and (spelt or task.blank_is_label)):
            raise InputError(f"Name a class with 1 to {LONGEST_NEW_CLASS} printable characters.")
        return spelt
