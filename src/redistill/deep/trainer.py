"""The state of a run, and the passes over the data that methods are made of."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from redistill.deep.batches import Batch, Batches
from redistill.deep.history import Training, TrainingError
from redistill.deep.learner import Learner, MakeNetwork, MakeOptimizer, infer, infer_all, seeded
from redistill.deep.schedule import Schedule
from redistill.errors import InputError
from redistill.progress import Progress

KEPT, HELD_OUT = "network", "held out"

Loss: TypeAlias = Callable[[Tensor, Batch], Tensor]
# Trains a new network by a `Method`, or by None plainly. The other arguments are its checkpoint's
# name, its stage, and its rows if they are not all.
TrainApart: TypeAlias = Callable[[Any, str, str, Tensor | None], Training]


@dataclass(eq=False)
class Trainer:
    """What a method works with. Its `learners` and `memory` are all that a checkpoint holds."""

    make_network: MakeNetwork
    optimizer: MakeOptimizer
    batches: Batches
    schedule: Schedule
    seed: int
    progress: Progress
    stage: str
    cure: str
    train_apart: TrainApart
    learners: dict[str, Learner] = field(default_factory=dict)
    memory: dict[str, Tensor] = field(default_factory=dict)
    teacher: nn.Module = field(init=False)
    classes: int = 0
    round: int = 0
    passes_done: int = 0

    def __post_init__(self) -> None:
        self.add(KEPT, self.make_network, self.optimizer)
        self.memory["probabilities"] = self._zeros(self.classes)
        self.memory["labels"] = self._zeros().long()
        if self.batches.in_memory:
            labels = self.batches.dataset[:][1].to(self.batches.device).long()
            self._note_labels(torch.arange(len(labels), device=labels.device), labels)

    @property
    def rate(self) -> float:
        """The share of the full learning rate in this round."""
        return self.schedule.rate(self.round)

    def stream(self, *key: object) -> AbstractContextManager[None]:
        """Draw random numbers that depend only on the seed, the round and `key`."""
        return seeded(self.batches.device, self.seed, self.round, *key)

    def add(self, name: str, make_network: MakeNetwork, optimizer: MakeOptimizer) -> None:
        """Build one more network to train."""
        with self.stream(name):
            network = make_network()
            self.check_outputs(network, name)
        taken = {id(p) for other in self.learners.values() for p in other.network.parameters()}
        if any(id(p) in taken and p.requires_grad for p in network.parameters()):
            raise InputError(
                f"The {name} shares weights with another network. "
                "Pass a function that builds a new network each time it is called."
            )
        self.learners[name] = Learner(network, optimizer, self.batches)

    def check_outputs(self, network: nn.Module, name: str) -> None:
        """Refuse a network that does not give as many logits as the first one did."""
        if not isinstance(network, nn.Module):
            raise InputError(f"The {name} is a {type(network).__name__}. Give a torch.nn.Module.")
        device = self.batches.device
        inputs = self.batches.sample().inputs
        outputs = infer(network.to(device), inputs, device, self.batches.bfloat16).shape[1]
        self.classes = self.classes or outputs
        if outputs != self.classes or outputs < 2:
            raise InputError(
                f"The {name} gives {outputs} outputs, where {max(self.classes, 2)} are needed. "
                "Give every network one output for each class."
            )

    def all_labels(self) -> Tensor:
        """Read every row's label, which costs a pass if the data set is not in memory."""
        if not self.batches.in_memory:
            for batch in self.batches.in_order():
                self._note_labels(batch.rows, batch.labels)
        return self.memory["labels"]

    def set_teacher(self, network: nn.Module | None) -> None:
        """Take a finished network to learn from, or else train one plainly on this schedule."""
        if network is None:
            network = self.train_apart(None, "teacher", "Training the teacher", None).network
        self.teacher = network
        self.check_outputs(self.teacher, "teacher")
        if self.batches.constant:
            self.memory["teacher"] = infer_all(self.teacher, self.batches)[0]

    def teacher_logits(self, batch: Batch) -> Tensor:
        """Return the teacher's logits on a batch."""
        if self.batches.constant:
            return self.memory["teacher"][batch.rows]
        return infer(self.teacher, batch.inputs, self.batches.device, self.batches.bfloat16)

    def train_kept(self, loss: Loss) -> None:
        """Run a round's passes of the kept network, and note its predictions on the way."""
        total = self.schedule.rounds * self.schedule.passes * self.batches.steps
        done = (self.round - 1) * self.schedule.passes * self.batches.steps

        def noted(logits: Tensor, batch: Batch) -> Tensor:
            nonlocal done
            if not self.batches.in_memory:
                self._note_labels(batch.rows, batch.labels)
            self.progress(self.stage, done := done + 1, total)
            return loss(logits, batch)

        for number in range(self.schedule.passes):
            self.passes_done = (self.round - 1) * self.schedule.passes + number
            self.memory["logits"], self.memory["loss"] = self.run_pass(KEPT, noted, number)
            self.memory["probabilities"] += self.memory["logits"].softmax(dim=1)

    def run_pass(
        self, name: str, loss: Loss, number: int, *, rate: float | None = None
    ) -> tuple[Tensor, Tensor]:
        """Train one network for a pass, by default at the schedule's `rate`.

        Returns:
            Its logits on each row, and its mean loss.
        """
        learner, seen, losses = self.learners[name], self._zeros(self.classes), []
        with self.stream(name, number), torch.enable_grad():
            for batch in self.batches.shuffled():
                logits = learner(batch.inputs)
                value = loss(logits, batch).mean()
                learner.descend(value, rate=self.rate if rate is None else rate)
                seen[batch.rows] = logits.detach()
                losses.append(value.detach())
        mean = torch.stack(losses).mean()
        if not torch.isfinite(mean):  # Asked once a pass, since the answer waits for the GPU.
            raise TrainingError(
                f"Training diverged: the loss of the {name} became {mean.item()} in round "
                f"{self.round}. Check that no input is NaN or huge. {self.cure}"
            )
        return seen, mean

    def _zeros(self, *columns: int) -> Tensor:
        return torch.zeros(self.batches.rows, *columns, device=self.batches.device)

    def _note_labels(self, rows: Tensor, labels: Tensor) -> None:
        outside = (labels < 0) | (labels >= self.classes)
        if outside.any():
            raise InputError(
                f"Item {int(rows[outside][0])} of the data set has the label "
                f"{int(labels[outside][0])}, but the network has {self.classes} outputs. "
                f"Number the classes from 0 to {self.classes - 1}, or add outputs."
            )
        self.memory["labels"][rows] = labels
