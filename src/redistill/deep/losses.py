"""The methods' losses, for a training loop of your own.

Logits are (rows, classes) and labels are class numbers. Each loss gives one value for each row.
No gradient reaches a partner's or a teacher's outputs.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

__all__ = [
    "cross_entropy",
    "decoupling_loss",
    "distillation_loss",
    "forward_corrected_loss",
    "logit_distance",
    "n2n_loss",
    "small_loss_rows",
    "symmetric_cross_entropy",
]

_LOG_OF_ZERO = math.log(1e-4)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Return −log p[label]."""
    return F.cross_entropy(logits, labels, reduction="none")


def logit_distance(logits: Tensor, partner_logits: Tensor) -> Tensor:
    """Return the mean over classes of the squared difference of raw logits.

    >>> logit_distance(torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 3.0]]))
    tensor([5.])
    """
    return (logits - partner_logits.detach()).square().mean(dim=1)


def n2n_loss(logits: Tensor, labels: Tensor, small_logits: Tensor, *, lambda0: float) -> Tensor:
    """Return the large network's loss: cross-entropy + λ₀ × its distance from the small one."""
    return cross_entropy(logits, labels) + lambda0 * logit_distance(logits, small_logits)


def distillation_loss(
    logits: Tensor, labels: Tensor, teacher_probs: Tensor, *, xi: float
) -> Tensor:
    """Return ξ·CE(teacher) + (1 − ξ)·CE(label).

    Outside 0 ≤ ξ ≤ 1 the blended target can have a negative entry, and a network could lower the
    loss without end by driving that logit down. Negative entries are therefore set to zero and the
    rest scaled to sum to one, which is the distribution that the unclipped loss drives it towards.

    >>> distillation_loss(torch.zeros(1, 2), torch.tensor([1]), torch.tensor([[0.9, 0.1]]), xi=2)
    tensor([0.6931])
    """
    given = F.one_hot(labels, logits.shape[1])
    target = (xi * teacher_probs.detach() + (1 - xi) * given).clamp_min(0)
    return F.cross_entropy(logits, target / target.sum(dim=1, keepdim=True), reduction="none")


def forward_corrected_loss(logits: Tensor, labels: Tensor, flips: Tensor) -> Tensor:
    """Return −log (pT)[label], where `flips[i, j]` is the chance that class i is labelled j."""
    likelihood = flips.detach().T[labels].clamp_min(torch.finfo(flips.dtype).tiny)
    return -torch.logsumexp(logits.log_softmax(dim=1) + likelihood.log(), dim=1)


def symmetric_cross_entropy(logits: Tensor, labels: Tensor, *, alpha: float, beta: float) -> Tensor:
    """Return α·CE + β·reverse CE, with log 0 taken as log 1e-4."""
    forward = cross_entropy(logits, labels)
    reverse = -_LOG_OF_ZERO * (1 - torch.exp(-forward))
    return alpha * forward + beta * reverse


def decoupling_loss(logits: Tensor, labels: Tensor, partner_logits: Tensor) -> Tensor:
    """Return cross-entropy where the two networks disagree, and zero elsewhere.

    The values are scaled so that their mean is the sum over the disputed rows divided by their
    number, or by a tenth of the batch if that is more.
    """
    disputed = logits.argmax(dim=1) != partner_logits.argmax(dim=1)
    return cross_entropy(logits, labels) * disputed / disputed.float().mean().clamp_min(0.1)


def small_loss_rows(losses: Tensor, *, keep: float) -> Tensor:
    """Return the positions of the share `keep` of rows with the smallest loss, and at least one.

    >>> small_loss_rows(torch.tensor([0.3, 0.9, 0.1, 0.5]), keep=0.5)
    tensor([2, 0])
    """
    return losses.detach().argsort(stable=True)[: max(1, round(keep * len(losses)))]
