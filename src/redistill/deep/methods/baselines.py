"""The published methods that N2N and the posterior are compared with."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from redistill.deep import losses
from redistill.deep.batches import Batch
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
from redistill.deep.trainer import Trainer
from redistill.errors import InputError

TWIN = "second network"


@dataclass(frozen=True, kw_only=True)
class SymmetricCrossEntropy(Method):
    """Wang et al., 2019: `alpha` × cross-entropy + `beta` × its reverse, which is bounded."""

    alpha: float = 0.1
    beta: float = 1.0

    def __post_init__(self) -> None:
        require_range(0, alpha=self.alpha, beta=self.beta)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return losses.symmetric_cross_entropy(
            logits, batch.labels, alpha=self.alpha, beta=self.beta
        )


@dataclass(frozen=True, kw_only=True)
class SelfPacedMentorNet(Method):
    """Jiang et al., 2018, with no mentor: learn from rows whose loss is under a moving threshold.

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
        values = losses.cross_entropy(logits, batch.labels)
        latest = values.detach().quantile(self.percentile / 100)
        threshold = latest.lerp(trainer.memory.get("threshold", latest), self.decay)
        trainer.memory["threshold"] = threshold
        return values if trainer.passes_done < self.warm_up else values * (values <= threshold)


@dataclass(frozen=True, kw_only=True)
class SelfDistillation(Method):
    """Train a new network on `xi` × a teacher's predictions + (1 − `xi`) × the labels.

    `xi` may be above 1. Without a `teacher`, one is first trained plainly on the same schedule. If
    it memorises the labels it has nothing to add to them, so one stopped early teaches better.
    Das and Sanghavi, 2023, distil only the last layer.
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
        return losses.distillation_loss(logits, batch.labels, taught, xi=self.xi)


def anchor_transition(proba: Tensor, *, percentile: float) -> Tensor:
    """Return T, (n_classes, n_classes). Row i is the row of `proba` at a percentile of column i."""
    rank = round(percentile / 100 * (len(proba) - 1))
    return proba[proba.kthvalue(rank + 1, dim=0).indices]


@dataclass(frozen=True, kw_only=True)
class ForwardCorrection(Method):
    """Patrini et al., 2017: estimate the transition matrix plainly, then train through it.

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
        return losses.forward_corrected_loss(logits, batch.labels, trainer.memory["transition"])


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
        rows = losses.small_loss_rows(
            losses.cross_entropy(other, labels), keep=1 - self.noise_rate * grown
        )
        return losses.cross_entropy(own[rows], labels[rows])


@dataclass(frozen=True, kw_only=True)
class Decoupling(Twins):
    """Malach and Shalev-Shwartz, 2017: after a warm-up, learn only where two networks disagree."""

    warm_up: int = 3

    def __post_init__(self) -> None:
        require_range(0, warm_up=self.warm_up)

    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        if passes_done < self.warm_up:
            return losses.cross_entropy(own, labels)
        return losses.decoupling_loss(own, labels, other)
