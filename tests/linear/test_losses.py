"""The losses, against their definitions in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from redistill.linear.losses import HardLabels, Likelihood, SoftTargets

FORMS = ["labels", "targets", "likelihood"]


def block(form, classes, count, *, dtype=np.float32, order="C", spread=4):
    """Return a loss of more rows, the block's place and logits, and its losses and gradient."""
    rng, place = np.random.default_rng([classes, count]), slice(3, 3 + count)
    logits = (spread * rng.normal(size=(classes, count))).astype(np.float32)
    logs, labels = (
        special.log_softmax(logits.astype(float), 0),
        rng.integers(classes, size=count + 9),
    )
    targets = np.eye(classes)[:, labels]
    if form == "likelihood":
        table = np.array(rng.uniform(0.01, 1, (classes, 50)), dtype, order=order)
        observed = rng.integers(50, size=len(labels))
        joint = np.exp(logs) * table[:, observed[place]]
        truth = -np.log(joint.sum(0)), np.exp(logs) - joint / joint.sum(0)
        return Likelihood(table, observed), place, logits, *truth
    loss = HardLabels(labels, classes)
    if form == "targets":
        targets = 1.5 * rng.dirichlet([1] * classes, len(labels)).T - 0.5 * targets
        loss = SoftTargets(np.array(targets, dtype, order=order))
    targets = targets[:, place]
    return loss, place, logits, -(targets * logs).sum(0), np.exp(logs) - targets


@pytest.mark.parametrize("count", [1, 70])
@pytest.mark.parametrize("classes", [1, 2, 77])
@pytest.mark.parametrize("form", FORMS)
def test_losses_and_gradients_are_the_definitions(form, classes, count):
    loss, place, logits, losses, gradient = block(form, classes, count)

    assert_allclose(loss(logits, place), losses, atol=2e-5)
    assert_allclose(logits, gradient, atol=2e-6)


@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "C"), (np.float32, "F")])
@pytest.mark.parametrize("form", FORMS[1:])
def test_targets_and_tables_may_be_in_any_layout(form, dtype, order):
    loss, place, logits, losses, gradient = block(form, 5, 70, dtype=dtype, order=order)

    assert_allclose(loss(logits, place), losses, atol=2e-5)
    assert_allclose(logits, gradient, atol=2e-6)


@pytest.mark.parametrize("form", FORMS)
def test_huge_logits_do_not_overflow_and_a_nan_spoils_only_its_row(form):
    loss, place, logits, losses, gradient = block(form, 6, 70, spread=1e4)
    logits[2, [0, 69]] = np.nan

    found = loss(logits, place)

    assert np.isnan(found[[0, 69]]).all()
    assert_allclose(found[1:69], losses[1:69], rtol=1e-5, atol=1e-2)
    assert_allclose(logits[:, 1:69], gradient[:, 1:69], atol=2e-6)
