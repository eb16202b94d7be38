"""Blending models by their held-out logits, which are class-major: (n_classes, n_samples)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.models.base import Blend, Fit

# From (n_members, n_classes, n_samples) logits and the rows to learn from: each member's weight,
# or one for each class, and each class's offset.
Weigh: TypeAlias = Callable[[Floats, Ints], tuple[Floats, Floats]]

LEAST_SHARE = 0.03  # Of the blend. A member with less is not worth running at each prediction.


@dataclass(frozen=True, eq=False)
class Blended(Fit):
    """No row's logits rest on weights that it helped to choose."""

    method: str  # In words.

    @classmethod
    def first_of(cls, fits: dict[str, Fit]) -> "Blended":
        name, fit = next(iter(fits.items()))
        return cls(fit.scorer, fit.logits, f"the {name}")


def blend(
    fits: Mapping[str, Fit], weigh: Weigh, cv_groups: Ints, *, standardise: bool = False
) -> Blended | None:
    """Blend on the rows that the fits scored. Return None if none of them gets a weight.

    Args:
        standardise: Put both halves' logits on one scale, to rank rows against each other.
    """
    members = np.stack([fit.logits for fit in fits.values()])
    halves = np.unique(cv_groups[: members.shape[2]], return_inverse=True)[1] % 2

    def terms(rows: Ints) -> tuple[Floats, Floats, Floats]:
        weights, offsets = weigh(members, rows)
        weights = weights.reshape(len(members), -1)
        return weights[..., None] * members, weights, offsets

    held_out = np.empty_like(members[0])
    for half in (0, 1):
        parts, _, offsets = terms(np.flatnonzero(halves != half))
        logits = parts.sum(axis=0) + offsets[:, None]
        if standardise:
            logits -= logits.mean(axis=1, keepdims=True)
            logits /= np.maximum(logits.std(axis=1, keepdims=True), 1e-9)
        held_out[:, halves == half] = logits[:, halves == half]
    parts, weights, offsets = terms(np.arange(len(halves)))
    sizes = (parts - parts.mean(axis=2, keepdims=True)).std(axis=1).mean(axis=1)
    is_kept = sizes > LEAST_SHARE * sizes.sum()
    if not is_kept.any():
        return None
    offsets = offsets + parts[~is_kept].mean(axis=2).sum(axis=0)
    kept = [at for at in np.argsort(-sizes, kind="stable") if is_kept[at]]
    names, scorers = list(fits), [fit.scorer for fit in fits.values()]
    *most, least = (names[at] for at in kept)
    return Blended(
        Blend.of([(weights[at], scorers[at]) for at in kept], offsets),
        held_out,
        f"a blend of the {', '.join(most)} and {least}" if most else f"the {least}",
    )
