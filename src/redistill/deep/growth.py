"""Estimating Kolmogorov growth by how well a small network can imitate a large one.

The small network's own growth cannot be computed, so the estimate compares networks that were
given the same imitator. It certifies nothing.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from redistill.deep.batches import Batch, Batches
from redistill.deep.learner import MakeNetwork, choose_device, infer_all, sgd
from redistill.deep.loop import train
from redistill.deep.losses import logit_distance
from redistill.deep.methods.base import Method
from redistill.deep.schedule import Schedule
from redistill.deep.trainer import Trainer
from redistill.errors import InputError


@dataclass(frozen=True)
class Growth:
    """How far a network is from its small imitator on the training rows.

    Attributes:
        disagreement: δ, the share of rows on which the two predict different classes. The estimate
            of growth is δ·log 2 plus a constant of the imitator's family.
        undecided: With two classes, the share of rows that fail `margin_test`, which is the δ that
            Theorem 2 takes. None with more classes.
        rows: The number of training rows.
    """

    disagreement: float
    undecided: float | None
    rows: int


def margin_test(logits: Tensor, small_logits: Tensor) -> Tensor:
    """Mark the rows on which Proposition 1 proves that two binary classifiers agree.

    A row passes if its margin is above ε, where ε²/2 is the largest squared distance between the
    two networks' logits. The proposition takes that maximum over all inputs; here it is over the
    rows given, for which the proof holds as it stands.

    >>> margin_test(torch.tensor([[3.0, 0.0], [1.0, 0.0]]), torch.tensor([[2.0, 0.0], [1.0, 0.5]]))
    tensor([ True, False])
    """
    if logits.ndim != 2 or logits.shape[1] != 2 or small_logits.shape != logits.shape:
        raise InputError("The margin test is for two classes. Give two arrays of shape (rows, 2).")
    epsilon = (2 * (logits - small_logits).square().sum(dim=1).max()).sqrt()
    return (logits[:, 0] - logits[:, 1]).abs() > epsilon


def estimate_growth(
    network: nn.Module,
    make_small: MakeNetwork,
    training: Dataset[Any],
    other: Dataset[Any],
    *,
    schedule: Schedule | None = None,
    device: str | torch.device | None = None,
    seed: int = 0,
) -> Growth:
    """Fit a small network to `network`'s logits on `other` rows, and compare them on `training`.

    `other` holds rows from the same source that `network` was not trained on. No label is learnt
    from, so zeros will do for its labels.
    """
    schedule = schedule or Schedule(rounds=20, passes=1)
    small = train(
        make_small,
        other,
        method=_Imitation(original=network),
        optimizer=sgd(0.02),
        schedule=schedule,
        device=device,
        seed=seed,
    ).network
    batches = Batches(training, size=schedule.batch_size, device=choose_device(device))
    logits, imitated = infer_all(network, batches)[0], infer_all(small, batches)[0]
    disagreement = _share(logits.argmax(dim=1) != imitated.argmax(dim=1))
    undecided = _share(~margin_test(logits, imitated)) if logits.shape[1] == 2 else None
    return Growth(disagreement, undecided, batches.rows)


def _share(marks: Tensor) -> float:
    return int(marks.sum()) / len(marks)


@dataclass(frozen=True, kw_only=True)
class _Imitation(Method):
    original: nn.Module

    def start(self, trainer: Trainer) -> None:
        trainer.set_teacher(self.original)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return logit_distance(logits, trainer.teacher_logits(batch))
