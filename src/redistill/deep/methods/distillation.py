"""Self-distillation of a whole network (Das and Sanghavi, 2023, distil only the last layer)."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from redistill.deep.batches import Batch
from redistill.deep.losses import distillation_loss
from redistill.deep.methods.base import Method
from redistill.deep.trainer import Trainer
from redistill.errors import InputError


@dataclass(frozen=True, kw_only=True)
class SelfDistillation(Method):
    """Train a new network on `xi` × a teacher's predictions + (1 − `xi`) × the labels.

    `xi` may be above 1. Without a `teacher`, one is first trained plainly on the same schedule. If
    it memorises the labels it has nothing to add to them, so one stopped early teaches better.
    """

    xi: float = 1.0
    teacher: nn.Module | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.xi):
            raise InputError(f"xi is {self.xi}. Set it to a finite number.")

    def start(self, trainer: Trainer) -> None:
        trainer.set_teacher(self.teacher)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        taught = trainer.teacher_logits(batch).softmax(dim=1)
        return distillation_loss(logits, batch.labels, taught, xi=self.xi)
