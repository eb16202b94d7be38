"""Network-to-network regularisation (Ghosh and Motani, 2021)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from redistill.deep.batches import Batch
from redistill.deep.learner import MakeNetwork, infer_all, sgd
from redistill.deep.losses import cross_entropy, logit_distance, n2n_loss
from redistill.deep.methods.base import Method
from redistill.deep.networks import small_networks
from redistill.deep.schedule import require_range
from redistill.deep.trainer import KEPT, Trainer
from redistill.errors import InputError

_FEWEST_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class N2N(Method):
    """Hold the kept network close to a chain of smaller ones, which never see a label.

    In each round the kept network minimises cross-entropy + λ₀·D(kept, first small). Each small
    network then minimises D to the one before it + λ₁·D to the one after it. D is the mean squared
    difference of logits.

    Attributes:
        lambda0: The final pull towards the first small network.
        lambda1: The pull of each small network towards the next.
        steps: From which round each share of `lambda0` holds. In round 1 the small networks know
            nothing, so the pull is towards logits of zero. That keeps the logits small, and the
            small networks' errors with them. The authors have no such pull: theirs is `{2: 1}`.
        levels: How many of the supplied small networks to use: 1 or 2.
        small: Functions that build your own small networks, the largest first, as many as you like.
        small_passes: Passes of each small network in a round. By default one, or on few rows enough
            for 50 steps: a small network that lags behind drags the kept one back.
        small_learning_rate: That of the first small network. Each further one has half the last's.
        cache: Take a partner's logits once a round instead of running it on each batch. By default
            this is done where the inputs cannot change: a `TensorDataset` without augmentation.
    """

    cure: ClassVar[str] = (
        "Lower lambda0 or raise it in later steps, give the small networks more passes, "
        "or lower the learning rate."
    )

    lambda0: float = 3.0
    lambda1: float = 0.1
    steps: Mapping[int, float] = field(default_factory=lambda: {1: 0.2, 2: 0.5, 3: 1.0})
    levels: int = 2
    small: Sequence[MakeNetwork] | None = None
    small_passes: int | None = None
    small_learning_rate: float = 0.02
    cache: bool | None = None

    def __post_init__(self) -> None:
        require_range(0, lambda0=self.lambda0, lambda1=self.lambda1)
        require_range(0, small_learning_rate=self.small_learning_rate)
        require_range(0, steps=min(self.steps.values(), default=0))
        if self.small_passes is not None:
            require_range(1, small_passes=self.small_passes)
        if self.small is None:
            require_range(1, 2, levels=self.levels)
        elif not isinstance(self.small, Sequence) or not self.small:
            raise InputError("small must be a list of one or more functions that build networks.")

    def pull(self, round_number: int) -> float:
        """Return λ₀ in one round, counted from 1."""
        begun = [first for first in self.steps if first <= round_number]
        return self.lambda0 * self.steps[max(begun)] if begun else 0.0

    def start(self, trainer: Trainer) -> None:
        if self.cache and trainer.batches.augment:
            raise InputError("Cached logits do not follow augmented inputs. Set cache=False.")
        makers = self.small or [partial(_supplied, trainer, level) for level in range(self.levels)]
        for level, make in enumerate(makers):
            trainer.add(
                f"small network {level + 1}", make, sgd(self.small_learning_rate / 2**level)
            )

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        pull = self.pull(trainer.round)
        if pull == 0:
            return cross_entropy(logits, batch.labels)
        small = self._logits(trainer, 1, batch) if trainer.round > 1 else torch.zeros_like(logits)
        return n2n_loss(logits, batch.labels, small, lambda0=pull)

    def train_round(self, trainer: Trainer) -> None:
        super().train_round(trainer)
        if self.lambda0 == 0 or trainer.round == trainer.schedule.rounds:
            return  # Nothing would consult the small networks again.
        for level, (name, learner) in enumerate(trainer.learners.items()):
            if name == KEPT:
                continue
            for number in range(
                self.small_passes or math.ceil(_FEWEST_STEPS / trainer.batches.steps)
            ):
                trainer.run_pass(name, partial(self._small_loss, trainer, level), number)
            if self._cached(trainer):
                trainer.memory[name] = infer_all(learner.network, trainer.batches)[0]

    def _small_loss(self, trainer: Trainer, level: int, logits: Tensor, batch: Batch) -> Tensor:
        loss = logit_distance(logits, self._logits(trainer, level - 1, batch))
        if trainer.round == 1 or level + 1 == len(trainer.learners) or self.lambda1 == 0:
            return loss
        return loss + self.lambda1 * logit_distance(logits, self._logits(trainer, level + 1, batch))

    def _cached(self, trainer: Trainer) -> bool:
        return trainer.batches.constant if self.cache is None else self.cache

    def _logits(self, trainer: Trainer, level: int, batch: Batch) -> Tensor:
        name = list(trainer.learners)[level]
        if self._cached(trainer):
            return trainer.memory["logits" if name == KEPT else name][batch.rows]
        return trainer.learners[name].consult(batch.inputs)


def _supplied(trainer: Trainer, level: int) -> nn.Module:
    inputs = trainer.batches.sample().inputs
    flat_floats = isinstance(inputs, Tensor) and inputs.ndim == 2 and inputs.is_floating_point()
    if not (flat_floats or (isinstance(inputs, Tensor) and inputs.ndim == 4)):
        raise InputError(
            "Small networks are supplied for pictures and flat vectors of floats only. "
            "Pass functions that build your own, as N2N(small=[...])."
        )
    return small_networks(trainer.classes, shape=inputs.shape[1:])[level]
