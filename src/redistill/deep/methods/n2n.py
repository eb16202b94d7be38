"""Network-to-network regularisation (Ghosh and Motani, 2021)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Literal, Self

import torch
from torch import Tensor, nn

from redistill.deep.batches import Batch
from redistill.deep.learner import MakeNetwork, infer_all, sgd
from redistill.deep.losses import logit_distance
from redistill.deep.methods.base import ADDED, CrossEntropy, Method
from redistill.deep.networks import small_networks
from redistill.deep.schedule import require_range
from redistill.deep.trainer import KEPT, Trainer
from redistill.errors import InputError

_FEWEST_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class N2N(Method):
    """Hold the kept network close to a chain of smaller ones, which never see a label.

    In each round the kept network minimises its loss + λ₀·D(kept, first small). Each small
    network then minimises D to the one before it + λ₁·D to the one after it. D is the mean squared
    difference of logits.

    Attributes:
        lambda0: The final pull towards the first small network, or `auto` to set it and
            `small_passes` from the numbers of rows and classes.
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
        base: The method whose loss is regularised. By default, cross-entropy.
        small_rates_fall: Whether the small networks' learning rates fall with the schedule.
    """

    cure: ClassVar[str] = (
        "Lower lambda0 or raise it in later steps, give the small networks more passes, "
        "or lower the learning rate."
    )

    lambda0: float | Literal["auto"] = 3.0
    lambda1: float = 0.1
    steps: Mapping[int, float] = field(default_factory=lambda: {1: 0.2, 2: 0.5, 3: 1.0})
    levels: int = 2
    small: Sequence[MakeNetwork] | None = None
    small_passes: int | None = None
    small_learning_rate: float = 0.02
    cache: bool | None = None
    base: Method | None = field(default=None, metadata={ADDED: True})
    small_rates_fall: bool = field(default=True, metadata={ADDED: True})

    def __post_init__(self) -> None:
        if not isinstance(self.lambda0, str):
            require_range(0, lambda0=self.lambda0)
        elif self.lambda0 != "auto":
            raise InputError(f"lambda0 is {self.lambda0!r}. Set it to a number, or to 'auto'.")
        if not isinstance(self.base, Method | None) or isinstance(self.base, N2N):
            raise InputError("base must be another method, such as SymmetricCrossEntropy().")
        require_range(0, lambda1=self.lambda1, small_learning_rate=self.small_learning_rate)
        require_range(0, steps=min(self.steps.values(), default=0))
        if self.small_passes is not None:
            require_range(1, small_passes=self.small_passes)
        if self.small is None:
            require_range(1, 2, levels=self.levels)
        elif not isinstance(self.small, Sequence) or not self.small:
            raise InputError("small must be a list of one or more functions that build networks.")

    def suited(self, *, rows: int, classes: int, steps: int) -> Self:
        base = self.base and self.base.suited(rows=rows, classes=classes, steps=steps)
        if self.lambda0 != "auto":
            return replace(self, base=base)
        return replace(self, lambda0=3 * min(classes / 10, 1), base=base)

    def pull(self, round_number: int) -> float:
        """Return λ₀ in one round, counted from 1."""
        if isinstance(self.lambda0, str):
            raise InputError("lambda0 is 'auto', and depends on the data. Call suited() first.")
        begun = [first for first in self.steps if first <= round_number]
        return self.lambda0 * self.steps[max(begun)] if begun else 0.0

    def start(self, trainer: Trainer) -> None:
        if self.cache and trainer.batches.augment:
            raise InputError("Cached logits do not follow augmented inputs. Set cache=False.")
        makers = self.small or [partial(_supplied, trainer, level) for level in range(self.levels)]
        for level, make in enumerate(makers, start=1):
            trainer.add(_name(level), make, sgd(self.small_learning_rate / 2 ** (level - 1)))
        (self.base or CrossEntropy()).start(trainer)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        loss = (self.base or CrossEntropy()).loss(trainer, logits, batch)
        if (pull := self.pull(trainer.round)) == 0:
            return loss
        small = self._logits(trainer, 1, batch) if trainer.round > 1 else torch.zeros_like(logits)
        return loss + pull * logit_distance(logits, small).mean()  # A base may leave rows out.

    def train_round(self, trainer: Trainer) -> None:
        super().train_round(trainer)
        if self.lambda0 == 0 or trainer.round == trainer.schedule.rounds:
            return  # Nothing would consult the small networks again.
        passes = self.small_passes or math.ceil(_FEWEST_STEPS / trainer.batches.steps)
        rate = None if self.small_rates_fall else 1.0
        for level in range(1, self._depth + 1):
            name, loss = _name(level), partial(self._small_loss, trainer, level)
            for number in range(passes):
                trainer.run_pass(name, loss, number, rate=rate)
            if self._cached(trainer):
                trainer.memory[name] = infer_all(trainer.learners[name].network, trainer.batches)[0]

    @property
    def _depth(self) -> int:
        return len(self.small) if self.small else self.levels

    def _small_loss(self, trainer: Trainer, level: int, logits: Tensor, batch: Batch) -> Tensor:
        loss = logit_distance(logits, self._logits(trainer, level - 1, batch))
        if trainer.round == 1 or level == self._depth or self.lambda1 == 0:
            return loss
        return loss + self.lambda1 * logit_distance(logits, self._logits(trainer, level + 1, batch))

    def _cached(self, trainer: Trainer) -> bool:
        return trainer.batches.constant if self.cache is None else self.cache

    def _logits(self, trainer: Trainer, level: int, batch: Batch) -> Tensor:
        if self._cached(trainer):
            return trainer.memory[_name(level) if level else "logits"][batch.rows]
        return trainer.learners[_name(level)].consult(batch.inputs)


def _name(level: int) -> str:
    return f"small network {level}" if level else KEPT


def _supplied(trainer: Trainer, level: int) -> nn.Module:
    inputs = trainer.batches.sample().inputs
    flat_floats = isinstance(inputs, Tensor) and inputs.ndim == 2 and inputs.is_floating_point()
    if not (flat_floats or (isinstance(inputs, Tensor) and inputs.ndim == 4)):
        raise InputError(
            "Small networks are supplied for pictures and flat vectors of floats only. "
            "Pass functions that build your own, as N2N(small=[...])."
        )
    return small_networks(trainer.classes, shape=inputs.shape[1:])[level]
