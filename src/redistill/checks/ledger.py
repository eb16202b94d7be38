"""Where each row stands once every decision is played in order."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from redistill.arrays import Floats
from redistill.checks.decisions import (
    CHOSEN,
    DECISIONS,
    DROP,
    LABEL,
    REVERT,
    SAMPLE,
    UNDO,
    Decision,
    read_log,
)
from redistill.checks.row_keys import RowFinder, RowKey
from redistill.checks.staleness import read_relabelled, too_late
from redistill.data import Dataset
from redistill.figures.questions import RANDOM, inclusion_chances
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import TOO_LATE
from redistill.tables.names import counted, quoted
from redistill.tasks import cells_for
from redistill.tasks.task import Trusted


@dataclass(eq=False, slots=True)
class Entry:
    """One answer to one row."""

    position: int
    decision: Decision
    before: Decision | None  # The answer that it replaced.
    is_imported: bool
    is_undone: bool = False


class Ledger:
    """Rows are named by their position in the source, which leaving some out does not change.

    Attributes:
        decided: The decision that stands for each row, oldest first.
        drawn: The rows that the random draw reached, whatever was decided about them.
        chances: The `Question.chance` of each row that a question of either kind reached.
        history: Every answer, oldest first, whether or not it stands.
        imported: The decisions that came from `--checked`.
        relabelled: The keys of rows whose label changed where no sample saw it.
    """

    def __init__(
        self, finder: RowFinder, folder: Path | None, imported: Sequence[Decision] = ()
    ) -> None:
        self.finder, self.imported = finder, imported
        self.relabelled = read_relabelled(folder)
        self.cells = cells_for(finder.dataset.schema)
        self.decided: dict[int, Decision] = {}
        self.drawn: set[int] = set()
        self.chances: dict[int, float] = {}
        self.history: list[Entry] = []
        self._answers: dict[int, list[Entry]] = {}  # Those of a row that are not undone.
        self._labels: dict[int, str] | None = None
        self._lapsed: dict[tuple[str, int], RowKey] = {}
        self._overruled: list[str] = []
        log = None if folder is None else read_log(folder / DECISIONS)
        self._faults = log.warnings if log else []
        from_file = {id(decision) for decision in imported}
        for decision in heapq.merge(log.decisions if log else [], imported, key=lambda d: d.time):
            self.play(decision, is_imported=id(decision) in from_file)

    def play(self, decision: Decision, *, is_imported: bool = False) -> None:
        key, position = decision.row, self.finder.find(decision.row)
        if position is None:
            if decision.action == LABEL:
                self._lapsed[key.hash, key.copy] = key
            elif decision.action != SAMPLE:
                self._lapsed.pop((key.hash, key.copy), None)
            return
        if decision.action == DROP and self.finder.key(position).copies < key.copies:
            return  # The copy that was dropped is gone, and this is the one that was kept.
        if decision.action == SAMPLE or decision.reason == RANDOM:
            self.drawn.add(position)
        if decision.chance is not None:
            self.chances.setdefault(position, decision.chance)
        if decision.action == SAMPLE:
            return
        self._labels = None
        earlier, answers = self.decided.pop(position, None), self._answers.setdefault(position, [])
        if is_imported and earlier and earlier.label not in (None, decision.label):
            self._overruled.append(key.id)
        if decision.action in (UNDO, REVERT):
            for entry in answers:
                entry.is_undone = decision.step in (None, entry.decision.time)
            answers[:] = [entry for entry in answers if not entry.is_undone]
        else:
            answers.append(Entry(position, decision, earlier, is_imported))
            self.history.append(answers[-1])
        if answers:
            self.decided[position] = answers[-1].decision
        else:
            self.drawn.discard(position)
            self.chances.pop(position, None)

    @property
    def sampled(self) -> set[int]:
        """The rows whose chance of being asked is known, so that their answers measure."""
        return self.drawn | self.chances.keys()

    def stands(self, entry: Entry) -> bool:
        return self.decided.get(entry.position) is entry.decision

    def is_chosen(self, position: int) -> bool:
        """Whether a row was answered only because a person chose it. That measures nothing."""
        answers = self._answers.get(position, [])
        is_own = bool(answers) and all(entry.decision.reason in CHOSEN for entry in answers)
        return is_own and position not in self.drawn

    def labels(self) -> dict[int, str]:
        """Return each checked label, spelt as the source spells that class."""
        if self._labels is None:
            typed = {
                at: decision.label or ""
                for at, decision in self.decided.items()
                if decision.label or (decision.action == LABEL and self.cells.blank_is_label)
            }
            self._labels = dict(zip(typed, self.cells.spelt(list(typed.values())), strict=True))
        return self._labels

    def dropped(self) -> set[int]:
        return {at for at, decision in self.decided.items() if decision.action == DROP}

    def answers(self) -> dict[int, str | None]:
        """Return each checked label, and None for each dropped row."""
        return {**self.labels(), **dict.fromkeys(self.dropped())}

    def new_classes(self) -> list[str]:
        return sorted(self.cells.classes_in(self.labels().values()) - set(self.cells.classes))

    def draw(self, dataset: Dataset, seed: int) -> Floats:
        """Return the order of the random questions. A row that was relabelled is drawn afresh."""
        draw = self.finder.draw(dataset.positions, seed)
        again = np.isin(dataset.hashes.keys, self.relabelled)
        draw[again] = self.finder.draw(dataset.positions[again], seed ^ 1)
        return draw

    def conflicts(self) -> list[int]:
        """Return the checked rows whose label in the source has since become a third one."""
        return [
            at
            for at, label in self.labels().items()
            if self.finder.key(at).given not in (self.decided[at].row.given, label, "")
        ]

    def trusted(self, dataset: Dataset, seed: int) -> Trusted:
        labels, positions = self.labels(), dataset.positions
        given, classes_in = dataset.labels.copy(), self.cells.classes_in
        classes, is_relabelled = classes_in(given), bool(self.sampled & {*self.conflicts()})
        checked, sampled = np.full(len(given), None), np.zeros(len(given), np.float32)
        for row in np.flatnonzero(np.isin(positions, list(labels))):
            at = int(positions[row])
            checked[row] = self.cells.value(labels[at])
            # After an export the checked rows are all right, and would hide the others' errors.
            first = self.decided[at].row.given
            if checked[row] == given[row] and classes_in([first]) <= classes and not is_relabelled:
                given[row] = self.cells.value(first)
        rows = np.flatnonzero(np.isin(positions, list(self.sampled & labels.keys())))
        chances = np.array([self.chances.get(at, np.nan) for at in positions[rows].tolist()])
        is_random = np.isin(positions[rows], list(self.drawn))
        late = np.zeros(len(given), bool)
        if len(rows) >= FEWEST_ROWS:
            draws = self.draw(dataset, seed), self.finder.draw(positions, seed)
            is_drawn, is_decided = (
                np.isin(positions, [*one]) for one in (self.drawn, self.decided)
            )
            late = too_late(*draws, is_drawn, is_decided)
        sampled[late] = TOO_LATE
        sampled[rows] = inclusion_chances(is_random, chances, int((~late).sum()))
        return Trusted(given, checked, sampled)

    def warnings(self) -> list[str]:
        warnings = list(self._faults)
        if self._lapsed:
            warnings.append(
                f"Not used: {counted(len(self._lapsed), 'checked label')} whose row was edited or "
                "removed, or that was for another label column. The ids were "
                f"{quoted(key.id for key in self._lapsed.values())}."
            )
        if self._overruled:
            warnings.append(
                f"--checked overrules the review page on the ids {quoted(self._overruled)}."
            )
        return warnings
