import numpy as np
import pytest
from scipy.special import expit

from redistill.evidence.kinds import LabelKind
from redistill.evidence.plateau import shown_rates
from redistill.figures.audit import flag_threshold


def rates_of(seed, slope, flips):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=8000)
    true = 1 * (rng.random(8000) < expit(slope * scores))
    given = true ^ (rng.random(8000) < np.array(flips)[true])
    return shown_rates(np.stack([-scores, scores]), given, np.ones(8000))


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_that_is_still_rising_shows_next_to_no_flips(seed):
    assert rates_of(seed, 2.0, [0, 0]).max() < 0.02


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flips", [[0.2, 0.2], [0, 0.3]], ids=str)
def test_a_plateau_lets_its_own_classs_flips_be_believed(seed, flips):
    rates = rates_of(seed, 12.0, flips)

    assert (rates > np.array(flips) - 0.07).all()
    assert (rates < 1.5 * np.array(flips) + 0.02).all()


@pytest.mark.parametrize("is_rich", [False, True])
def test_the_threshold_of_flags_never_jumps(is_rich):
    kind = LabelKind("judged", is_rich=is_rich)
    thresholds = [flag_threshold(rate, kind) for rate in np.linspace(0, 0.6, 6001)]

    assert np.abs(np.diff(thresholds)).max() < 0.01
