"""The caller's rows as evidence: labels or votes, checks, class shares and confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.evidence.ballots import Ballots
from redistill.evidence.checks import Checked
from redistill.evidence.inference import Evidence
from redistill.evidence.kinds import UNSTATED, LabelKind
from redistill.evidence.labels import BLANK, Observed
from redistill.folds.problem import Problem
from redistill.intervals import Sample


@dataclass(frozen=True, eq=False)
class Votes:
    """Votes in long form, for crowds too large to give each annotator a column."""

    rows: Ints
    annotators: Ints  # Places in `names`.
    labels: Labels
    names: Sequence[Any]
    count: int  # Of rows, with votes or without.


@dataclass(frozen=True, eq=False)
class EncodedLabels:
    """What is known of rows that have one class each, in class numbers."""

    classes: Labels
    observed: Observed
    trusted: Ints  # Each row's checked class, or `BLANK`.
    annotators: pd.Index | None = None
    class_shares: Floats | None = None  # The true ones, roughly.
    confidence: Floats | None = None  # The labeller's, for each row; NaN where it gave none.
    kind: LabelKind = UNSTATED  # As stated.
    check_errors: Floats | None = None  # The chance that each row's check is wrong.

    @property
    def given(self) -> Ints:
        return self.observed.given

    @property
    def is_checked(self) -> Bools:
        return self.trusted != BLANK

    @property
    def filled(self) -> Ints:
        """The rows that have a check and no label."""
        return np.flatnonzero((self.given == BLANK) & self.is_checked)

    def take(self, rows: Ints) -> "EncodedLabels":
        confidence = None if self.confidence is None else self.confidence[rows]
        observed, trusted = self.observed.take(rows), self.trusted[rows]
        errors = None if self.check_errors is None else self.check_errors[rows]
        return replace(
            self, observed=observed, trusted=trusted, confidence=confidence, check_errors=errors
        )

    def to_fit(self) -> Observed:
        """Return what was observed, where a checked label stands in for a blank."""
        rows = self.filled
        return self.observed.filled(rows, self.trusted[rows]) if len(rows) else self.observed

    def presumed(self, *, is_rich: bool, is_only_rich: bool) -> LabelKind:
        """Return the kind of label, as far as what the caller gave settles it."""
        kind = replace(self.kind, is_rich=is_rich or is_only_rich)
        kind = kind.judged_by("votes", if_so=isinstance(self.observed, Ballots))
        is_sure = self.confidence is not None and not np.isnan(self.confidence).all()
        return kind.judged_by("inputs", if_so=is_only_rich).judged_by("confidence", if_so=is_sure)

    def evidence(
        self,
        judged: Bools,
        *,
        kind: LabelKind,
        sample: Sample,
        problem: Problem[Observed] | None = None,
    ) -> Evidence:
        """Return the evidence of these rows as they are, or of a `problem` that was made of them.

        `sample` holds the checks that were drawn at random.
        """
        origin = np.arange(len(judged)) if problem is None else problem.origin
        known = np.flatnonzero(self.is_checked & (origin >= 0))
        errors = np.zeros(len(known)) if self.check_errors is None else self.check_errors[known]
        checks = origin[known], self.trusted[known], self.given[known], errors, len(self.classes)
        evidence = Evidence(
            self.observed,
            np.ones(len(judged), np.float32),
            judged,
            kind,
            checked=Checked.of(*checks, sample) if len(known) else None,
            class_shares=self.class_shares,
            confidence=self.confidence,
        )
        if problem is None:
            return evidence
        confidence, used = None, origin >= 0
        if self.confidence is not None:
            confidence = pd.Series(self.confidence[used]).groupby(origin[used]).mean().to_numpy()
        filled = np.setdiff1d(origin[self.filled], [-1, *origin[self.given != BLANK]])
        return replace(
            evidence,
            observed=problem.observed,
            weights=problem.weights,
            filled=filled,
            confidence=confidence,
        )
