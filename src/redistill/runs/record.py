"""Everything that a finished fit has to put in its run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Labels
from redistill.data import Skipped
from redistill.data.packed import Texts
from redistill.figures.verdict import Verdict
from redistill.runs.held_out import AuditedBatch, StoredPredictions
from redistill.runs.model import RunModel
from redistill.runs.problems import CONFUSED, KINDS, Found, Points, Problems
from redistill.tasks import LabelView, Outcome, view_for
from redistill.tasks.task import ClassValues, Curve

NO_PROBLEMS = Problems()


@dataclass(frozen=True, eq=False)
class TestResult:
    __test__ = False

    scores: Mapping[str, Any]
    verdict: Verdict | None  # None when no plain model was fitted to compare with.
    skipped: Sequence[Skipped] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedRun(Outcome):
    """A fit's result, with the model that takes raw rows and what is known besides."""

    model: RunModel
    unsaved: RunModel | None = None  # The caller's estimator, for as long as this process lasts.
    options: Mapping[str, Any]  # What the user asked for.
    ledger: Any = None  # The `Kept` answers, if there are any.
    predicted: Labels | None = None  # By the model, for each row, if they are in memory.
    test: TestResult | None = None
    problems: Problems = NO_PROBLEMS
    points: Points | None = None  # For a later audit to compare its rows with.
    curves: Sequence[Curve] = ()  # Besides the task's.
    cut_short: int = 0  # Texts longer than the encoder reads.
    class_values: ClassValues = None
    title: str | None = None  # To call the data by, in place of its file name.
    pictures: Sequence[Path | bytes] | None = None  # To show for rows whose inputs have none.
    truth: Labels | None = None  # The true labels, where a demonstration knows them.

    @property
    def view(self) -> LabelView:
        return view_for(self.dataset.schema)

    @property
    def batch(self) -> AuditedBatch | None:
        """What another run made of these rows, if this is its audit of them."""
        return self.model.batch if isinstance(self.model, StoredPredictions) else None

    @property
    def verdict(self) -> Verdict | None:
        """A test set's leads, unless there is no signal, or the plain model meets itself there."""
        own, tested = self.result.verdict, self.test.verdict if self.test else None
        is_tie = tested and tested.gain == tested.low == tested.high == 0
        leads = own and (not own.signal or (own.plain_kept and is_tie))
        return own if self.test is None or leads else tested

    @cached_property
    def found_problems(self) -> list[Found]:
        """Those of each kind that there are, with any confused classes."""
        found = list(self.problems.found)
        if (self.verdict is None or self.verdict.signal) and (
            pairs := self.view.confused_classes(self)
        ):
            first, second, overlaps = zip(*pairs, strict=True)
            found.append(Found(CONFUSED, Texts.of(first), Texts.of(second), np.array(overlaps)))
        return sorted((one for one in found if len(one.ids)), key=lambda one: KINDS.index(one.kind))
