"""Methods in which two networks of one kind learn from the same batches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from redistill.deep.batches import Batch
from redistill.deep.methods.base import Method
from redistill.deep.trainer import Trainer

TWIN = "second network"


@dataclass(frozen=True, kw_only=True)
class Twins(Method, ABC):
    """Two networks, started apart, each choosing rows for the other. The first is kept."""

    @abstractmethod
    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of the network whose logits are `own`."""

    def start(self, trainer: Trainer) -> None:
        trainer.add(TWIN, trainer.make_network, trainer.optimizer)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        twin = trainer.learners[TWIN]
        other = twin(batch.inputs)
        twin_loss = self.paired_loss(trainer.passes_done, other, logits.detach(), batch.labels)
        twin.descend(twin_loss.mean(), rate=trainer.rate)
        return self.paired_loss(trainer.passes_done, logits, other.detach(), batch.labels)
