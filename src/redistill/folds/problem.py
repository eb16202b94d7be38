"""The rows that the search works on: distinct, weighted, and ordered by fold."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Matrix
from redistill.evidence.labels import BLANK, FEWEST_ROWS_OF_CLASS, Observations
from redistill.folds.assignment import assign_folds, cv_groups_of, periods
from redistill.folds.duplicates import copies_of, fingerprints
from redistill.input_types import InputTypes
from redistill.linear.devices import placed

MANY_ROWS = 30_000  # From here on, five folds leave each fit plenty of rows.
ROWS_TO_COMPARE = 1500
FEWEST_FOLDS = 5

Labelled = TypeVar("Labelled", bound=Observations, covariant=True)
Seen = TypeVar("Seen", bound=Observations)


@dataclass(frozen=True)
class Split:
    """The folds that a model learns from, and the run of rows that it is judged on."""

    folds: tuple[int, ...]
    start: int = 0
    stop: int = 0

    @property
    def held(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True, eq=False)
class Problem(Generic[Labelled]):
    """Rows with the same input, label and group are one row here, with their weights added.

    The order depends on the rows' content and the seed alone. So the order of the caller's
    rows does not matter, and a weight of two is the same as a repeated row.
    """

    features: Matrix  # The caller's, untouched.
    types: InputTypes
    order: Ints  # Each row's index in `features`.
    origin: Ints  # For each of the caller's rows, its row here; −1 if it has no weight or label.
    unlabelled: Ints  # Indices of distinct rows with no label, in no telling order.
    observed: Labelled
    weights: Floats  # With a mean of one.
    identical: Ints  # Equal for rows with the same input.
    cv_groups: Ints  # Equal for rows that must be held out together.
    bounds: tuple[int, ...]  # Fold f is the rows from bounds[f] to bounds[f + 1].
    device: str | None = None  # Where the solvers are to keep these rows.

    @staticmethod
    def of(
        features: Matrix,
        observed: Seen,
        rng: np.random.Generator,
        *,
        types: InputTypes | None = None,
        weights: Floats | None = None,
        groups: Ints | None = None,
        times: Floats | None = None,
        device: str | None = None,
        has_copies: bool = True,
    ) -> "Problem[Seen]":
        """Unless `has_copies`, rows with the same features are unrelated, as two scores may be.

        With `times`, each fold is a period, and the latest comes first.
        """
        labels = observed.given
        weights = np.ones(len(labels)) if weights is None else weights
        used, blank = (np.flatnonzero((weights > 0) & ((labels == BLANK) == b)) for b in (0, 1))
        content = copies_of(features) if has_copies else np.arange(len(labels))
        if content is None:
            order = np.lexsort((observed.patterns(), fingerprints(features)))
            content, has_copies = np.argsort(order), False
        apart = 0 * labels if groups is None else groups
        keys = np.column_stack([content, observed.patterns(), apart])
        _, firsts, merged = np.unique(keys[used], axis=0, return_index=True, return_inverse=True)
        merged = merged.ravel()  # NumPy 2.0.0 gives it a second axis.
        rows = used[firsts]
        identical = np.unique(content[rows], return_inverse=True)[1]
        groups = None if groups is None else groups[rows]
        cv_groups: Ints = identical if groups is None else np.unique(groups, return_inverse=True)[1]
        if has_copies:
            cv_groups = cv_groups_of(
                features, identical, rng, groups=groups, labels=labels[rows], order=rows
            )
        count = 10 if len(rows) < MANY_ROWS else 5
        folds = None if times is None else periods(times[rows], cv_groups, count)
        if folds is None or folds.max() + 1 < FEWEST_FOLDS:
            folds = assign_folds(cv_groups, count, rng, labels=labels[rows])
        by_fold = np.lexsort((rng.random(len(rows)), folds))
        origin = np.full(len(labels), -1)
        origin[used] = np.argsort(by_fold)[merged]
        totals = np.bincount(merged, weights[used])[by_fold]
        return Problem(
            features,
            types or InputTypes.of_matrix(features, rows[by_fold]),
            rows[by_fold],
            origin,
            blank[np.unique(content[blank], return_index=True)[1]],
            observed.take(rows[by_fold]),
            (totals / totals.mean()).astype(np.float32),
            identical[by_fold],
            cv_groups[by_fold],
            (0, *np.bincount(folds).cumsum().tolist()),
            device,
        )

    def __len__(self) -> int:
        return len(self.order)

    @property
    def labels(self) -> Ints:
        return self.observed.given

    @property
    def classes(self) -> int:
        return self.observed.classes

    @property
    def is_tiny(self) -> bool:
        """Whether there are too few folds to tune on."""
        return len(self.whole.folds) < FEWEST_FOLDS

    @property
    def whole(self) -> Split:
        return Split(tuple(range(len(self.bounds) - 1)))

    def fifths(self) -> list[Split]:
        """Hold out each fifth of the rows in turn."""
        folds = self.whole.folds
        return [
            Split(
                tuple(fold for fold in folds if fold not in held),
                self.bounds[held[0]],
                self.bounds[held[-1] + 1],
            )
            for held in np.array_split(folds, min(5, len(folds)))
        ]

    def splits(self) -> list[Split]:
        """Return as many of the fifths as it takes to hold enough rows to compare models on."""
        return [split for split in self.fifths() if split.start < ROWS_TO_COMPARE]

    def indices(self, split: Split) -> Ints:
        """Return the rows that a split learns from."""
        return np.concatenate([np.arange(*self.bounds[fold : fold + 2]) for fold in split.folds])

    def columns(self, rows: Ints) -> Matrix:
        """Return some rows' features, less those of a text beside a table."""
        features, types = self.features[self.order[rows]], self.types
        return features[:, types.columns.places] if types.is_mixed and types.columns else features

    def targets(self, rows: slice | Ints = slice(None)) -> Floats:
        """Return the given labels as class-major targets."""
        return self.observed.shares(rows)

    def placed(self, values: Floats) -> Floats:
        """Copy a large array to the device, if there is one."""
        return placed(values, self.device)

    def balanced_weights(self) -> Floats:
        """Return weights, with a mean of one, under which every given label counts the same."""
        weights = self.weights / np.bincount(self.labels, self.weights)[self.labels]
        return (weights / weights.mean()).astype(np.float32)

    def judgeable(self) -> Bools:
        """Mark the rows whose label is on enough rows of other folds."""
        outside = np.bincount(self.labels)[self.labels]
        for start, stop in pairwise(self.bounds):
            labels = self.labels[start:stop]
            outside[start:stop] -= np.bincount(labels)[labels]
        return outside >= FEWEST_ROWS_OF_CLASS
