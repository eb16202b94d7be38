"""What each draw of checks would print, beside the truth."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.figures.sets import Rows
from benchmarks.refits import Refits
from redistill.arrays import Bools, Floats, Ints
from redistill.evidence.ballots import Ballots
from redistill.evidence.posterior import probabilities
from redistill.export.expectation import right_changes
from redistill.figures.annotators import measure_annotators
from redistill.figures.promise import promise
from redistill.figures.questions import RANDOM, inclusion_chances, next_questions
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Estimate, Sample
from redistill.search.classes import Findings

Figures = dict[str, float]
Stop = Callable[[Bools], int]  # Given which labels in a queue are right, how many are checked.
THRESHOLD, PROMISED = 0.9, 0.9
SURE = {"at 0.99": 0.99, "at 0.95": 0.95}


def when_bored(is_right: Bools) -> int:
    """Stop at the first run of six right labels that ends with the 20th check or later."""
    ends = (end for end in range(FEWEST_ROWS, len(is_right)) if is_right[end - 6 : end].all())
    return next(ends, len(is_right))


class Draws:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.given = rows, rows.observed.given
        self.refits = Refits(rows.x, rows.observed, rows.types)

    def score(self, count: int, seed: int, stop: Stop = len) -> Figures:
        """Answer a queue, fit, and hold each figure against the truth."""
        sample, trusted = self._ask(count, seed, stop)
        found, count = self.refits.fit(trusted, sample), len(sample)
        proba, checks = probabilities(found.model.scorer.logits(self.rows.x_test)), found.checks
        right = proba.argmax(axis=0) == self.rows.y_test
        accepted = promise(checks.thresholds, PROMISED, count).accepts(proba.max(axis=0))
        held_out = found.model.logits.argmax(axis=0)[self.refits.models.problem.origin]
        estimate, tested = checks.accuracy, Estimate.wilson(right.mean(), len(right))
        below = np.hypot(estimate.value - estimate.low, tested.high - tested.value)
        above = np.hypot(estimate.high - estimate.value, tested.value - tested.low)
        return {
            **self._of_labels(sample, trusted, found),
            **_named("accuracy", _scored(estimate, held_out == self.rows.true, count)),
            "test covered": -below <= tested.value - estimate.value <= above,
            "test less estimate": tested.value - estimate.value,
            "accepted": accepted.mean(),
            "promised": accepted.any(),
            "promise held": right[accepted].sum() >= PROMISED * accepted.sum(),
        }

    def _of_labels(self, sample: Sample, trusted: Ints, found: Findings) -> Figures:
        """Score the share of wrong labels, the class shares, an export, and any annotators."""
        given, true, count = self.given, self.rows.true, len(sample)
        held_out, audit, checks = found.proba, found.audit, found.checks
        shares = [_scored(one, true == k, count) for k, one in enumerate(checks.class_shares)]
        likeliest, confidence = audit.top_classes[:, 0], audit.top_probabilities[:, 0]
        changed = (trusted < 0) & (likeliest != given) & (confidence >= THRESHOLD)
        right = likeliest == true
        figures = {
            "checks": count,
            **_named("wrong", _scored(checks.noise_rate, given != true, count)),
            **_named("shares", np.mean(shares, axis=0)),
            "changes": changed.sum(),
            "changes right": right[changed].sum(),
            "changes expected": confidence[changed].sum(),
            "ended worse": np.where(changed | (trusted >= 0), right, given == true).sum()
            < (given == true).sum(),
            **dict(self._annotators(sample, trusted, audit.proba(len(held_out)), held_out)),
        }
        for name, least in SURE.items():
            sure = (trusted < 0) & (confidence >= least)
            figures |= {name: sure.sum(), f"{name} right": right[sure].sum()}
        trials = [is_right for chance, is_right in checks.proposals if chance >= THRESHOLD]
        if changed.any():
            figures["range given"] = bool(trials)
        if changed.any() and trials:
            low, high = right_changes(int(changed.sum()), trials)
            figures["range covered"] = low <= right[changed].sum() <= high
            figures["range span"] = (high - low) / changed.sum()
        return figures

    def _ask(self, count: int, seed: int, stop: Stop) -> tuple[Sample, Ints]:
        """Answer a queue with the true labels."""
        size, top = len(self.given), self.refits.unchecked().audit.top_probabilities
        draw, nobody = np.random.default_rng(seed).random(size), np.zeros(size, bool)
        queue = next_questions(top, draw=draw, asked=nobody, sampled=nobody, count=count)
        queue = queue[: stop((self.given == self.rows.true)[[one.row for one in queue]])]
        rows, reasons, chances = map(np.array, zip(*(vars(q).values() for q in queue), strict=True))
        drawn = np.zeros(size)
        drawn[rows] = inclusion_chances(reasons == RANDOM, chances, size)
        return Sample.of(drawn), np.where(drawn > 0, self.rows.true, -1)

    def _annotators(
        self, sample: Sample, trusted: Ints, proba: Floats, held_out: Floats
    ) -> Iterator[tuple[str, float]]:
        if isinstance(ballots := self.rows.observed, Ballots):
            table = pd.DataFrame(ballots.accuracies(proba))
            table = measure_annotators(table, ballots, sample, trusted, held_out)
            right = ballots.accuracies(np.eye(len(proba))[:, self.rows.true])["accuracy"]
            covered = (table["low"] <= right + 1e-9) & (right <= table["high"] + 1e-9)
            yield "annotators covered", covered[table["votes"] > 0].mean()
            beaten = [
                (winner, int(loser))
                for winner, losers in enumerate(table["beats"])
                for loser in losers.split(", ")
                if loser
            ]
            yield "beats", len(beaten)
            yield "beats wrongly", sum(right[winner] < right[loser] for winner, loser in beaten)
            yield "annotators off", np.nanmean(table["accuracy"] - right)
            yield "best found", table["accuracy"].idxmax() == np.nanargmax(right)


def _scored(estimate: Estimate, outcomes: Bools, count: int) -> Floats:
    """Return whether it covers, its width, and the mean width of Wilson's on a uniform sample."""
    truth = float(outcomes.mean())
    covers = estimate.low <= truth <= estimate.high
    return np.array([covers, estimate.high - estimate.low, _wilson_width(round(truth, 3), count)])


@cache
def _wilson_width(share: float, count: int) -> float:
    intervals = [Estimate.wilson(hits / count, count) for hits in range(count + 1)]
    return binom.pmf(range(count + 1), count, share) @ [one.high - one.low for one in intervals]


def _named(figure: str, scores: Floats) -> Figures:
    names = (f"{figure} {part}" for part in ("covered", "width", "Wilson"))
    return dict(zip(names, scores, strict=True))
