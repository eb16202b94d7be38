"""The distribution of a given target, as a mixture of sound and wrong kinds.

    P(y | row) = (1 − Σ_e share_e) · Σ_s gate_s(row) · P_s(y | row)  +  Σ_e share_e · P_e(y)

Errors ignore the input. They are another row's target, a sentinel, one that lies far off, or any
number at all. Sound targets follow it: as a true zero, as a far one where the input foretells
that, by their rank among all targets, or as one of a few modes. A mode is logistic after Johnson's
S_U map, which gives it skew and polynomial tails.

Each parameter is linear in the row's `design`, under a Gaussian prior. `coef` has a row for the
log odds of each kind, and then four for each mode: location, log width, log tail and skew.
"""

from dataclasses import dataclass, fields

import numpy as np
import scipy

from redistill.arrays import Floats, Ints

SWAPPED, SENTINEL, OUTLYING, WILD, ZERO, APART, RANKED, FIRST_MODE = range(8)
ERRORS, SOUND = slice(ZERO), slice(ZERO, None)
# Whether a kind is wrong is known as well as this many checks would tell it.
PRIOR_CHECKS = 2.0
MOST_STEPS, SETTLED = 40, 0.05  # The second is a gain in the log posterior.


@dataclass(frozen=True, eq=False)
class Rows:
    """What the mixture explains. The last axis of each field runs over the rows."""

    design: Floats  # (n_terms, n), of which the first is 1.
    ends: Floats  # (2, n): the target's cell, less the prediction.
    fixed: Floats  # (FIRST_MODE, n): its chance under each kind that has no parameters.
    weights: Floats
    outcomes: Floats  # 1 where a check found the target wrong, 0 where right, and otherwise NaN.

    def take(self, some: Ints) -> "Rows":
        return Rows(*(getattr(self, one.name)[..., some] for one in fields(self)))


class Mixture:
    """The mixture with some coefficients, and what it makes of each of `rows`."""

    def __init__(self, coef: Floats, rows: Rows, wrong: Floats | None = None) -> None:
        """`wrong` is the share of each kind that is wrong. By default the checks decide it."""
        self.coef, self.rows = coef, rows
        kinds = FIRST_MODE + (len(coef) - FIRST_MODE) // 5
        odds, shapes = np.split(coef @ rows.design, [kinds])
        modes, self._slopes = _modes(rows.ends, *shapes.reshape(-1, 4, len(odds.T)).swapaxes(0, 1))
        self.locations, self.log_widths = shapes[::4], shapes[1::4]
        # Errors are at most half of the rows: these are their shares of that half.
        self.shares = np.exp(coef[ERRORS, :1]) / (1 + np.exp(coef[ERRORS, 0]).sum())
        self.gates = np.exp(odds[SOUND] - odds[SOUND].max(axis=0))
        self.gates /= self.gates.sum(axis=0)
        joint = np.vstack([rows.fixed, modes])
        joint[ERRORS] *= self.shares / 2
        joint[SOUND] *= self.gates * (1 - self.shares.sum() / 2)

        checked = np.flatnonzero(~np.isnan(rows.outcomes))
        log_prior = 0.0
        if wrong is None:
            wrong, log_prior = _wrong_shares(joint[:, checked], rows.outcomes[checked])
            joint[:, checked] *= abs(1 - rows.outcomes[checked] - wrong[:, None])
        self.wrong = wrong
        total = joint.sum(axis=0)
        self.responsibilities = joint / total
        self.log_likelihood = float(rows.weights @ np.log(total)) + log_prior

    def p_wrong(self) -> Floats:
        """A change that the first mode's scatter would hide is no gross error."""
        counted = self.wrong * (np.arange(len(self.wrong)) != FIRST_MODE)
        return (counted @ self.responsibilities).clip(max=1)

    def scores(self) -> Floats:
        """Return the slope of each row's log likelihood in each parameter: (len(coef), n)."""
        errors, sound = self.responsibilities[ERRORS], self.responsibilities[SOUND]
        by_shape = self._slopes * self.responsibilities[FIRST_MODE:, None]
        is_sound = sound.sum(axis=0)
        by_share = errors - self.shares * (1 - is_sound / (2 - self.shares.sum()))
        return np.vstack([by_share, sound - self.gates * is_sound, *by_shape])


def fit_mixture(rows: Rows, means: Floats, deviations: Floats) -> tuple[Mixture, float]:
    """Return the likeliest mixture under a prior, and the prior's log evidence by Laplace's method.

    A coefficient with no deviation is fixed. The scores' outer product stands for the curvature.
    """
    parameters, terms = free = np.nonzero(deviations)
    scales = deviations[free]

    def at(point: Floats) -> tuple[float, Mixture]:
        coef = means.copy()
        coef[free] += scales * point
        mixture = Mixture(coef, rows)
        return mixture.log_likelihood - float(point @ point) / 2, mixture

    point, design = np.zeros(len(scales)), scales[:, None] * rows.design[terms]
    value, mixture = at(point)
    for _ in range(MOST_STEPS):
        scores = mixture.scores()[parameters] * design
        curvature = (scores * rows.weights) @ scores.T + np.eye(len(point))
        step, before = np.linalg.solve(curvature, scores @ rows.weights - point), value
        step /= max(abs(step).max(), 1)
        for tried in (point + step / 3**cuts for cuts in range(5)):
            if (found := at(tried))[0] > value:
                point, (value, mixture) = tried, found
                break
        if value - before < SETTLED:
            break
    return mixture, value - np.linalg.slogdet(curvature)[1] / 2


def _modes(
    ends: Floats, location: Floats, log_width: Floats, log_tail: Floats, skew: Floats
) -> tuple[Floats, Floats]:
    """Return each cell's chance, (n_modes, n), and its log's slopes, (n_modes, 4, n)."""
    width, tail = np.exp(log_width), np.exp(log_tail[:, :1])
    cosh, sinh = np.cosh(skew[:, :1]), np.sinh(skew[:, :1])
    misses = (ends[:, None] - location) / width
    bent = tail * cosh * misses + sinh
    logits, root = (np.arcsinh(bent) - skew) / tail, np.sqrt(1 + bent**2)
    below, above = scipy.special.expit(logits[0]), scipy.special.expit(-logits[1])
    inside = -np.expm1(logits[0] - logits[1]).clip(max=-np.finfo(float).eps)
    chances = scipy.special.expit(logits[1]) * scipy.special.expit(-logits[0]) * inside
    by_logit = np.array([1 - 1 / inside - below, 1 / inside - 1 + above])
    steep = by_logit * cosh / root
    by_skew = by_logit * ((tail * sinh * misses + cosh) / root - 1) / tail
    slopes = [-steep / width, -steep * misses, steep * misses - by_logit * logits, by_skew]
    return chances, np.stack([low + high for low, high in slopes], axis=1)


def _wrong_shares(joint: Floats, outcomes: Floats) -> tuple[Floats, float]:
    """Return the share of each kind that checked rows show to be wrong, and its log prior."""
    presumed = 1.0 * (np.arange(len(joint)) < ZERO)
    wrong = np.full(len(joint), 0.5) if outcomes.size else presumed
    for _ in range(min(MOST_STEPS // 2, 10 * outcomes.size)):
        owned = joint * abs(1 - outcomes - wrong[:, None])
        owned /= owned.sum(axis=0)
        wrong = (owned @ outcomes + PRIOR_CHECKS * presumed) / (owned.sum(axis=1) + PRIOR_CHECKS)
    return wrong, PRIOR_CHECKS * float(np.log(abs(1 - presumed - wrong)).sum())
