import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from redistill.evidence.posterior import posterior
from redistill.evidence.stacking import fit_stack
from redistill.evidence.transition import estimate_transition, shrunk_transition
from redistill.figures.audit import audit_rows

FLIPS = np.array([[0.9, 0.1, 0.0], [0.0, 0.6, 0.4], [0.1, 0.1, 0.8]]) * 0.997 + 0.001


def draw(proba, rng):
    return (rng.random(proba.shape[1]) > proba.cumsum(axis=0)[:-1]).sum(axis=0)


def world(scale, rows=20_000):
    rng = np.random.default_rng(0)
    logits = (scale * rng.normal(size=(3, rows))).astype(np.float32)
    true = draw(special.softmax(logits, axis=0), rng)
    return logits, true, draw(FLIPS[true].T, rng), rng


def test_under_uniform_flips_the_posterior_is_the_papers_target():
    logits, given = np.random.default_rng(0).normal(size=(4, 9)), np.arange(9) % 4
    p, one_hot = special.softmax(logits, axis=0), np.eye(4)[:, given]
    xi = 0.1 / (0.1 + 0.6 * p[given, range(9)])

    assert_allclose(posterior(logits, 0.1 + 0.6 * one_hot), xi * p + (1 - xi) * one_hot)


def test_p_wrong_is_calibrated_when_the_model_is_right():
    logits, true, given, _ = world(2)
    found = audit_rows(posterior(logits, FLIPS[:, given]), given, np.ones(len(given), bool))

    bins = np.minimum((5 * found.p_wrong).astype(int), 4)
    assert_allclose(
        np.bincount(bins, found.p_wrong - (true != given)) / np.bincount(bins), 0, atol=0.03
    )
    assert_allclose(found.top_probabilities.sum(axis=1), 1, atol=1e-6)


def test_a_sure_model_recovers_the_flips():
    logits, _, given, _ = world(12)

    assert_allclose(estimate_transition(logits, given), FLIPS, atol=0.02)


def test_thin_counts_of_uniform_flips_are_smoothed_out():
    uniform = 0.7 * np.eye(30) + 0.01
    counts = np.random.default_rng(0).multinomial(40, uniform)

    assert (
        np.abs(shrunk_transition(counts) - uniform).max() < np.abs(counts / 40 - uniform).max() / 3
    )


def test_the_blend_reaches_scipys_optimum_and_ignores_a_useless_member():
    logits, _, given, rng = world(2)
    members = np.stack([logits / 3, rng.normal(size=logits.shape).astype(np.float32)])

    def loss(shares):
        proba = special.softmax(np.tensordot(shares, members, 1), axis=0)
        return -np.log((proba * FLIPS[:, given]).sum(axis=0)).mean()

    blend = fit_stack(
        members, FLIPS[:, given].astype(np.float32), np.ones(len(given)), offsets=False
    )

    assert loss(blend.shares) == pytest.approx(optimize.minimize(loss, [1, 1]).fun, abs=3e-4)
    assert_allclose(blend.shares, [3, 0], atol=0.15)
