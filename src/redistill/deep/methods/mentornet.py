"""MentorNet (Jiang et al., 2018) in its self-paced form, which learns no mentor."""

from dataclasses import dataclass

from torch import Tensor

from redistill.deep.batches import Batch
from redistill.deep.losses import cross_entropy
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
from redistill.deep.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class SelfPacedMentorNet(Method):
    """Learn only from rows whose loss is under a moving threshold.

    Attributes:
        percentile: The percentile of each batch's losses that the threshold follows.
        decay: The weight of the old threshold in the moving average.
        warm_up: Passes that learn from every row. An untrained network's largest losses belong to
            whole classes, which it would then never learn.
    """

    percentile: float = 70.0
    decay: float = 0.5
    warm_up: int = 1

    def __post_init__(self) -> None:
        require_range(0, 100, percentile=self.percentile)
        require_range(0, 1, decay=self.decay)
        require_range(0, warm_up=self.warm_up)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        losses = cross_entropy(logits, batch.labels)
        latest = losses.detach().quantile(self.percentile / 100)
        threshold = latest.lerp(trainer.memory.get("threshold", latest), self.decay)
        trainer.memory["threshold"] = threshold
        return losses if trainer.passes_done < self.warm_up else losses * (losses <= threshold)
