"""Each label's missed and spurious rates, fitted along with a reading of held-out scores.

Among rows that surely lack a label, it is still given at the spurious rate. Among rows that
surely have it, it is left off at the missed rate. So the rates are the floor and the ceiling of
the curve from score to given label. Each is shrunk towards a rate that all labels share.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from redistill.arrays import Floats
from redistill.evidence.label_sets import LabelSets
from redistill.intervals import Estimate

MOST_CELLS = 1_000_000
SURE = 20.0  # The log-odds of a checked label.
# The priors' standard deviations for a label's log-gain, offset, and two rates in log-odds.
SPREADS = np.array([[0.3], [3.0], [0.4], [0.7]])
SHARED_SPREAD = 1.5
PLATEAU = 0.9  # The chance of a true label above which its curve is flat.
USUAL_RATE = 0.05  # Of a label's true and given marks that are missed and spurious, a priori.


@dataclass(frozen=True, eq=False)
class Rates:
    """A true label's logit is `Σ_j shares[j, label] · members[j] + offsets`."""

    shares: Floats  # (members, labels)
    offsets: Floats
    missed: Floats
    spurious: Floats

    def logits(self, members: Floats) -> Floats:
        return np.einsum("jl,jln->ln", self.shares, members) + self.offsets[:, None]

    def log_odds(self, sets: LabelSets) -> Floats:
        """Return by how much what was observed raises the log-odds of each true label."""
        missed, spurious = self.missed[:, None], self.spurious[:, None]
        cases = [sets.checks == 1, sets.checks == 0, sets.marks == 1, sets.marks == 0]
        odds: list[ArrayLike] = [
            SURE,
            -SURE,
            np.log((1 - missed) / spurious),
            np.log(missed / (1 - spurious)),
        ]
        return np.select(cases, odds).astype(np.float32)

    def as_shown(self, members: Floats, sets: LabelSets, weights: Floats) -> "Rates":
        """Believe the missed rates only as far as the labels show them.

        A label that is merely uncertain leaves a ceiling too. A lost one shows in two more ways:
        the ceiling is flat under most of the label's rows, or some rows are left with no label.
        """
        proba = scipy.special.expit(self.logits(members))
        flat = (proba * (proba > PLATEAU)) @ weights / (proba @ weights + 1e-9)
        shown = np.maximum(flat, self._borne_out_by_empty_rows(sets, weights))
        return replace(self, missed=(self.missed * shown.clip(1e-3)).astype(np.float32))

    def _borne_out_by_empty_rows(self, sets: LabelSets, weights: Floats) -> float:
        """Return the share of the missed rates that would empty no more rows than are empty."""
        marks, weights = sets.marks[:, sets.is_labelled], weights[sets.is_labelled]
        counts = marks.sum(axis=0)
        if not (full := counts > 0).any():
            return 1.0
        most = Estimate.wilson(np.average(~full, weights=weights), len(counts)).high
        emptied = np.exp(np.log(self.missed) @ marks + np.log1p(-self.spurious) @ (1 - marks))

        def excess(share: float) -> float:
            return np.average((emptied * share**counts)[full], weights=weights[full]) - most

        return 1.0 if excess(1) <= 0 else scipy.optimize.brentq(excess, 0, 1)


def fit_rates(
    members: Floats, sets: LabelSets, weights: Floats, *, keeping: Rates | None = None
) -> Rates:
    """Maximise the likelihood of the labels, given (members, labels, rows) held-out scores.

    With `keeping`, its two rates are taken as known.
    """
    some = slice(None, None, max(1, members[0].size // MOST_CELLS))
    members, sets, weights = members[..., some], sets.take(some), weights[some]
    count, labels = members.shape[:2]
    means, scales = members.mean(axis=2), np.maximum(members.std(axis=2), 1e-6)
    members = (members - means[..., None]) / scales[..., None]
    on, off = ((sets.marks == mark).astype(np.float32) for mark in (1, 0))
    unseen, may_have, may_lack = 1 - on - off, sets.checks != 0, sets.checks != 1
    positives = sets.shares(slice(None)) @ weights + 0.5
    usual = scipy.special.logit(positives / (weights.sum() + 1))
    centres = np.zeros((4, labels))
    centres[1:] = (
        usual,
        np.full(labels, scipy.special.logit(USUAL_RATE)),
        np.full(labels, usual.mean() + scipy.special.logit(USUAL_RATE)),
    )
    # The optimiser steps in units of about one standard error.
    sizes = np.minimum(positives, weights.sum() + 1 - positives)
    own_units = 1 / np.sqrt(sizes * [[1], [0.5], [0.1], [0.1]] + SPREADS**-2)
    units = np.concatenate(
        [np.full(count, sizes.sum() ** -0.5), [3 * sizes.sum() ** -0.5] * 2, own_units.ravel()]
    )
    if keeping is not None:
        centres[2:] = scipy.special.logit([keeping.missed, keeping.spurious])
        units[count : count + 2] = units[-2 * labels :] = 0

    def unpacked(steps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        shares, shared, own = np.split(steps * units, [count, count + 2])
        own = own.reshape(4, labels)
        values = centres + own + np.concatenate([[0, 0], shared])[:, None]
        values[0] = np.exp(values[0].clip(-5, 5))
        values[2:] = scipy.special.expit(values[2:].clip(-15, 2))
        return shares, shared, own, values.astype(np.float32)

    def evaluate(steps: Floats) -> tuple[float, Floats]:
        shares, shared, own, values = unpacked(steps)
        gains, offsets, missed, spurious = values[..., None]
        scores = np.tensordot(shares.astype(np.float32), members, 1) * gains
        chances = scipy.special.expit((scores + offsets).clip(-15, 15))
        has = chances * (on * (1 - missed) + off * missed + unseen) * may_have
        both = has + (1 - chances) * (on * spurious + off * (1 - spurious) + unseen) * may_lack
        has /= both
        pulls = (chances - has) * weights
        slopes = np.array(
            [
                np.einsum("ln,ln->l", pulls, scores),
                pulls.sum(axis=1),
                (has * ((on + off) * missed - off)) @ weights,
                ((1 - has) * ((on + off) * spurious - on)) @ weights,
            ]
        )
        prior = (
            shares @ shares / 9 + shared @ shared / SHARED_SPREAD**2 + ((own / SPREADS) ** 2).sum()
        )
        gradient = [
            np.tensordot(members, pulls * gains, 2) + shares / 9,
            slopes[2:].sum(axis=1) + shared / SHARED_SPREAD**2,
            (slopes + own / SPREADS**2).ravel(),
        ]
        loss = prior / 2 - (np.log(both) * weights).sum(dtype=float)
        return float(loss), np.concatenate(gradient) * units

    start = np.zeros(len(units))
    start[:count] = 1 / count / units[:count]
    bounds = [(0, None)] * count + [(None, None)] * (len(units) - count)
    options = {"maxiter": 60, "ftol": 1e-6}
    found = scipy.optimize.minimize(
        evaluate, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    shares, _, _, (gains, offsets, missed, spurious) = unpacked(found.x)
    shares = (shares[:, None] * gains / scales).astype(np.float32)
    return Rates(shares, offsets - (shares * means).sum(axis=0), missed, spurious)
