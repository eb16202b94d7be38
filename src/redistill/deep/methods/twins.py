"""Methods in which two networks of one kind learn from the same batches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from redistill.deep.batches import Batch
from redistill.deep.losses import cross_entropy, decoupling_loss, small_loss_rows
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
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


@dataclass(frozen=True, kw_only=True)
class CoTeaching(Twins):
    """Han et al., 2018: two networks each learn where the other's loss is smallest.

    Attributes:
        noise_rate: τ, the share of each batch that is dropped in the end. Results are sensitive
            to it: set it near the share of wrong labels.
        warm_up: The passes over which the share dropped grows from none to τ.
    """

    noise_rate: float = 0.2
    warm_up: int = 10

    def __post_init__(self) -> None:
        require_range(0, 1, noise_rate=self.noise_rate)
        require_range(0, warm_up=self.warm_up)

    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        grown = passes_done / self.warm_up if passes_done < self.warm_up else 1
        rows = small_loss_rows(cross_entropy(other, labels), keep=1 - self.noise_rate * grown)
        return cross_entropy(own[rows], labels[rows])


@dataclass(frozen=True, kw_only=True)
class Decoupling(Twins):
    """Malach and Shalev-Shwartz, 2017: after a warm-up, learn only where two networks disagree."""

    warm_up: int = 3

    def __post_init__(self) -> None:
        require_range(0, warm_up=self.warm_up)

    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        if passes_done < self.warm_up:
            return cross_entropy(own, labels)
        return decoupling_loss(own, labels, other)
