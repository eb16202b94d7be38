from math import log

import pytest
import torch

from redistill.deep import losses

P = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3]])
LOGITS = P.log()
LABELS = torch.tensor([0, 2])


def assert_values(actual, expected):
    assert actual.tolist() == pytest.approx(expected, rel=1e-5)


def test_n2n():
    small = LOGITS + torch.tensor([[1.0, -2.0, 2.0], [0.0, 0.0, 3.0]])
    loss = losses.n2n_loss(LOGITS, LABELS, small, lambda0=0.5)
    assert_values(loss, [-log(0.5) + 0.5 * 9 / 3, -log(0.3) + 0.5 * 9 / 3])


def test_distillation_blends_two_cross_entropies():
    teacher = torch.tensor([[0.2, 0.8, 0.0], [0.0, 0.5, 0.5]])
    taught = [-0.2 * log(0.5) - 0.8 * log(0.3), -0.5 * log(0.6) - 0.5 * log(0.3)]
    expected = [1.2 * taught[0] + 0.2 * log(0.5), 1.2 * taught[1] + 0.2 * log(0.3)]
    assert_values(losses.distillation_loss(LOGITS, LABELS, teacher, xi=1.2), expected)


def test_distillation_clips_a_negative_target():
    teacher = torch.tensor([[0.2, 0.6, 0.2]])  # With ξ = 2 the target is (−0.6, 1.2, 0.4).
    loss = losses.distillation_loss(LOGITS[:1], LABELS[:1], teacher, xi=2)
    assert_values(loss, [-0.75 * log(0.3) - 0.25 * log(0.2)])


def test_forward_correction():
    flips = torch.tensor([[0.6, 0.4, 0.0], [0.0, 0.7, 0.3], [0.1, 0.0, 0.9]])
    expected = [-log(0.5 * 0.6 + 0.2 * 0.1), -log(0.6 * 0.3 + 0.3 * 0.9)]
    assert_values(losses.forward_corrected_loss(LOGITS, LABELS, flips), expected)


def test_symmetric_cross_entropy():
    expected = [-2 * log(0.5) - 3 * 0.5 * log(1e-4), -2 * log(0.3) - 3 * 0.7 * log(1e-4)]
    assert_values(losses.symmetric_cross_entropy(LOGITS, LABELS, alpha=2, beta=3), expected)


@pytest.mark.parametrize(("disputed", "divisor"), [(0, 4), (1, 4), (10, 10)])
def test_decoupling_divides_by_the_disputed_rows_or_a_tenth_of_the_batch(disputed, divisor):
    logits = LOGITS[:1].repeat(40, 1)
    partner = torch.cat([LOGITS[1:].repeat(disputed, 1), logits[disputed:]])
    loss = losses.decoupling_loss(logits, torch.zeros(40, dtype=torch.long), partner)
    assert loss.mean().item() == pytest.approx(-disputed * log(0.5) / divisor)


@pytest.mark.parametrize(
    "loss",
    [
        lambda own, other: losses.n2n_loss(own, LABELS, other, lambda0=1),
        losses.logit_distance,
        lambda own, other: losses.distillation_loss(own, LABELS, other.softmax(1), xi=0.5),
        lambda own, other: losses.decoupling_loss(own, LABELS, other),
    ],
)
def test_no_gradient_reaches_a_partner(loss):
    own, other = LOGITS.clone().requires_grad_(), LOGITS.flip(0).requires_grad_()
    loss(own, other).sum().backward()
    assert own.grad.abs().sum() > 0
    assert other.grad is None
