"""From each token's chances to those of a sentence's tags as a whole.

A tagging's chance is the product of its tokens', among the taggings that are well formed. Arrays
are class-major, and the first tag is `O`, which any first token may follow.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.records import Records

_LEAST = 1e-12


class Chain:
    def __init__(self, proba: Floats, records: Records, tags: Sequence[str]) -> None:
        self._proba, self._records, self._tags = proba.astype(float) + _LEAST, records, tags
        self._follows = np.array([[b[0] != "I" or a[2:] == b[2:] for b in tags] for a in tags])

    def chance_of(self, codes: Ints) -> Floats:
        """Return each sentence's chance of having just these tags, which are well formed."""
        logs = self._records.sums(np.log(self._proba[codes, np.arange(len(codes))]))
        return np.exp(np.minimum(logs - self._log_totals, 0))

    @cached_property
    def best(self) -> Ints:
        """The likeliest tags, by Viterbi's algorithm."""
        barred, logs = np.where(self._follows, 0, -np.inf), np.log(self._proba)
        scores = np.tile(np.where(np.arange(len(logs)), -np.inf, 0), (len(self._records), 1))
        origins = np.zeros(logs.T.shape, np.int32)
        for rows, items in self._steps():
            steps = scores[rows, :, None] + barred
            origins[items], scores[rows] = (
                steps.argmax(axis=1),
                steps.max(axis=1) + logs[:, items].T,
            )
        last, codes = scores.argmax(axis=1), np.zeros(len(origins), np.int64)
        for rows, items in reversed([*self._steps()]):
            codes[items] = last[rows]
            last[rows] = origins[items, last[rows]]
        return codes

    def runner_up(self) -> Ints:
        """Return the likeliest tags that differ from the best at each sentence's least sure."""
        records, proba = self._records, self._proba.copy()
        order = np.lexsort((proba[self.best, np.arange(len(self.best))], records.owners))
        unsure = order[records.starts[records.sizes > 0]]
        proba[self.best[unsure], unsure] = 0
        return Chain(proba, records, self._tags).best

    @cached_property
    def _log_totals(self) -> Floats:
        totals = np.zeros(len(self._records))
        forward = np.tile(1.0 * (np.arange(len(self._proba)) == 0), (len(totals), 1))
        for rows, items in self._steps():
            joint = forward[rows] @ self._follows * self._proba[:, items].T
            totals[rows] += np.log(sums := joint.sum(axis=1))
            forward[rows] = joint / sums[:, None]
        return totals

    def _steps(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield, for each place in turn, the sentences that reach it and their tokens there."""
        sizes = self._records.sizes
        order = np.argsort(-sizes, kind="stable")
        for place, count in enumerate(
            np.searchsorted(-sizes[order], -np.arange(sizes.max(initial=0)))
        ):
            yield order[:count], self._records.starts[order[:count]] + place
