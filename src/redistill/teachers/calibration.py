"""Calibrating out-of-fold scores of the given labels into logits of the true class.

A score estimates the share of a row's neighbourhood that carries each label. Arrays are
class-major: (n_classes, n_samples). The work is done on the device of the scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from redistill.arrays import Floats, Ints, host, like, namespace, zeros_beside
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import Evidence, NoiseModel, SingleLabels
from redistill.evidence.plateau import MOST_CURVES, shown_rates
from redistill.evidence.stacking import STACK_CELLS, Stack, fit_stack
from redistill.linear.model import LinearModel

MOST_ROUNDS = 4
SETTLED = 0.025  # The share of predictions that may still change.
LEAST_SIGNAL = 3.0  # In standard errors.
COVARIANCE_SHRINKAGE = 0.1


def some_rows(scores: Floats) -> slice:
    """Pick enough rows of class-major `scores` to fit a stack on."""
    return slice(None, None, max(1, len(scores) * scores.shape[1] // STACK_CELLS))


@dataclass(frozen=True, eq=False)
class Scores:
    model: LinearModel
    held_out: Floats  # Class-major.


@dataclass(frozen=True, eq=False)
class Calibration:
    """Class-major logits of the true class, for the rows `indices` that were learned from."""

    model: LinearModel  # From the same inputs as the scores' models.
    indices: Ints
    logits: Floats  # Held out.
    noise: NoiseModel

    def posterior(self) -> Floats:
        return self.noise.posterior(self.logits, self.indices)


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Calibrates scores of the evidence's rows `indices`, which lie in folds between `bounds`."""

    evidence: Evidence
    indices: Ints
    weights: Floats
    bounds: Sequence[int]
    given: Scores  # Each label's estimated share among rows like this one.
    others: Sequence[Scores] = ()  # Further forms of the same, to be taken as they are.

    def has_signal(self, scores: Floats | None = None) -> bool:
        """Whether these or the `given` scores favour the given labels by more than chance would."""
        labels = self.evidence.given[self.indices]
        scores = self.given.held_out if scores is None else scores
        shares = np.bincount(labels, minlength=len(scores)).astype(np.float32) / len(labels)
        shares, total, variance = like(shares, scores), 0.0, 0.0
        for start, stop in pairwise(self.bounds):
            # Centring within folds removes what a fold's make-up alone says about its labels.
            own = scores[:, start:stop] - scores[:, start:stop].mean(axis=1, keepdims=True)
            own -= shares @ own
            total += float(own[labels[start:stop], np.arange(stop - start)].sum())
            # The spread is that of shuffled labels, doubled as each row also trains the others.
            variance += 2 * float((shares @ own**2).sum())
        return bool(total >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))

    def calibrate(self) -> Calibration:
        noise = self._explain(self.given.held_out)
        return self.settle(self.given, self._stack([self.given, *self.others], noise))

    def cautious(self, rivals: Sequence[Floats] = ()) -> "Calibrator":
        """Believe no more flips than these scores and the out-of-fold logits `rivals` show.

        That is for a table, whose columns may not settle the outcome. Whoever labels a text or a
        picture sees what the model sees, and errs most on the hard ones, where no curve can show
        it. Votes show most errors by disagreeing, so of them this bounds only those that all share.
        """
        if not isinstance(self.evidence, SingleLabels | Ballots):
            return self
        if self.evidence.classes > MOST_CURVES:  # Those are categories, and no recorded outcome.
            return self
        bold = self.calibrate()
        members, some = [host(bold.logits), *rivals], some_rows(bold.logits)
        sample = np.stack([member[:, some] for member in members])
        likelihood = bold.noise.likelihood(self.indices[some])
        stack = fit_stack(sample, likelihood, self.weights[some], offsets=True)
        logits = sum(map(np.multiply, stack.shares, members), stack.offsets[:, None])
        runner_up, best = np.partition(logits, -2, axis=0)[-2:]
        logits -= np.where(logits == best, runner_up, best)  # Each class's margin over its rival.
        labels = self.evidence.given[self.indices]
        if isinstance(self.evidence, Ballots):
            labels = bold.noise.likelihood(self.indices).argmax(axis=0)
        rates = shown_rates(logits, labels, self.weights)
        return replace(self, evidence=replace(self.evidence, most_rates=rates))

    def settle(self, scores: Scores, calibration: Calibration) -> Calibration:
        """Alternate between the noise model and the calibration, until few predictions move."""
        for _ in range(MOST_ROUNDS):
            before = calibration.logits.argmax(axis=0)
            forms, noise = self._forms(scores, calibration), calibration.noise
            del calibration  # Each array of rows × classes counts towards the peak.
            calibration = self._stack(forms, noise)
            del forms
            noise = self._explain(calibration.logits)
            calibration = Calibration(calibration.model, self.indices, calibration.logits, noise)
            if np.mean(host(calibration.logits.argmax(axis=0) != before)) < SETTLED:
                break
        return calibration

    def _explain(self, logits: Floats) -> NoiseModel:
        logits = logits if isinstance(self.evidence, SingleLabels) else host(logits)
        return self.evidence.explain(logits, self.indices, self.weights)

    def _forms(self, scores: Scores, before: Calibration) -> list[Scores]:
        members = before.posterior()
        members *= like(self.weights, members)
        clusters, logits = as_clusters(scores.held_out, members, self.bounds)
        del members
        votes = as_votes(before.noise.transition)
        votes = LinearModel(like(votes.coef, logits), like(votes.intercept, logits))
        return [
            scores,
            Scores(scores.model.then(clusters), logits),
            Scores(self.given.model.then(votes), votes.logits_beside(self.given.held_out.T)),
            *self.others,
        ]

    def _stack(self, forms: list[Scores], noise: NoiseModel) -> Calibration:
        some = some_rows(forms[0].held_out)
        first = forms[0].held_out
        sample = namespace(first).stack([form.held_out[:, some] for form in forms])
        likelihood = noise.likelihood(self.indices[some])
        stack = fit_stack(sample, likelihood, self.weights[some], offsets=True)
        model = LinearModel(np.zeros_like(forms[0].model.coef), stack.offsets)
        offsets, step = like(stack.offsets, first), 1 + len(first) // 16
        logits = zeros_beside(offsets, *first.shape)
        logits += offsets[:, None]
        for share, form in zip(stack.shares, forms, strict=True):
            model += form.model * share
            for at in range(0, len(logits), step):  # With no whole copy.
                logits[at : at + step] += float(share) * form.held_out[at : at + step]
        return Calibration(model, self.indices, logits, noise)


