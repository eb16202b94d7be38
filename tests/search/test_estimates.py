"""Estimates from drawn rows, against the population that they were drawn from."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from redistill.figures.noise_range import range_of_classes
from redistill.figures.promise import Threshold, promise, thresholds_of
from redistill.figures.questions import RANDOM, inclusion_chances, next_questions
from redistill.intervals import Estimate, Sample

ROWS = 800
NOBODY = np.zeros(ROWS, bool)


def population(seed=0):
    rng = np.random.default_rng(seed)
    doubt = expit(rng.normal(-2.5, 2.5, ROWS))
    return doubt, rng.random(ROWS) < doubt


def asked(doubt, seed, count, only=None):
    draw = np.random.default_rng(seed).random(ROWS)
    questions = next_questions(
        1 - doubt[:, None], draw=draw, asked=NOBODY, sampled=NOBODY, count=count
    )
    questions = [one for one in questions if only in (None, one.reason)]
    rows, reasons, chances = zip(*((q.row, q.reason, q.chance) for q in questions), strict=True)
    drawn = np.zeros(ROWS)
    drawn[list(rows)] = inclusion_chances(np.array(reasons) == RANDOM, np.array(chances), ROWS)
    return Sample.of(drawn)


def test_with_no_model_a_uniform_sample_gets_about_wilsons_interval():
    wrong = np.arange(100_000) % 5 == 0
    found = Sample.of(np.arange(100_000) < 100).share(wrong, np.zeros(100_000))

    wilson = stats.binomtest(20, 100).proportion_ci(method="wilson")
    assert (found.value, found.low, found.high) == pytest.approx((0.2, *wilson), abs=0.002)


@pytest.mark.parametrize(("count", "only"), [(30, None), (400, None), (100, "unsure")])
def test_weights_undo_the_draw_wherever_a_person_stops(count, only):
    doubt, wrong = population()
    samples = [asked(doubt, seed, count, only) for seed in range(200)]

    found = [sample.share(wrong, np.zeros(ROWS)) for sample in samples]

    assert np.mean([wrong[sample.rows].mean() for sample in samples]) > wrong.mean() + 0.05
    assert np.mean([one.value for one in found]) == pytest.approx(wrong.mean(), abs=0.012)
    assert np.mean([one.low <= wrong.mean() <= one.high for one in found]) >= 0.92


@pytest.mark.parametrize(("model", "most"), [("good", 0.8), ("misleading", 1.05)])
def test_a_good_model_narrows_the_interval_and_a_bad_one_costs_little(model, most):
    doubt, wrong = population()
    expected = doubt if model == "good" else 1 - doubt

    found = [asked(doubt, seed, 100).share(wrong, expected) for seed in range(200)]

    wilson = Estimate.wilson(wrong.mean(), 100)
    assert np.mean([one.low <= wrong.mean() <= one.high for one in found]) >= 0.92
    assert np.mean([one.high - one.low for one in found]) < most * (wilson.high - wilson.low)


def test_checking_every_row_settles_the_share():
    doubt, wrong = population()

    found = asked(doubt, 0, ROWS).share(wrong, doubt)

    assert (found.low, found.high) == pytest.approx((wrong.mean(), wrong.mean()))


def test_the_promise_holds_for_an_overconfident_model():
    doubt, wrong = population()
    confidence, holds, coverages = 1 - doubt / 10, [], []
    for seed in range(100):
        sample = asked(doubt, seed, 250)
        made = promise(thresholds_of(sample, confidence, 1.0 * ~wrong, confidence), 0.9, 250)
        accepted = made.accepts(confidence)
        holds.append(wrong[accepted].sum() <= 0.1 * accepted.sum())
        coverages.append(accepted.mean())

    assert np.mean(holds) >= 0.9
    assert np.mean(coverages) > 0.5


def test_a_threshold_is_tested_by_the_binomial():
    at = Threshold(0.8, 0.5, Estimate.wilson(0.96, 100), 100, 100)

    assert at.p_value(0.9) == pytest.approx(stats.binom.sf(95, 100, 0.9))


def test_too_few_checks_accept_nothing_and_the_number_asked_for_is_enough():
    def flawless(checks):
        return [Threshold(0, 1, Estimate.wilson(1, checks), checks, checks)]

    few = promise(flawless(30), 0.99, 30)

    assert not few.accepts(np.ones(3)).any()
    assert f"about {few.needed} more" in str(few)
    assert promise(flawless(30 + few.needed), 0.99, 30 + few.needed).accepts(np.ones(3)).all()
    assert promise(flawless(few.needed // 2), 0.99, few.needed // 2).threshold is None


@pytest.mark.parametrize("rate", [0.0, 0.3])
def test_the_range_is_narrow_for_flips_that_ignore_the_input(rate):
    rng = np.random.default_rng(0)
    true = rng.integers(10, size=5000)
    logits = 4 * np.eye(10)[:, true] + rng.normal(size=(10, 5000))
    given = np.where(rng.random(5000) < rate, (true + 1) % 10, true)

    low, high = range_of_classes(logits, given, np.ones(5000), logits.argmax(axis=0))

    assert low <= np.mean(given != true) <= high < low + 0.1


def test_the_range_allows_for_a_rule_that_falls_back_on_one_class():
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=2000)
    given = np.where(rng.random(2000) < 0.5, 0, true)

    low, high = range_of_classes(5 * np.eye(4)[:, given], given, np.ones(2000), given)

    assert low == 0
    assert high == pytest.approx(np.mean(given != true), abs=0.03)
