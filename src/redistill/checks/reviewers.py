"""Reviewers who answered the same rows unseen by each other: how often they agree, and err."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from redistill.intervals import Estimate

Said = str | None  # A label, or None for a row that is to be dropped.

STEPS = 20
# A priori, as so many wrong and right answers: of a reviewer, and of the label that was given.
OF_REVIEWER, OF_SOURCE = np.array([0.5, 9.5]), np.array([2.0, 8.0])
SURE = 0.95  # The chance from which an answer stands, though another differs.
_SOURCE = "\0"


@dataclass(frozen=True)
class Opinions:
    """One row's answers by reviewer, its `given` label, and any answer that settled it since."""

    answers: Mapping[str, Said]
    given: str
    settled: tuple[Said] | None = None


@dataclass(frozen=True)
class Panel:
    """What the rows with several answers show.

    Attributes:
        errors: For each reviewer, the expected number of wrong answers there, and of all.
        agreement: The share of the pairs of answers that are the same.
        chances: For each row, the chance of each answer that it has.
    """

    errors: Mapping[str, tuple[float, int]]
    agreement: Estimate | None
    chances: Sequence[Mapping[Said, float]]

    @classmethod
    def of(cls, rows: Sequence[Opinions]) -> "Panel":
        """Fit one error rate for each reviewer by EM, with the given label as a further voter."""
        voters = [{**row.answers, **({_SOURCE: row.given} if row.given else {})} for row in rows]
        sizes, wrong = Counter(name for row in voters for name in row), dict[str, float]()
        chances: list[Mapping[Said, float]] = []
        for _ in range(STEPS if rows else 0):
            odds = {name: _odds(name, wrong.get(name), size) for name, size in sizes.items()}
            chances = [_chances(row, own, odds) for row, own in zip(rows, voters, strict=True)]
            wrong = dict.fromkeys(sizes, 0.0)
            for own, chance in zip(voters, chances, strict=True):
                for name, said in own.items():
                    wrong[name] += 1 - chance.get(said, 0.0)
        pairs = [a == b for row in rows for a, b in combinations(row.answers.values(), 2)]
        agreement = Estimate.wilson(float(np.mean(pairs)), len(rows)) if pairs else None
        return cls({n: (wrong[n], sizes[n]) for n in sizes if n != _SOURCE}, agreement, chances)

    def error_rate(self, reviewer: str) -> float:
        """Return a high estimate, as few rows show it. It is zero until they are contradicted."""
        wrong, answers = self.errors.get(reviewer, (0.0, 0))
        return min((wrong + min(wrong, wrong**0.5)) / (answers + OF_REVIEWER.sum() / 2), 1.0)


def _odds(name: str, wrong: float | None, answers: int) -> float:
    """Return the odds that a voter is right. They are never under one."""
    prior = OF_SOURCE if name == _SOURCE else OF_REVIEWER
    errors, rights = prior if wrong is None else prior + np.array([wrong, answers - wrong])
    return max(float(rights / errors), 1.0)


def _chances(
    row: Opinions, votes: Mapping[str, Said], odds: Mapping[str, float]
) -> dict[Said, float]:
    """The truth is taken to be among the reviewers' answers."""
    if row.settled is not None:
        return {row.settled[0]: 1.0}
    weights = {
        said: float(np.prod([odds[name] for name, own in votes.items() if own == said]))
        for said in row.answers.values()
    }
    return {said: weight / sum(weights.values()) for said, weight in weights.items()}
