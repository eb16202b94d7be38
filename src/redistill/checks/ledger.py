"""Where each row stands once every decision is played in order."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from redistill.arrays import Ints
from redistill.checks.decisions import (
    CHOSEN,
    DECISIONS,
    DISPUTE,
    DROP,
    LABEL,
    OVERLAP,
    REVERT,
    SAMPLE,
    SKIP,
    UNDO,
    Decision,
    read_log,
)
from redistill.checks.leases import Leases
from redistill.checks.reviewers import SURE, Opinions, Panel
from redistill.checks.row_keys import RowFinder
from redistill.checks.sampling import is_relabelled
from redistill.figures.questions import RANDOM
from redistill.tables.names import counted, quoted
from redistill.tasks import cells_for

# Why an answer is not in force.
DISAGREEMENT, RELABELLED, LAPSED = "reviewers disagree", "relabelled since", "edited or removed"


@dataclass(eq=False, slots=True)
class Entry:
    """One answer to one row."""

    position: int
    decision: Decision
    before: Decision | None  # The answer that it replaced.
    is_imported: bool
    is_undone: bool = False

    @property
    def is_blind(self) -> bool:
        """Whether it is a named reviewer's, who saw no other answer and so overrules none."""
        reason = self.decision.reason
        is_unseen = reason != DISPUTE if self.is_imported else reason == OVERLAP
        return is_unseen and bool(self.decision.reviewer)


@dataclass(frozen=True, eq=False)
class Standing:
    """The answers that are in force, and the rows whose answers are set aside, with the reason.

    Attributes:
        labels: Each checked label, spelt as the source spells that class.
        disagreements: Each reviewer's answer to the rows on which they still differ.
        errors: For each of `labels`, the chance that its reviewer erred.
    """

    labels: dict[int, str]
    dropped: set[int]
    aside: dict[int, str]
    disagreements: dict[int, dict[str, str | None]]
    errors: dict[int, float]
    panel: Panel


