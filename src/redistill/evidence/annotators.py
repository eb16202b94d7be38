"""Each annotator's flips, learned from their votes and a model's held-out opinion of the rows.

This is Dawid and Skene's EM, with four changes. The opinion is each row's prior. An annotator's
flips are shrunk towards the crowd's, scaled to their own error rate. Whether they vote at
all may depend on the class, which is all that a rule with one label has to tell. Last,
votes whose errors are correlated count for less, so that three copies of a model count as one.

A vote is always weighed by counts that leave its own row out, so it cannot vouch for itself.
"""

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints
from redistill.evidence.posterior import probabilities
from redistill.evidence.transition import estimate_transition, likeliest_strength

STEPS = 8
STEPS_OF_PAIRS = 40  # Only the model can say which of two voters is right, and EM hears it slowly.
RATE_PRIOR = 4.0  # How many votes the crowd's error rate counts for in an annotator's.
PAIRS_PRIOR = 100.0  # How many pairs of votes the crowd's correlation counts for in an annotator's.
FLOOR = 1e-6


def vote_likelihoods(votes: sparse.csr_array, prior: Floats, mass: Floats) -> Floats:
    """Return the class-major chance of every row's votes, scaled to sum to one.

    Args:
        prior: The rows' held-out logits.
        mass: Their weights. A row without any is not learned from.
    """
    cast, prior, mass = _Cast(votes, len(prior)), prior.astype(float), mass.astype(float)
    learned = np.flatnonzero(mass[cast.rows])
    # To begin with, every vote is right seven times in ten.
    by_vote = np.log(np.where(cast.is_label, 0.7, 0.3 / (len(prior) - 1)))
    by_row = by_vote @ cast.of_row
    # Counted once. Rules fire together for other reasons than the class, such as a short text,
    # and EM would make that the class, until a rule told against its own label.
    turnout, silence = cast.turnout(probabilities(prior + by_row) * mass)
    for _ in range(STEPS_OF_PAIRS if np.bincount(cast.rows).max() == 2 else STEPS):
        belief = prior + by_row
        rows = cast.rows[learned]
        crowd = estimate_transition(
            belief[:, rows] - by_vote[:, learned], cast.labels[learned], mass[rows]
        )
        members = probabilities(belief) * mass
        by_vote = turnout + cast.choices(members, crowd) / cast.design_effects(members)
        by_row = by_vote @ cast.of_row + silence
    return np.maximum(probabilities(by_row), FLOOR).astype(np.float32)


class _Cast:
    """The votes in long form. `members` is each row's class-major weight in each true class."""

    def __init__(self, votes: sparse.csr_array, classes: int) -> None:
        cast = votes.tocoo()
        self.rows, self.labels = cast.row, cast.col % classes
        self.annotators = np.unique(cast.col // classes, return_inverse=True)[1]
        _, self.firsts, self.pairs = np.unique(cast.col, return_index=True, return_inverse=True)
        self.is_label = self.labels == np.arange(classes)[:, None]
        self.of_row = _indicator(self.rows, votes.shape[0])
        self.of_annotator = _indicator(self.annotators, self.annotators.max() + 1)
        self.of_pair = _indicator(self.pairs, len(self.firsts))

    def choices(self, members: Floats, crowd: Floats) -> Floats:
        """Return the log-chance of each vote's label under each class, given that it was cast."""
        own = members[:, self.rows]
        counts, totals = own @ self.of_pair, own @ self.of_annotator
        errors = np.clip(1 - crowd.diagonal(), 1e-3, 1 - 1e-3).astype(float)[:, None]
        wrong, expected = (own * ~self.is_label).sum(axis=0), (own * errors).sum(axis=0)
        prior = RATE_PRIOR * errors.mean()

        def others(values: Floats) -> Floats:
            return (values @ self.of_annotator)[self.annotators] - values + prior

        rates = np.minimum(errors * others(wrong) / others(expected), 1 - 0.5 / len(crowd))
        means = np.where(self.is_label, 1 - rates, rates * crowd[:, self.labels] / errors) + 1e-9
        of_pairs = means[:, self.firsts]
        strength = likeliest_strength(
            lambda a: (
                (scipy.special.gammaln(a) - scipy.special.gammaln(totals + a)).sum()
                + (
                    scipy.special.gammaln(counts + a * of_pairs)
                    - scipy.special.gammaln(a * of_pairs)
                ).sum()
            )
        )
        seen = np.maximum(counts[:, self.pairs] - own, 0) + strength * means
        return np.log(seen / (np.maximum(totals[:, self.annotators] - own, 0) + strength))

    def design_effects(self, members: Floats) -> Floats:
        """Return how many votes it takes, like each one, to tell as much as an independent one.

        This is Kish's 1 + ρ·(other votes on the row), where ρ is the mean correlation between the
        annotator's errors and theirs, given the true class.
        """
        own = members[:, self.rows]

        def by_annotator(values: Floats) -> Floats:
            return (values @ self.of_annotator)[..., self.annotators]

        surprises = ~self.is_label - by_annotator(own * ~self.is_label) / (by_annotator(own) + 1e-9)
        mass = own.sum(axis=0)
        variances = by_annotator((own * surprises**2).sum(axis=0)) / (by_annotator(mass) + 1e-9)
        surprises /= np.sqrt(variances + 1e-3)
        together = (own * surprises * ((surprises @ self.of_row)[:, self.rows] - surprises)).sum(0)
        others = np.bincount(self.rows)[self.rows] - 1
        usual = together.sum() / (mass @ others + PAIRS_PRIOR)
        pairs = by_annotator(mass * others) + PAIRS_PRIOR
        return 1 + others * ((by_annotator(together) + PAIRS_PRIOR * usual) / pairs).clip(0, 1)

    def turnout(self, members: Floats) -> tuple[Floats, Floats]:
        """Return the log-odds of each vote's being cast, and the log-chance that nobody votes."""
        own, sizes = members[:, self.rows], members.sum(axis=1, keepdims=True)
        totals = own @ self.of_annotator
        missed = np.maximum(sizes - totals, 0)
        usual = (totals.sum(axis=0) + 0.5) / (sizes.sum() + 1)
        strength = likeliest_strength(
            lambda a: (
                scipy.special.betaln(totals + a * usual, missed + a * (1 - usual))
                - scipy.special.betaln(a * usual, a * (1 - usual))
            ).sum()
        )
        voted, abstained = totals + strength * usual, missed + strength * (1 - usual)
        elsewhere = np.maximum(voted[:, self.annotators] - own, 1e-9)
        silence = np.log(abstained / (voted + abstained)).sum(axis=1, keepdims=True)
        return np.log(elsewhere / abstained[:, self.annotators]), silence


def _indicator(codes: Ints, count: int) -> sparse.csr_array:
    """Return the matrix that sums values by their code."""
    return sparse.csr_array(
        (np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), count)
    )
