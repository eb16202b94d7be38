"""Giving answers, taking them back and giving them again. The file of decisions is the truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from redistill.checks.decisions import (
    CHOSEN,
    DECISIONS,
    DISPUTE,
    DROP,
    LABEL,
    OVERLAP,
    REVERT,
    SKIP,
    Decision,
    append,
    now,
)
from redistill.checks.ledger import Entry, Ledger
from redistill.errors import InputError
from redistill.runs.reopening import Reopened
from redistill.tasks import cells_for

LONGEST_NEW_CLASS = 200


@dataclass(frozen=True)
class Answer:
    action: str
    label: str
    reason: str
    seen: str | None = None  # The time of the answer that the row was shown with, or "".
    chance: float | None = None  # Of the question that it answers.
    reviewer: str = ""


@dataclass(frozen=True)
class Saved:
    step: str | None  # None if nothing had to be written.
    positions: list[int]
    overtaken: list[int]  # Rows that another window answered since they were shown.


class Journal:
    """Rows are named by their positions. Each method returns once its lines are on the disk."""

    def __init__(self, run: Reopened) -> None:
        self._run, self._path, self._last = run, run.folder / DECISIONS, ""
        self.size, self._known = self._size_now(), run.ledger()

    @property
    def ledger(self) -> Ledger:
        """It is read again if another process has added to the file."""
        if (size := self._size_now()) != self.size:
            self.size, self._known = size, self._run.ledger()
        return self._known

    @property
    def classes(self) -> list[str]:
        return [*self._run.finder.dataset.schema.classes, *self.ledger.new_classes()]

    def last_step(self, reviewer: str = "") -> str | None:
        """Return the latest of a reviewer's that can be undone."""
        ledger = self.ledger
        standing = (e for e in reversed(ledger.history) if ledger.stands(e) and not e.is_imported)
        return next(
            (entry.decision.time for entry in standing if entry.decision.reviewer == reviewer), None
        )

    def save(self, answers: Mapping[int, Answer]) -> Saved:
        """Write the answers as one step. Skipping a row never erases the answer that it has."""
        if wrong := {answer.action for answer in answers.values()} - {LABEL, DROP, SKIP}:
            raise InputError(f"{wrong.pop()!r:.40} is not a decision.")
        typed = {answer.label for answer in answers.values() if answer.action == LABEL}
        spelt, ledger, due, overtaken = self._spelt(typed), self.ledger, {}, []
        for at, answer in answers.items():
            earlier = ledger.decided.get(at)
            said = answer.action, spelt[answer.label] if answer.action == LABEL else None
            if said[1] and (why := ledger.cells.misfit(said[1], self._run.finder.dataset, at)):
                raise InputError(f"{said[1]!r:.40} {why}")
            is_again = answer.reason in (OVERLAP, DISPUTE)
            if earlier and answer.action == SKIP and not is_again:
                said = earlier.action, earlier.label
            is_asked_afresh = ledger.is_chosen(at) and answer.reason not in CHOSEN
            if (
                earlier
                and said == _said(earlier)
                and not (is_asked_afresh or is_again or at in ledger.standing.aside)
            ):
                continue
            if answer.reason == OVERLAP or answer.seen in (None, earlier.time if earlier else ""):
                key, reason = self._run.finder.key(at), answer.reason[:40]
                due[at] = Decision(
                    said[0], key, said[1], reason, chance=answer.chance, reviewer=answer.reviewer
                )
            else:
                overtaken.append(at)
        return Saved(
            self.write(self._run.finder.with_what_was_seen(due.values())), list(due), overtaken
        )

    def undo(self, step: str) -> list[Entry]:
        """Take back those of a step's answers that still stand."""
        own = list(filter(self.ledger.stands, self._entries(step)))
        if not own:
            raise InputError("That answer has been changed or undone since. Open it from History.")
        self.write(Decision(REVERT, self._run.finder.key(e.position), step=step) for e in own)
        return own

    def redo(self, step: str) -> Saved:
        """Give an undone step's answers again, to the rows that are as it found them."""
        decided = self.ledger.decided
        own = [
            entry
            for entry in self._entries(step)
            if entry.is_undone and _said(decided.get(entry.position)) == _said(entry.before)
        ]
        if not own:
            raise InputError("The row has been answered since. Open it from History.")
        return Saved(self.write(e.decision for e in own), [e.position for e in own], [])

    def write(self, decisions: Iterable[Decision]) -> str | None:
        """Return the step's name, which is its time."""
        ledger, time = self.ledger, now()
        if time <= self._last:  # Some clocks tick only every few milliseconds.
            later = datetime.fromisoformat(self._last) + timedelta(microseconds=1)
            time = later.isoformat(timespec="microseconds")
        if not (timed := [replace(decision, time=time) for decision in decisions]):
            return None
        self.size += append(self._path, timed)
        self._last = time
        for decision in timed:
            ledger.play(decision)
        return time

    def _entries(self, step: str) -> list[Entry]:
        return [e for e in self.ledger.history if e.decision.time == step and not e.is_imported]

    def _size_now(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _spelt(self, typed: Iterable[str]) -> dict[str, str]:
        cells = cells_for(replace(self._run.finder.dataset.schema, classes=self.classes))
        known = set(cells.classes)
        spelt = {label: label if label in known else cells.spelt([label])[0] for label in typed}
        for label, spelling in spelt.items():
            if not (spelling or cells.blank_is_label):
                raise InputError(f"{label!r:.40} {cells.unread}")
            new = cells.classes_in([spelling]) - known
            if not all(len(name) <= LONGEST_NEW_CLASS and name.isprintable() for name in new):
                raise InputError(
                    f"Name a class with 1 to {LONGEST_NEW_CLASS} printable characters."
                )
        return spelt


def _said(decision: Decision | None) -> tuple[str, str | None] | None:
    return None if decision is None else (decision.action, decision.label)
