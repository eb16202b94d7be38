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
_USUAL_PULL = 0.3  # For each class up to ten. D is a mean, so each logit bears λ₀ / classes.
_PLAIN_DISPUTE = 0.3  # The share of labels from which `eases` leaves the pull whole.


@dataclass(frozen=True, kw_only=True)
class N2N(Method):
    """Hold the kept network close to a chain of smaller ones, which never see a label.

    In each round the kept network minimises its loss + λ₀·D(kept, first small). Each small
    network then minimises D to the one before it + λ₁·D to the one after it. D is the mean squared
    difference of logits.

    Attributes:
        lambda0: The final pull towards the first small network, or `auto` to set it from the
            classes, `small_passes` from the rows, and `eases`.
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
        eases: Whether the pull shrinks with the share of labels that the first small network
            disputes. It cannot memorise, so that share is at least the share of wrong ones.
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
    eases: bool = field(default=False, metadata={ADDED: True})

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

    def suited(self, *, classes: int, steps: int) -> Self:
        base = self.base and self.base.suited(classes=classes, steps=steps)
        if self.lambda0 != "auto":
            return replace(self, base=base)
        pull, passes = round(_USUAL_PULL * min(classes, 10), 6), self._passes(steps)
        return replace(self, lambda0=pull, small_passes=passes, eases=True, base=base)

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
        distance = logit_distance(logits, small).mean()  # Of all rows, though a base may drop some.
        return loss + pull * trainer.memory.get("share of the pull", 1.0) * distance

    def train_round(self, trainer: Trainer) -> None:
        super().train_round(trainer)
        if self.lambda0 == 0 or trainer.round == trainer.schedule.rounds:
            return  # Nothing would consult the small networks again.
        rate = None if self.small_rates_fall else 1.0
        for level in range(1, self._depth + 1):
            name, loss = _name(level), partial(self._small_loss, trainer, level)
            for number in range(self._passes(trainer.batches.steps)):
                seen = trainer.run_pass(name, loss, number, rate=rate)[0]
            if self.eases and level == 1:
                disputed = (seen.argmax(dim=1) != trainer.memory["labels"]).float().mean()
                trainer.memory["share of the pull"] = (disputed / _PLAIN_DISPUTE).clamp_max(1)
            if self._cached(trainer):
                trainer.memory[name] = infer_all(trainer.learners[name].network, trainer.batches)[0]

    def _passes(self, steps: int) -> int:
        return self.small_passes or math.ceil(_FEWEST_STEPS / steps)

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