class Ledger:
    """Rows are named by their position in the source, which leaving some out does not change.

    Attributes:
        decided: The last decision for each row, oldest first.
        drawn: The rows that the random draw reached, whatever was decided about them.
        chances: The `Question.chance` of each row that a question of either kind reached.
        history: Every answer, oldest first, whether or not it stands.
        imported: The decisions that came from `--checked`, in this fit or an earlier one.
        lapsed: The answers whose row is not found.
        cohorts: For each of the dataset's rows, as `checks.sampling` numbers them.
    """

    def __init__(
        self, finder: RowFinder, folder: Path | None, imported: Sequence[Decision] = ()
    ) -> None:
        self.finder, self.folder, self.imported = finder, folder, imported
        self.cells, self.leases = cells_for(finder.dataset.schema), Leases(finder, folder)
        self.cohorts: Ints = np.zeros(len(finder.dataset), np.int16)
        self.decided: dict[int, Decision] = {}
        self.drawn: set[int] = set()
        self.chances: dict[int, float] = {}
        self.history: list[Entry] = []
        self.lapsed: dict[tuple[str, int], list[Decision]] = {}
        self._answers: dict[int, list[Entry]] = {}  # Those of a row that are not undone.
        self._standing: Standing | None = None
        self._overruled: list[str] = []
        log = None if folder is None else read_log(folder / DECISIONS)
        self._faults = log.warnings if log else []
        from_file = {id(decision) for decision in imported}
        for decision in heapq.merge(log.decisions if log else [], imported, key=lambda d: d.time):
            self.play(decision, is_imported=id(decision) in from_file)

    def play(self, decision: Decision, *, is_imported: bool = False) -> None:
        key, position = decision.row, self.finder.find(decision.row)
        if position is None:
            self._lapse(decision)
            return
        if decision.action == DROP and self.finder.key(position).copies < key.copies:
            return  # The copy that was dropped is gone, and this is the one that was kept.
        if decision.action == SAMPLE or decision.reason == RANDOM:
            self.drawn.add(position)
        if decision.chance is not None:
            self.chances.setdefault(position, decision.chance)
        if decision.action == SAMPLE:
            return
        self._standing = None
        earlier, answers = self.decided.pop(position, None), self._answers.setdefault(position, [])
        differs = earlier and earlier.label not in (None, decision.label)
        if is_imported and earlier and differs and not (earlier.reviewer and decision.reviewer):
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

    @property
    def standing(self) -> Standing:
        if self._standing is None:
            self._standing = self._stand()
        return self._standing

    def stands(self, entry: Entry) -> bool:
        return self.decided.get(entry.position) is entry.decision

    def decisions(self, position: int) -> list[Decision]:
        """Return those of a row that are not undone, oldest first."""
        return [entry.decision for entry in self._answers.get(position, [])]

    def is_chosen(self, position: int) -> bool:
        """Whether a row was answered only because a person chose it. That measures nothing."""
        answers = self.decisions(position)
        is_own = bool(answers) and all(decision.reason in CHOSEN for decision in answers)
        return is_own and position not in self.drawn

    def moved(self) -> set[int]:
        """Return the rows that were drawn and then relabelled. They stand for no cohort."""
        relabelled = self.finder.dataset.positions[is_relabelled(self.cohorts)]
        return {
            at
            for at in self.sampled & {*relabelled.tolist()}
            if any(one.row.given != self.finder.given(at) for one in self.decisions(at))
        }

    def labels(self) -> dict[int, str]:
        return self.standing.labels

    def dropped(self) -> set[int]:
        return self.standing.dropped

    def answers(self) -> dict[int, str | None]:
        """Return each checked label, and None for each dropped row."""
        return {**self.labels(), **dict.fromkeys(self.dropped())}

    def new_classes(self) -> list[str]:
        return sorted(self.cells.classes_in(self.labels().values()) - set(self.cells.classes))

    def warnings(self) -> list[str]:
        warnings, aside = list(self._faults), self.standing.aside
        if lapsed := [answers[-1].row for answers in self.lapsed.values() if answers]:
            warnings.append(
                f"Not used: {counted(len(lapsed), 'checked label')} whose row was edited or "
                "removed, or that was for another label column. The ids were "
                f"{quoted(key.id for key in lapsed)}."
            )
        for reason, what in (
            (DISAGREEMENT, "on which reviewers disagree"),
            (RELABELLED, "that got another label in the source after the check"),
        ):
            if ids := [self.finder.key(at).id for at in aside if aside[at] == reason]:
                warnings.append(
                    f"Not used: the answers to {counted(len(ids), 'row')} {what}: {quoted(ids)}. "
                    "disputes.csv lists them, and `redistill review` asks about them first."
                )
        if self._overruled:
            warnings.append(
                f"--checked overrules the review page on the ids {quoted(self._overruled)}."
            )
        return warnings

    def _lapse(self, decision: Decision) -> None:
        answers = self.lapsed.setdefault((decision.row.hash, decision.row.copy), [])
        if decision.action == LABEL:
            answers.append(decision)
        elif decision.action == REVERT:
            answers[:] = [one for one in answers if one.time != decision.step]
        elif decision.action != SAMPLE:
            answers.clear()

    def _stand(self) -> Standing:
        """Let each row's answers stand if they agree, or if one of them is all but sure."""
        typed = list({e.decision.label or "" for e in self.history if e.decision.action == LABEL})
        spelt = dict(zip(typed, self.cells.spelt(typed), strict=True))

        def said(decision: Decision) -> str | None:
            return spelt[decision.label or ""] if decision.action == LABEL else None

        rounds = {at: rounds for at in self.decided if (rounds := _rounds(self._answers[at]))}
        shared = [
            (at, one, None if one is own[-1] else (said([*own[-1].values()][-1]),))
            for at, own in rounds.items()
            for one in own
            if len(one) > 1
        ]
        panel = Panel.of(
            [
                Opinions({n: said(d) for n, d in one.items()}, self.finder.given(at), settled)
                for at, one, settled in shared
            ]
        )
        chances = {
            at: own for (at, _, end), own in zip(shared, panel.chances, strict=True) if not end
        }
        found = Standing({}, set(), {}, {}, {}, panel)
        for at, (*_, last) in rounds.items():
            answers = {name: said(decision) for name, decision in last.items()}
            own = chances.get(at, dict.fromkeys(answers.values(), 1.0))
            label, latest = max(own, key=own.__getitem__), [*last.values()][-1]
            if len(own) > 1:
                found.disagreements[at] = answers
            if own[label] < SURE:
                found.aside[at] = DISAGREEMENT
            elif label is None:
                found.dropped.add(at)
            elif self._is_relabelled(at, latest.row.given, label):
                found.aside[at] = RELABELLED
            elif label or self.cells.blank_is_label:
                found.labels[at] = label
                found.errors[at] = (
                    1 - own[label] if len(last) > 1 else panel.error_rate(latest.reviewer)
                )
        return found

    def _is_relabelled(self, position: int, then: str, checked: str) -> bool:
        """Whether the source now has a third label. A majority of votes is no one's relabelling."""
        now = self.finder.given(position)
        if now in (then, checked, "") or not self.cells.labels_in_table:
            return False
        if self.cells.form != "number":
            return (
                now != self.cells.spelt(self.cells.retagged(np.array([then], object)).tolist())[0]
            )
        # A spreadsheet may have rounded what the reviewer saw.
        return not math.isclose(float(now), float(then or "nan"), rel_tol=1e-3)


def _rounds(entries: Sequence[Entry]) -> list[dict[str, Decision]]:
    """Gather a row's answers by reviewer, afresh from each one that overrules those before it."""
    rounds: list[dict[str, Decision]] = []
    for entry in entries:
        decision = entry.decision
        if decision.action == SKIP:
            # Only format 1 wrote any other skip after an answer, which it then erased.
            rounds = rounds if decision.reason in (OVERLAP, DISPUTE) else []
            continue
        if not (rounds and entry.is_blind) or "" in rounds[-1]:
            rounds.append({})
        rounds[-1].pop(decision.reviewer, None)
        rounds[-1][decision.reviewer] = decision
    return rounds