def as_given(members: list[Floats], evidence: Evidence, weights: Floats, *, offsets: bool) -> Stack:
    """Stack scores into logits of the given labels, with no allowance for noise."""
    some = some_rows(members[0])
    likelihood = NoiseModel.at_their_word(evidence.given, evidence.classes).likelihood(some)
    sample = np.stack([member[:, some] for member in members])
    return fit_stack(sample, likelihood, weights[some], offsets=offsets)


def as_votes(transition: Floats) -> LinearModel:
    """Return the map from scores to log(T) @ scores, which sums the neighbours' log-likelihoods.

    Under pair flips a class is known by the two labels it is given, not by the commoner one.
    """
    classes = len(transition)
    return LinearModel(
        np.log(transition + 0.1 * classes**-0.5), np.zeros(classes, transition.dtype)
    )


def as_clusters(
    scores: Floats, members: Floats, bounds: Sequence[int]
) -> tuple[LinearModel, Floats]:
    """Take each true class as a Gaussian cloud of scores, with one shared covariance.

    This finds a class that the labellers often miss, whose own score is never the highest.

    Args:
        members: Each row's weight in each class, class-major like `scores`.
        bounds: Where the folds start and stop.

    Returns:
        The map, and its logits with each fold's rows left out of the class means.
    """
    folds = [slice(start, stop) for start, stop in pairwise(bounds)]
    sums, sizes = members @ scores.T, members.sum(axis=1)
    weights = members.sum(axis=0)
    overall = (scores @ weights) / weights.sum()
    means = sums / (sizes[:, None] + 1e-6)
    scatter = sum((scores[:, f] * weights[f]) @ scores[:, f].T for f in folds) - means.T @ sums
    scatter = host(scatter).astype(float) / float(weights.sum())
    floor = COVARIANCE_SHRINKAGE * max(scatter.trace() / len(scatter), 1e-6)
    precision = np.linalg.inv(scatter + floor * np.eye(len(scatter)))
    precision, xp = like(precision.astype(host(sizes).dtype), scores), namespace(scores)

    def discriminant(sums: Floats, sizes: Floats) -> LinearModel:
        means = (sums + 0.1 * overall) / (sizes.clip(min=0)[:, None] + 0.1)
        coef = means @ precision
        return LinearModel(coef, -0.5 * xp.einsum("kj,kj->k", coef, means))

    logits = xp.empty_like(scores)
    for fold in folds:
        own = members[:, fold]
        others = discriminant(sums - own @ scores[:, fold].T, sizes - own.sum(axis=1))
        logits[:, fold] = others.logits_beside(scores[:, fold].T)
    return discriminant(sums, sizes), logits
