import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix

from redistill import noise
from redistill.errors import InputError

LABELS = np.tile(np.arange(4), 10_000)
TARGETS = np.random.default_rng(0).normal(10, 2, 20_000)


def observed(flipped):
    return confusion_matrix(LABELS, flipped, normalize="true")


def test_random_flips_spread_evenly_over_the_other_classes():
    flipped = noise.flip_random(LABELS, 0.3, random_state=0)
    assert_allclose(observed(flipped), 0.1 + 0.6 * np.eye(4), atol=0.015)


def test_pair_flips_go_to_the_next_class_in_the_given_order():
    flipped = noise.flip_pairs(LABELS, 0.4, classes=[3, 2, 1, 0], random_state=0)
    assert set((LABELS - flipped) % 4) == {0, 1}
    assert np.mean(flipped != LABELS) == pytest.approx(0.4, abs=0.01)


def test_hierarchical_flips_stay_in_the_group_and_spare_a_lone_class():
    hierarchy = {0: "a", 1: "a", 2: "b", 3: "a", 9: "b"}
    flipped = noise.flip_hierarchical(LABELS, 0.5, hierarchy=hierarchy, random_state=0)
    expected = np.array([[2, 1, 0, 1], [1, 2, 0, 1], [0, 0, 4, 0], [1, 1, 0, 2]]) / 4
    assert_allclose(observed(flipped), expected, atol=0.015)
    assert_array_equal(observed(flipped) == 0, expected == 0)


def test_adversarial_flips_go_to_the_classes_that_the_model_confuses():
    belief = np.array([[6, 1, 3, 2], [3, 6, 2, 1], [5, 4, 1, 2], [1, 2, 3, 6]]) / 12
    flipped = noise.flip_adversarial(
        LABELS, 0.5, probabilities=belief[LABELS], hardest=2, random_state=0
    )
    expected = np.array([[2, 0, 1, 1], [1, 2, 1, 0], [1, 1, 2, 0], [0, 1, 1, 2]]) / 4
    assert_allclose(observed(flipped), expected, atol=0.015)


def test_adversarial_flips_use_every_other_class_when_there_are_few():
    flipped = noise.flip_adversarial(LABELS, 1.0, probabilities=np.eye(4)[LABELS], random_state=0)
    assert_allclose(observed(flipped), (1 - np.eye(4)) / 3, atol=0.015)


def test_any_matrix_is_followed():
    matrix = np.random.default_rng(1).dirichlet(np.ones(4), size=4)
    flipped = noise.flip_by_matrix(LABELS, matrix, random_state=0)
    assert_allclose(observed(flipped), matrix, atol=0.015)


def test_additive_noise_has_the_asked_size_on_the_asked_share():
    errors = noise.add_noise(TARGETS, 0.5, scale=0.25, random_state=0) - TARGETS
    assert np.count_nonzero(errors) == 10_000
    assert errors[errors != 0].std() == pytest.approx(0.5, rel=0.03)


def test_gross_errors_are_large_and_go_both_ways():
    errors = (noise.add_gross_errors(TARGETS, 0.1, random_state=0) - TARGETS) / TARGETS.std()
    moved = errors[errors != 0]
    assert len(moved) == 2_000
    assert 3 <= abs(moved).min() < abs(moved).max() <= 6
    assert np.mean(moved > 0) == pytest.approx(0.5, abs=0.04)


def test_swaps_keep_the_values_and_move_every_chosen_row():
    swapped = noise.swap_targets(TARGETS, 0.2, random_state=0)
    assert_array_equal(np.sort(swapped), np.sort(TARGETS))
    assert np.count_nonzero(swapped != TARGETS) == 4_000


SIMPLE_KINDS = [
    noise.flip_random,
    noise.flip_pairs,
    noise.add_noise,
    noise.add_gross_errors,
    noise.swap_targets,
]


@pytest.mark.parametrize("corrupt", SIMPLE_KINDS)
def test_the_seed_decides_and_the_original_is_kept(corrupt):
    original = LABELS[:200].astype(float)
    first, again, other = (corrupt(original, 0.5, random_state=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()
    assert_array_equal(original, LABELS[:200])
    assert_array_equal(corrupt(original, 0.0), original)


@pytest.mark.parametrize("corrupt", SIMPLE_KINDS)
@pytest.mark.parametrize("rate", [-0.1, 20, float("nan"), "0.2"])
def test_a_bad_rate_is_named(corrupt, rate):
    with pytest.raises(InputError, match=f"rate must be between 0 and 1.*{rate}"):
        corrupt([0, 1, 2], rate)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: noise.flip_hierarchical(["a", "b"], 0.1, hierarchy={"a": 1}), "class 'b'"),
        (lambda: noise.flip_hierarchical([0, 1], 0.1, hierarchy={0: 0, 1: 1}), "share a group"),
        (lambda: noise.flip_by_matrix(["a", "b"], [[1, 0], [0.5, 0.6]]), "row of class 'b'"),
        (lambda: noise.flip_by_matrix([0, 1], np.eye(3)), "2 classes"),
        (lambda: noise.flip_random(["a", "a"], 0.1), "two or more"),
        (lambda: noise.flip_random(["a", None], 0.1), "missing"),
        (lambda: noise.flip_random([0, 1, np.nan], 0.1), "missing"),
        (lambda: noise.flip_pairs([0, 5], 0.1, classes=[0, 1]), "class 5"),
        (lambda: noise.flip_adversarial([0, 1], 0.1, probabilities=np.eye(3)), "probabilities"),
        (lambda: noise.add_noise(["a", "b"], 0.1), "numbers"),
        (lambda: noise.add_noise([1, np.inf], 0.1), r"y\[1\]"),
        (lambda: noise.add_noise([1, 1], 0.1), "equal"),
        (lambda: noise.add_gross_errors([1, 2], 0.1, scale=0), "scale"),
        (lambda: noise.swap_targets(np.eye(2), 0.1), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
