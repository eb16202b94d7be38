"""Forward correction (Patrini et al., 2017)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from redistill.deep.batches import Batch
from redistill.deep.losses import forward_corrected_loss
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
from redistill.deep.trainer import Trainer


def anchor_transition(proba: Tensor, *, percentile: float) -> Tensor:
    """Return T, (n_classes, n_classes). Row i is the row of `proba` at a percentile of column i."""
    rank = round(percentile / 100 * (len(proba) - 1))
    return proba[proba.kthvalue(rank + 1, dim=0).indices]


@dataclass(frozen=True, kw_only=True)
class ForwardCorrection(Method):
    """Estimate the transition matrix with a plain network, then train through it.

    Attributes:
        percentile: Where each class's anchor stands among all rows. It must lie within the class,
            so by default it is 97, or higher where there are more than ten classes.
        teacher: The plain network. Without it, one is first trained on the same schedule.
    """

    percentile: float | None = None
    teacher: nn.Module | None = None

    def __post_init__(self) -> None:
        require_range(0, 100, percentile=self.percentile or 0)

    def start(self, trainer: Trainer) -> None:
        trainer.set_teacher(self.teacher)
        logits = torch.cat([trainer.teacher_logits(batch) for batch in trainer.batches.in_order()])
        usual = 100 - 30 / max(trainer.classes, 10)
        percentile = usual if self.percentile is None else self.percentile
        trainer.memory["transition"] = anchor_transition(
            logits.softmax(dim=1), percentile=percentile
        )

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return forward_corrected_loss(logits, batch.labels, trainer.memory["transition"])
