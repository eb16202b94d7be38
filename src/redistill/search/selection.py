"""Blending the candidates on held-out rows, and judging the blend against the plain model."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.noise.blend import fit_blend
from redistill.noise.evidence import Evidence, Flips
from redistill.search.gain import compare_recalls, compare_under_flips, credit_of
from redistill.search.problem import Problem
from redistill.search.verdict import Verdict, conceded, trails

LEAST_SHARE = 0.03  # Of the blend. A candidate with less is not worth a final fit.


@dataclass(frozen=True, eq=False)
class Selection:
    shares: dict[str, float]  # Of each candidate that is kept; empty if the plain model won.
    predicted: Ints  # On the held-out rows.
    verdict: Verdict


def select(
    problem: Problem[Evidence],
    candidates: dict[str, Floats],
    plain: Ints,
    split_flips: list[Flips],
    *,
    balance: Floats | None,
    rng: np.random.Generator,
) -> Selection:
    """Choose from class-major logits for the rows that the problem's splits hold.

    Args:
        plain: The plain model's classes for those rows.
        balance: For balanced accuracy, what to add to the logits to even out the classes.
    """
    held = slice(0, len(plain))
    given, weights, units = problem.labels[held], problem.weights[held], problem.units[held]
    parts = list(zip(problem.splits(), split_flips, strict=True))
    likelihood = np.hstack([flips.likelihood(split.held) for split, flips in parts])
    members = np.stack(list(candidates.values()))

    def shares_on(rows: Ints) -> Floats:
        blend = fit_blend(members[..., rows], likelihood[:, rows], weights[rows], offsets=False)
        return blend.shares

    # No row is judged by a blend that it helped to choose.
    halves = np.unique(units, return_inverse=True)[1] % 2
    ours = np.empty_like(likelihood)
    for half in (0, 1):
        rows, others = np.flatnonzero(halves == half), np.flatnonzero(halves != half)
        ours[:, rows] = np.tensordot(shares_on(others), members[..., rows], 1)
    credit = np.hstack([credit_of(flips.matrix)[:, given[one.held]] for one, flips in parts])
    if balance is None:
        verdict = compare_under_flips(
            ours, plain, given, likelihood, credit, weights=weights, units=units, rng=rng
        )
    else:
        ours += balance[:, None]
        verdict = compare_recalls(ours, plain, given, problem.balanced_weights()[held], units)
    shares = shares_on(np.arange(len(given)))
    if trails(verdict) or not shares.any():
        return Selection({}, plain, conceded(verdict))
    sizes = shares * members.std(axis=1).mean(axis=1)
    kept = zip(candidates, shares.tolist(), sizes >= LEAST_SHARE * sizes.sum(), strict=True)
    return Selection({name: share for name, share, big in kept if big}, ours.argmax(0), verdict)
