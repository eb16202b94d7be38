import numpy as np
import pytest
from scipy import stats

from redistill.figures.gain import Labelled, compare_under_flips
from redistill.figures.verdict import compare_hits, fall_back
from redistill.intervals import Estimate, mean_and_error


def hits(wins, losses, ties):
    return np.repeat([[1.0, 0, 1], [0, 1, 1]], [wins, losses, ties], axis=1)


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [
        ((60, 10, 430), "helped"),
        ((10, 60, 430), "worse"),
        ((20, 20, 4000), "no difference"),
        ((6, 5, 50), "cannot tell"),
        ((10, 0, 0), "cannot tell"),
    ],
)
def test_outcomes(counts, outcome):
    verdict = compare_hits(*hits(*counts), basis="test set")

    assert verdict.outcome == outcome
    assert str(verdict).startswith(outcome.capitalize())


def test_keeping_the_plain_model_keeps_the_gain_that_was_measured():
    verdict = fall_back(compare_hits(*hits(10, 60, 430), basis="given labels"))

    assert (verdict.plain_kept, verdict.outcome, verdict.gain) == (
        True,
        "worse",
        pytest.approx(-0.1),
    )
    assert verdict.finding.startswith("Plain model kept: with the noise handled, -10.0 points")


def test_the_interval_is_the_paired_one():
    ours, plain = hits(60, 25, 2000)
    verdict = compare_hits(ours, plain, basis="test set")

    expected = stats.ttest_rel(ours, plain).confidence_interval()
    assert (verdict.low, verdict.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_a_few_checked_rows_without_a_difference_settle_nothing():
    assert compare_hits(*hits(0, 0, 30), basis="checked rows").outcome == "cannot tell"


def test_copies_in_one_group_add_no_certainty():
    values = np.random.default_rng(0).normal(size=50)

    tripled = mean_and_error(np.repeat(values, 3), groups=np.repeat(range(50), 3))

    assert tripled == pytest.approx((values.mean(), stats.sem(values)))


def test_wilsons_interval():
    estimate = Estimate.wilson(0.2, 100)

    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (0.2, 0.1334, 0.2888), abs=1e-4
    )


def labelled(given, flips):
    return Labelled(given, flips[:, given], flips, np.ones(len(given)), np.arange(len(given)))


@pytest.mark.parametrize("fixed", [0.0, 0.2])
def test_the_gain_under_pair_flips_is_the_true_one(fixed):
    """The plain model errs towards the pair, so bare agreement shows a fifth of the gain."""
    rng, rows = np.random.default_rng(0), 6000
    true, flips = rng.integers(0, 6, rows), 0.6 * np.eye(6) + 0.4 * np.roll(np.eye(6), 1, axis=1)
    given = (true + (rng.random(rows) < 0.4)) % 6
    plain, ours = ((true + (rng.random(rows) < rate)) % 6 for rate in (0.05 + fixed, 0.05))
    flips = 0.999 * flips + 0.001 / 6

    verdict = compare_under_flips(np.eye(6)[:, ours], plain, labelled(given, flips), rng)

    assert verdict.low < np.mean(ours == true) - np.mean(plain == true) < verdict.high
    assert verdict.high - verdict.low < 0.05
    assert (verdict.outcome == "helped") == (fixed > 0)


def test_models_that_agree_on_a_few_rows_may_still_differ_on_others():
    given, flips = np.arange(60) % 2, np.array([[0.9, 0.1], [0.1, 0.9]])
    rng = np.random.default_rng(0)

    verdict = compare_under_flips(np.eye(2)[:, given], given, labelled(given, flips), rng)

    assert (verdict.outcome, verdict.gain) == ("cannot tell", 0)
    assert verdict.high == pytest.approx(3 / 60, abs=0.006)  # The rule of three.


def test_a_gain_is_not_overstated_where_the_pairs_of_classes_differ():
    """We win on pairs that a label tells apart, and lose as often on pairs that it hardly does."""
    rng, rows = np.random.default_rng(0), 20_000
    flips = 0.999 * np.kron(np.eye(2), [[0.6, 0.4], [0.4, 0.6]]) + 0.001 / 4
    true, kind = rng.integers(0, 4, rows), rng.integers(0, 5, rows)
    given = true ^ (rng.random(rows) < 0.4)
    ours, plain = true ^ (kind == 0), true ^ 2 * (kind == 1)

    verdict = compare_under_flips(np.eye(4)[:, ours], plain, labelled(given, flips), rng)

    assert verdict.low < np.mean(ours == true) - np.mean(plain == true) < verdict.high
