"""How closely a bundle follows its run, and what that leaves of the run's promise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Labels
from redistill.figures.promise import Threshold
from redistill.intervals import Estimate
from redistill.spans import OUTSIDE

# The least agreement, and the most accuracy that the run itself expects the bundle to lose.
LEAST_AGREEMENT, MOST_LOSS = 0.85, 0.015
LEAST_EXPLAINED = 0.97

Columns = Mapping[str, Labels]  # From `LabelFit.predict`.


@dataclass(frozen=True)
class Agreement:
    """`share` is of the same predictions or, for numbers, of the run's variance that is kept."""

    rows: int
    share: float
    loss: float | None = None
    unit: str = "rows"

    @classmethod
    def of(cls, run: Columns, bundle: Columns, form: str) -> "Agreement":
        theirs, ours = run["predicted"], bundle["predicted"]
        if form == "number":
            spread = max(theirs.var(), (1e-6 * np.abs(theirs).max()) ** 2, 1e-300)
            return cls(len(ours), float(1 - np.mean((ours - theirs) ** 2) / spread))
        if form == "tags":  # A long sentence would always differ somewhere.
            same = np.concatenate(
                [np.equal(*own) for own in zip(run["tags"], bundle["tags"], strict=True)]
            )
            tagged = np.concatenate([*run["tags"]]) != OUTSIDE
            return cls(
                max(int(np.sum(tagged | ~same)), 1),
                float(1 - np.sum(~same) / max(np.sum(tagged | ~same), 1)),
                0.0,
                "tagged tokens",
            )
        loss = float(np.mean(_belief(run, run) - _belief(run, bundle))) if form == "class" else 0.0
        return cls(len(ours), float(np.mean(ours == theirs)), loss)

    @property
    def is_poor(self) -> bool:
        if self.loss is None:
            return not self.share >= LEAST_EXPLAINED
        return self.share < LEAST_AGREEMENT or self.loss > MOST_LOSS

    def __str__(self) -> str:
        rows = f"{self.rows:,} of the run's {self.unit}"
        if self.loss is None:
            return (
                f"On {rows}, the bundle's predictions have an R² of {self.share:.4f} with its own."
            )
        found = Estimate.wilson(self.share, self.rows)
        return (
            f"On {rows}, the bundle predicts as the run does for {self.share:.1%} (95% interval "
            f"{found.low:.1%} to {found.high:.1%})."
        )


def carried_over(thresholds: Sequence[Threshold], run: Columns, bundle: Columns) -> list[Threshold]:
    """Move each threshold to the bundle's confidence that accepts as many rows.

    Its accuracy falls by as much as the run believes less in what the bundle accepts there.
    """
    moved, own, others = [], _belief(run, run), _belief(run, bundle)
    order = np.argsort(-bundle["confidence"], kind="stable")
    is_exact = np.allclose(run["confidence"], bundle["confidence"], atol=1e-3)
    for at in () if is_exact else thresholds:
        if count := np.count_nonzero(accepted := run["confidence"] >= at.confidence):
            loss = max(own[accepted].mean() - others[order[:count]].mean(), 0)
            level = float(bundle["confidence"][order[count - 1]]) * (at.confidence > 0)
            accuracy = Estimate.wilson(max(at.accuracy.value - loss, 0), at.draws)
            moved.append(replace(at, confidence=level, accuracy=accuracy, whole=None))
    return list(thresholds) if is_exact else moved


def _belief(run: Columns, other: Columns) -> Labels:
    """Return the run's chance of each class that the other predicts."""
    return np.array([run[f"p({name})"][row] for row, name in enumerate(other["predicted"])])
