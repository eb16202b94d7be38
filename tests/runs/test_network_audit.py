import numpy as np
import pytest
from scipy.special import softmax

from redistill.noise import flip_pairs
from redistill.train.network_audit import judge_labels, match_confidence

NAMES = list("abcd")
HASHES = [str(row) for row in range(2000)]


def test_faint_predictions_are_sharpened_enough_to_find_pair_flips():
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=2000)
    given = flip_pairs(true, 0.3, random_state=0)
    faint = softmax(0.2 * np.eye(4)[true] + rng.normal(0, 0.02, (2000, 4)), axis=1)

    audit = judge_labels(faint, given, NAMES, HASHES).audit

    assert (audit.flagged == (given != true)).mean() > 0.99
    assert audit.p_wrong.mean() == pytest.approx(0.3, abs=0.03)


def test_guesses_flag_nothing_but_copies_with_two_labels_still_conflict():
    guesses = np.random.default_rng(0).dirichlet(np.ones(4), size=2000)

    judged = judge_labels(guesses, np.arange(2000) % 4, NAMES, ["1", *HASHES[1:]])

    assert not judged.signal
    assert not judged.audit.flagged.any()
    assert judged.audit.status[:3].tolist() == ["conflict", "conflict", "not judged"]


def test_confidence_is_matched_by_one_factor():
    assert match_confidence(np.array([[0.5, 0.0]]), 0.9) == pytest.approx(2 * np.log(9), rel=1e-3)
