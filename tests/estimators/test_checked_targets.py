import numpy as np
import pytest
from scipy.stats import binomtest

import redistill
from redistill import InputError, Regressor


def line(seed, rows=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, X @ [2.0, -1.0] + 0.1 * rng.normal(size=rows)


def test_checked_targets_stand_and_the_sampled_ones_measure_the_errors(tmp_path):
    X, true = line(0)
    rows = np.arange(120)
    given = np.where(rows == 1, np.nan, true + 9 * (rows % 5 == 0))
    checked = np.where(rows < 40, true, np.nan)

    redistill.save(
        Regressor(random_state=0).fit(X, given, checked=checked, sampled=rows < 30), tmp_path
    )

    model = redistill.load(tmp_path)
    audit, checks = model.audit_, model.search_.checks
    np.testing.assert_array_equal(audit.given, given)
    np.testing.assert_array_equal(audit.suggested[:40], true[:40])
    assert set(audit.status[:40]) == {"checked"}
    assert np.flatnonzero(audit.flagged).tolist() == list(range(40, 120, 5))
    assert (checks.checked, checks.sampled, checks.changed) == (40, 30, 8)
    wilson = binomtest(8, 39).proportion_ci(method="wilson")  # 29 of only 119 tell as much as 39.
    assert (checks.noise_rate.low, checks.noise_rate.high) == pytest.approx(wilson, abs=0.01)
    assert model.search_.noise_rate == pytest.approx(6 / 29)
    assert model.search_.noise_rate == pytest.approx(24 / 119, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_confirmed_targets_are_not_discounted(seed):
    """Nothing in X explains them, so least squares moves by their share of the rows."""
    X, true = line(seed)
    is_high = np.arange(120) < 9
    y = true + 6 * is_high

    doubting = Regressor(random_state=0).fit(X, y)
    told = Regressor(random_state=0).fit(X, y, checked=np.where(is_high, y, np.nan))

    assert (doubting.predict(X) - true).mean() == pytest.approx(0, abs=0.1)
    assert (told.predict(X) - true).mean() == pytest.approx(6 * 9 / 120, abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"checked": [1.0]}, "checked has 1 rows"),
        ({"checked": ["high"] * 120}, "checked must hold numbers"),
        ({"sampled": [True] * 120}, "no checked"),
    ],
)
def test_bad_checks_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Regressor().fit(*line(0), **arguments)
