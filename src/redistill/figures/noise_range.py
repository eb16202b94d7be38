"""The range that the share of wrong labels lies in, judged by the labels alone.

Labels cannot show an error that follows from the input, so this is no confidence interval. It
runs from the errors that are plain to see, to all those that a held-out model cannot rule out.
"""

from typing import TypeAlias

import numpy as np

from redistill.arrays import Bools, Floats, Ints
from redistill.intervals import Estimate

Range: TypeAlias = tuple[float, float]

UNKNOWN: Range = (0.0, 1.0)
SUREST_SHARES = (0.1, 0.25, 0.5)
FLAT = 0.18  # The rise in disputes beyond the surer half, over its lead. Chance gives twice this.
SURPRISES = 0.03  # Of the surest predictions, which go wrong though no label does.


def range_of_classes(oof_logits: Floats, labels: Ints, weights: Floats, likeliest: Ints) -> Range:
    """Judge by (n_classes, n_samples) logits, and the posterior's `likeliest` classes.

    Any label that either disputes may be wrong.

    Errors that ignore the input are as common among the surest rows as anywhere, while the model's
    own mistakes are not, so those rows give the lower end.

    A labeller that is unsure tends to fall back on one class, and the model learns to do the same.
    So whatever the commonest label has above an even share may be hidden errors, unless that would
    more than double the other classes.
    """
    runner_up, best = np.partition(oof_logits, -2, axis=0)[-2:]
    disputed = oof_logits.argmax(axis=0) != labels
    order = np.argsort(runner_up - best, kind="stable")
    surest = (order[: int(np.ceil(share * len(order)))] for share in SUREST_SHARES)
    steps = [_share(disputed[rows], weights[rows]) for rows in surest]
    floor = min(steps, key=lambda at: at.high)
    shares = np.bincount(labels, weights) / weights.sum()
    hidden = min(shares.max() - 1 / np.count_nonzero(shares), 1 - shares.max())
    fall = max(steps[-1].value - floor.value, 0)  # What is still falling may fall as far again.
    most = _share(disputed | (likeliest != labels), weights).high + hidden
    # Where the model is weak, its surest rows are disputed about as often as the rest.
    lead, rise = (
        1 - steps[-1].value - 1 / len(shares),
        _share(disputed, weights).high - steps[-1].value,
    )
    firmness = np.clip(2 - rise / max(FLAT * lead, 1e-9), 0, 1)
    return _bounded((floor.low - fall) * firmness, most)


def beyond_the_usual(agrees: Bools, usual: Estimate) -> float:
    """Return the least share of a batch's labels that went wrong, for so few to agree with a model.

    `usual` is how often the model agreed with its own held-out labels, on rows like these.
    """
    now = Estimate.wilson(float(agrees.mean()), len(agrees))
    fall = usual.value - now.value - np.hypot(now.high - now.value, usual.value - usual.low)
    return float(max(fall, 0) / max(usual.value, 1e-9))


def range_of_label_sets(shown: float, oof_logits: Floats, marks: Floats, weights: Floats) -> Range:
    """Judge by (n_labels, n_samples) logits, and the share of errors `shown` by the flags."""
    return _bounded(shown, _share(((oof_logits > 0) != marks).any(axis=0), weights).high)


def _share(outcomes: Bools, weights: Floats) -> Estimate:
    return Estimate.wilson(np.average(outcomes, weights=weights), len(outcomes))


def _bounded(low: float, high: float) -> Range:
    """A few surprises prove no error, and beside many errors they count for little."""
    return float(low - SURPRISES**2 / low) if low > SURPRISES else 0.0, float(min(high, 1))
