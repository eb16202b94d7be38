"""What an export says of its own changes."""

import json

import numpy as np
import pytest

from redistill.export.changes import MODEL, Change
from redistill.export.expectation import expectation, right_changes
from redistill.progress import Observer


@pytest.mark.parametrize("trials", [1, 3, 30])
@pytest.mark.parametrize("rate", [0.55, 0.8, 0.98])
def test_the_range_holds_the_number_of_right_changes(trials, rate):
    rng = np.random.default_rng(0)
    ranges = [right_changes(60, [at < hits for at in range(trials)]) for hits in range(trials + 1)]

    low, high = np.array(ranges)[rng.binomial(trials, rate, 4000)].T

    right = rng.binomial(60, rate, 4000)
    assert np.mean((low <= right) & (right <= high)) >= 0.93
    assert np.mean(high - low) < 60 * 1.96 * np.sqrt(1 / trials + 1 / 60)  # Wald's at its widest.


@pytest.mark.parametrize(
    ("right", "wrong", "said", "warned"),
    [
        (0, 0, "the true number is unknown", "No checked row supports"),
        (1, 0, "to 100 (95% interval)", "cannot rule out that most"),
        (6, 6, "12 checked rows", "speak against"),
        (19, 1, "it had 19 right", None),
    ],
)
def test_it_warns_unless_the_checks_bear_the_changes_out(tmp_path, right, wrong, said, warned):
    proposals = [[0.95, True]] * right + [[0.95, False]] * wrong + [[0.6, True]] * 50
    (tmp_path / "summary.json").write_text(json.dumps({"checks": {"proposals": proposals}}))
    changes = [Change(row, "", "a", "b", MODEL, confidence=0.95) for row in range(100)]
    warnings = []

    sentence = expectation(tmp_path, changes, 0.9, Observer(warn=warnings.append))

    assert "expects 95 of its 100 changes" in sentence
    assert said in sentence
    assert [warned in one for one in warnings] == [True] * bool(warned)
