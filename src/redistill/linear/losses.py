"""What a softmax model is fitted to.

Blocks are class-major, (classes, rows), so that every sum over classes runs along
contiguous memory. For each loss the gradient in the logits is `probabilities - target`.
They run on NumPy arrays and on PyTorch tensors alike.
"""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Protocol

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, is_tensor, like, namespace


class Loss(Protocol):
    @property
    def classes(self) -> int: ...

    def __call__(self, logits: Floats, place: slice) -> Floats:
        """Return each row's loss, and overwrite `logits` with its gradient."""
        ...


def softmax_in_place(logits: Floats) -> Floats:
    """Turn class-major logits into probabilities, and return each row's log-sum-exp."""
    xp = namespace(logits)
    top = xp.amax(logits, axis=0)
    logits -= top
    # Subnormal probabilities would slow every later product many times over. NumPy clips three
    # times as fast between two bounds as at one.
    xp.exp(xp.clip(logits, -60.0, 0.0, out=logits), out=logits)
    total = logits.sum(axis=0)
    logits *= 1 / total
    return top + xp.log(total)


def brought(loss: Any, rows: Matrix) -> Loss:
    """Return `loss` with its arrays on the device of `rows`."""
    if not is_tensor(rows):
        return loss
    arrays = {n: like(v, rows) for n, v in vars(loss).items() if isinstance(v, np.ndarray)}
    inner = {n: brought(v, rows) for n, v in vars(loss).items() if is_dataclass(v)}
    return replace(loss, **arrays, **inner)


@dataclass(frozen=True, eq=False)
class HardLabels:
    """Cross-entropy against one class for each row."""

    labels: Ints
    classes: int

    def __call__(self, logits: Floats, place: slice) -> Floats:
        at = self.labels[place], namespace(logits).arange(logits.shape[1], device=logits.device)
        own = logits[at]
        losses = softmax_in_place(logits) - own
        logits[at] -= 1
        return losses


@dataclass(frozen=True, eq=False)
class SoftTargets:
    """Cross-entropy against targets that sum to one for each row. Entries may be negative."""

    targets: Floats  # (classes, n)

    @property
    def classes(self) -> int:
        return len(self.targets)

    def __call__(self, logits: Floats, place: slice) -> Floats:
        targets = self.targets[:, place]
        own = namespace(logits).einsum("kn,kn->n", logits, targets)
        losses = softmax_in_place(logits) - own
        logits -= targets
        return losses


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """The flip-aware loss of classes that do not compete, each with a sigmoid of its own.

    `log_odds` is how much what was observed raises each one's log-odds. Where that is very
    large or very small, this is plain cross-entropy against a 1 or a 0.
    """

    log_odds: Floats  # (classes, n)

    @property
    def classes(self) -> int:
        return len(self.log_odds)

    def __call__(self, logits: Floats, place: slice) -> Floats:
        odds, xp = self.log_odds[:, place], namespace(logits)
        if_present, if_absent = xp.exp(odds.clip(max=0)), xp.exp(-odds.clip(min=0))
        ratios = xp.exp(logits.clip(-30, 30))
        joint = ratios * if_present
        evidence = joint + if_absent
        logits[:] = ratios / (1 + ratios) - joint / evidence
        return xp.log((1 + ratios) / evidence).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The flip-aware loss, −log Σ_c p_c · table[c, observed].

    `table[c, o]` is the chance of observing `o` when the true class is `c`. The loss is not
    convex. Its gradient is that of cross-entropy with the posterior as the target.
    """

    table: Floats  # (classes, observations)
    observed: Ints

    @property
    def classes(self) -> int:
        return len(self.table)

    def __call__(self, logits: Floats, place: slice) -> Floats:
        softmax_in_place(logits)
        observed, xp = self.observed[place], namespace(logits)
        # Indexing would leave NumPy's result in the other memory order.
        joint = (
            np.take(self.table, observed, axis=1) if xp is np else self.table[:, observed]
        ) * logits
        evidence = joint.sum(axis=0).clip(min=1e-35)
        joint *= 1 / evidence
        logits -= joint
        return -xp.log(evidence)
