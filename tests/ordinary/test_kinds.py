"""A quick part of `benchmarks.ordinary`: the claims of a default fit hold on ordinary tables."""

import numpy as np
import pytest

from benchmarks.ordinary.scoring import measure

SEEDS = 0, 1  # Even seeds go through the command, and odd ones through an estimator.


def fits(name):
    return [measure(name, seed, rows=800, command=seed % 2 == 0) for seed in SEEDS]


@pytest.mark.parametrize(
    "name",
    [
        *("a threshold, 70% and 20%", "a category with notes", "a choice by region", "customers"),
        *("only categories", "tags by flags", "amounts: counts", "amounts: two modes"),
    ],
)
def test_clean_data_is_left_alone(name):
    both = fits(name)

    assert not abs(np.mean([found["confidence less accuracy"] for found in both])) > 0.06
    for found in both:
        assert found["right rows flagged"] <= 0.02
        assert not found["right values changed"] > 0.002
        assert not found["range misses"]
        assert not found["helped wrongly"]


@pytest.mark.parametrize("name", ["clouds, flipped", "sorted by label", "visits"])
def test_scattered_flips_among_parted_classes_are_acted_on(name):
    found = fits(name)[0]

    assert found["wrong among the first"] > 0.85
    assert found["right rows flagged"] <= 0.02
    assert not found["range misses"]
    assert np.isnan(found["right values changed"]) or found["right values changed"] <= 0.01
