"""Reading a model's held-out scores of the given labels as an opinion of the true class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.model import LinearModel
from redistill.noise.blend import fit_blend
from redistill.noise.evidence import Evidence, Flips
from redistill.noise.posterior import posterior
from redistill.search.readings import as_clusters, as_votes

MOST_READINGS = 4
SETTLED = 0.025  # The share of predictions that may still change.
BLEND_CELLS = 600_000
LEAST_SIGNAL = 3.0  # In standard errors.


def some_rows(scores: Floats) -> slice:
    """Pick enough rows of class-major `scores` to fit a blend on."""
    return slice(None, None, max(1, scores.size // BLEND_CELLS))


@dataclass(frozen=True, eq=False)
class Scores:
    model: LinearModel
    held_out: Floats  # Class-major.


@dataclass(frozen=True, eq=False)
class Reading:
    """Class-major logits of the true class, for the rows `places` that were learned from."""

    model: LinearModel  # From the same inputs as the scores' models.
    places: Ints
    logits: Floats  # Held out.
    flips: Flips

    def posterior(self) -> Floats:
        return posterior(self.logits, self.flips.likelihood(self.places))


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads scores for the rows `places` of the evidence, which lie in folds between `bounds`."""

    evidence: Evidence
    places: Ints
    weights: Floats
    bounds: Sequence[int]
    given: Scores  # Each label's estimated share among rows like this one.
    others: Sequence[Scores] = ()  # Further forms of the same, to be taken as they are.

    def has_signal(self) -> bool:
        """Whether the held-out scores favour the given labels by more than chance would."""
        labels = self.evidence.given[self.places]
        scores, rows = self.given.held_out, np.arange(len(labels))
        # Centring within folds removes what a fold's make-up alone says about its labels.
        means = np.add.reduceat(scores, self.bounds[:-1], axis=1) / np.diff(self.bounds)
        scores = scores - np.repeat(means, np.diff(self.bounds), axis=1).astype(np.float32)
        shares = np.bincount(labels, minlength=len(scores)).astype(np.float32) / len(rows)
        scores -= shares @ scores
        # The spread is that of shuffled labels, doubled because each row also trains the others.
        variance = 2 * float(np.einsum("k,kn,kn->", shares, scores, scores, dtype=float))
        return bool(scores[labels, rows].sum() >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))

    def read(self) -> Reading:
        flips = self.evidence.explain(self.given.held_out, self.places, self.weights)
        return self.settle(self.given, self._blend([self.given, *self.others], flips))

    def settle(self, scores: Scores, reading: Reading) -> Reading:
        """Better flips give a better reading and the reverse, so alternate until little moves."""
        for _ in range(MOST_READINGS):
            before = reading.logits.argmax(axis=0)
            forms, flips = self._forms(scores, reading), reading.flips
            del reading  # Each array of rows × classes counts towards the peak.
            reading = self._blend(forms, flips)
            del forms
            flips = self.evidence.explain(reading.logits, self.places, self.weights)
            reading = Reading(reading.model, self.places, reading.logits, flips)
            if np.mean(reading.logits.argmax(axis=0) != before) < SETTLED:
                break
        return reading

    def _forms(self, scores: Scores, before: Reading) -> list[Scores]:
        members = before.posterior()
        members *= self.weights
        clusters, logits = as_clusters(scores.held_out, members, self.bounds)
        del members
        votes = as_votes(before.flips.matrix)
        return [
            scores,
            Scores(scores.model.then(clusters), logits),
            Scores(self.given.model.then(votes), votes.logits(self.given.held_out.T)),
            *self.others,
        ]

    def _blend(self, forms: list[Scores], flips: Flips) -> Reading:
        some = some_rows(forms[0].held_out)
        sample = np.stack([form.held_out[:, some] for form in forms])
        likelihood = flips.likelihood(self.places[some])
        blend = fit_blend(sample, likelihood, self.weights[some], offsets=True)
        model = LinearModel(np.zeros_like(forms[0].model.coef), blend.offsets)
        logits = np.repeat(blend.offsets[:, None], len(self.places), axis=1)
        for share, form in zip(blend.shares, forms, strict=True):
            model += form.model * share
            for total, scores in zip(logits, form.held_out, strict=True):  # With no whole copy.
                total += share * scores
        return Reading(model, self.places, logits, flips)
