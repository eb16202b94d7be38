"""What a method is, and the plain one."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

from torch import Tensor

from redistill.deep.batches import Batch
from redistill.deep.losses import cross_entropy
from redistill.deep.trainer import Trainer

ADDED = "added"  # Marks an option that older checkpoints lack, and had at its default.


@dataclass(frozen=True, kw_only=True)
class Method:
    """A method's options. Most methods override `loss` alone.

    Whatever changes in training belongs in `trainer.learners` or `trainer.memory`, which are
    checkpointed, so one method can serve many runs.
    """

    cure: ClassVar[str] = "Lower the learning rate."

    def suited(self, *, classes: int, steps: int) -> Self:
        """Return the method with any options that follow from the data. `steps` make a pass."""
        return self

    def start(self, trainer: Trainer) -> None:
        """Add any further networks. This is called before a checkpoint is restored."""

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        """Return values whose mean the kept network descends."""
        return cross_entropy(logits, batch.labels)

    def train_round(self, trainer: Trainer) -> None:
        """Train for one round."""
        trainer.train_kept(partial(self.loss, trainer))


@dataclass(frozen=True, kw_only=True)
class CrossEntropy(Method):
    """Plain training, which takes every label as right."""
