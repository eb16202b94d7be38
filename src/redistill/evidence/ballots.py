"""Several votes for each row, as evidence of its class."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, host
from redistill.evidence.annotators import vote_likelihoods
from redistill.evidence.labels import BLANK, NoiseModel
from redistill.evidence.posterior import posterior
from redistill.evidence.transition import capped, estimate_transition, shrunk_transition


@dataclass(frozen=True, eq=False)
class Ballots:
    """`votes[row, annotator * classes + label]` is 1 for each vote that was cast."""

    votes: sparse.csr_array
    given: Ints  # The majority's label.
    classes: int

    @classmethod
    def of(
        cls, rows: Ints, annotators: Ints, labels: Ints, *, shape: tuple[int, int], classes: int
    ) -> "Ballots":
        """Count the votes of (rows, annotators).

        A tie goes to those who agree more elsewhere, and then to the earlier annotators.
        """
        count, voters = shape
        cells = rows, annotators * classes + labels
        votes = sparse.csr_array((np.ones(len(rows), np.float32), cells), (count, voters * classes))
        tally = np.zeros((count, classes))
        np.add.at(tally, (rows, labels), 1)
        others = tally.sum(axis=1)[rows] - 1
        agreement = (np.bincount(annotators, tally[rows, labels] - 1, voters) + 1) / (
            np.bincount(annotators, others, voters) + 2
        )
        np.add.at(
            tally,
            (rows, labels),
            (agreement[annotators] + 1e-9 * (voters - annotators)) / (others + 2),
        )
        return cls(votes, np.where(tally.any(axis=1), tally.argmax(axis=1), BLANK), classes)

    @property
    def annotators(self) -> int:
        return self.votes.shape[1] // self.classes

    def patterns(self) -> Ints:
        salts = np.random.default_rng(0).integers(2**40, size=self.votes.shape[1])
        return self.votes.astype(np.int64) @ salts

    def take(self, rows: Ints) -> "Ballots":
        return replace(self, votes=self.votes[rows], given=self.given[rows])

    def of_annotator(self, annotator: int) -> Ints:
        """Return one annotator's vote on each row, or `BLANK`."""
        cast = self.votes[:, annotator * self.classes : (annotator + 1) * self.classes].tocoo()
        labels = np.full(len(self.given), BLANK)
        labels[cast.row] = cast.col
        return labels

    def shares(self, rows: Ints | slice) -> Floats:
        cast = self.votes[rows].tocoo()
        tally = np.zeros((self.classes, cast.shape[0]), np.float32)
        np.add.at(tally, (cast.col % self.classes, cast.row), 1)
        return tally / np.maximum(tally.sum(axis=0), 1)

    def explain(self, logits: Floats, weights: Floats, most_rates: Floats | None) -> NoiseModel:
        logits = host(logits)
        table = vote_likelihoods(self.votes, logits, weights)
        if most_rates is not None:
            table = _shared_errors(table, logits, weights, most_rates) @ table
        proba = posterior(logits, table) * weights
        counts = [np.bincount(self.given.clip(0), one, self.classes) for one in proba]
        observed = np.where(self.given == BLANK, BLANK, np.arange(len(self.given)))
        return NoiseModel.of(shrunk_transition(np.array(counts)), observed, table)

    def apparent(self, noise: NoiseModel) -> Ints:
        return noise.likelihood().argmax(axis=0)

    def filled(self, rows: Ints, labels: Ints) -> "Ballots":
        """Give blank `rows` one vote each, from an annotator who comes after all the others."""
        said = np.full((1, len(self.given)), BLANK)
        said[0, rows] = labels
        return replace(self.joined(said), given=np.where(said[0] == BLANK, self.given, said[0]))

    def joined(self, said: Ints) -> "Ballots":
        """Add annotators, each a row of `said`. The majority's label stays as it was."""
        annotators, rows = np.nonzero(said != BLANK)
        cells = rows, annotators * self.classes + said[annotators, rows]
        shape = len(self.given), len(said) * self.classes
        added = sparse.csr_array((np.ones(len(rows), np.float32), cells), shape)
        return replace(self, votes=sparse.hstack([self.votes, added], format="csr"))

    def accuracies(self, proba: Floats) -> dict[str, Floats | Ints]:
        """Return each annotator's share of right votes, given the rows' class-major posterior.

        The 95% interval counts a vote in part where its row's class is in doubt, by the share
        of the information that the doubt leaves (Louis, 1982).
        """
        cast = self.votes.tocoo()
        annotators, labels = np.divmod(cast.col, self.classes)
        right = proba[labels, cast.row].astype(float)
        votes = np.bincount(annotators, minlength=self.annotators)

        def mean(values: Floats) -> Floats:
            return np.bincount(annotators, values, len(votes)) / np.where(votes, votes, np.nan)

        share = mean(right)
        # At a share of nearly 1 there is next to no variance, and any doubt would take it all.
        centre = (votes * share + 0.5) / (votes + 1)
        worth = votes * np.clip(1 - mean(right * (1 - right)) / (centre - centre**2), 0, 1)
        low, high = scipy.stats.beta.interval(0.95, worth * share + 0.5, worth * (1 - share) + 0.5)
        # A few votes may well be all right, or all wrong.
        none, every = (
            votes * mean(np.log(p.clip(1e-12))) > np.log(0.025) for p in (1 - right, right)
        )
        return {
            "votes": votes,
            "accuracy": share,
            "low": np.where(none, 0, np.minimum(low, share)),
            "high": np.where(every, 1, np.maximum(high, share)),
        }


def _shared_errors(table: Floats, logits: Floats, weights: Floats, most_rates: Floats) -> Floats:
    """Return the chance that a true class (row) looks like another (column) to every annotator.

    It is the flipping of the votes' own choice, beyond what their disagreements account for.
    """
    apparent, classes = table.argmax(axis=0), len(table)
    flips = capped(estimate_transition(logits, apparent, weights), most_rates)
    doubt = np.bincount(apparent, weights * (1 - table.max(axis=0)), classes)
    sizes, rates = np.bincount(apparent, weights, classes) + 1e-9, 1 - flips.diagonal()
    excess = np.maximum(rates - doubt / sizes, 1e-6)
    # Chance and the model's own mistakes leave some excess, so one within two errors fades away.
    margins = 2 * np.sqrt(rates * (1 - rates) / sizes)
    excess *= excess**4 / (excess**4 + margins**4)
    return capped(flips, np.maximum(excess, 1e-6)).astype(np.float32)
