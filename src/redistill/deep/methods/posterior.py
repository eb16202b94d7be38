"""Self-distillation with a ξ for each row, from a teacher that never saw the row's label."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from redistill.arrays import Ints
from redistill.deep.batches import Batch, Batches
from redistill.deep.learner import infer_all
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
from redistill.deep.trainer import HELD_OUT, KEPT, Trainer
from redistill.errors import InputError
from redistill.evidence.kinds import OF_PICTURES
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.folds.assignment import assign_folds
from redistill.folds.duplicates import identical_rows
from redistill.search.given import judge_held_out
from redistill.search.labels import EncodedLabels

# Each generation of teachers learns the posterior of the one before, which pays on few rows.
FEWEST_GENERATIONS, MOST_GENERATIONS = 2, 4
SETTLED = 0.1  # The largest share of rows whose likeliest class a last generation may change.
_MIXES = (0.0, 0.1, 0.2, 0.35, 0.5, 1.0)  # The shares that a round may take of the running mean.


@dataclass(frozen=True, kw_only=True)
class Posterior(Method):
    """Learn each row's chances of being of each class, given its label and a held-out teacher.

    The teacher's probabilities are calibrated, and the transition matrix is estimated from them, as
    `Classifier` does. Bayes' rule then weighs the teacher against the label, row by row.

    Attributes:
        folds: Two to four teachers in turn are trained without each, on the same schedule.
        checked: The true class of any rows that a person has checked, by position.
        held_out: (rows, classes) probabilities from models that did not see the row, such as an
            earlier run's `held_out`. With these, no teacher is trained.
    """

    folds: int = 2
    checked: Mapping[int, int] = field(default_factory=dict)
    held_out: Tensor | None = None

    def __post_init__(self) -> None:
        require_range(2, folds=self.folds)

    def start(self, trainer: Trainer) -> None:
        labels, shape = trainer.all_labels(), (trainer.batches.rows, trainer.classes)
        for row, label in self.checked.items():
            if not (0 <= row < shape[0] and 0 <= label < shape[1]):
                raise InputError(
                    f"checked gives row {row} the class {label}. Number the rows from 0 to "
                    f"{shape[0] - 1}, and the classes from 0 to {shape[1] - 1}."
                )
        held_out, targets = self.held_out, None
        if held_out is None:
            held_out, targets = self._cross_fit(trainer, labels)
        if held_out.shape != shape:
            raise InputError(f"held_out has the shape {tuple(held_out.shape)}. Give it as {shape}.")
        if targets is None or self.checked:
            targets = _posterior(held_out, labels, self.checked)
        trainer.memory[HELD_OUT], trainer.memory["targets"] = held_out.to(labels.device), targets

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return F.cross_entropy(logits, trainer.memory["targets"][batch.rows], reduction="none")

    def _cross_fit(self, trainer: Trainer, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last teachers' held-out probabilities, and their posterior.

        Neither has seen a check, so checks can still measure what the teachers say.
        """
        folds = _folds(trainer.batches, labels, self.folds, trainer.seed)
        targets = F.one_hot(labels, trainer.classes).float()
        held_out, count = torch.empty_like(targets), int(folds.max()) + 1
        for generation in range(1, MOST_GENERATIONS + 1):
            planned = max(generation, FEWEST_GENERATIONS) * count
            for fold in range(count):
                own, held = (torch.where((folds == fold) == is_held)[0] for is_held in (0, 1))
                method = _Teacher(
                    targets=targets[own], held=trainer.batches.subset(held), aims=targets[held]
                )
                number = (generation - 1) * count + fold + 1
                stage = f"Training teacher {number} of {planned}"
                taught = trainer.train_apart(method, f"teacher-{number}", stage, own).held_out
                assert taught is not None
                held_out[held] = taught.to(labels.device)
            learnt, targets = targets, _posterior(held_out, labels, {})
            moved = (learnt.argmax(dim=1) != targets.argmax(dim=1)).float().mean()
            if generation >= FEWEST_GENERATIONS and moved <= SETTLED:
                break
        return held_out, targets


@dataclass(frozen=True, kw_only=True)
class _Teacher(Method):
    """Keeps a running mean of its predictions for the `held` rows.

    Each round gets the share that brings the mean nearest their `aims`. So neither the untrained
    start counts, nor the rounds in which labels have been memorised.
    """

    targets: Tensor = field(compare=False)
    held: Batches = field(compare=False)
    aims: Tensor = field(compare=False)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return F.cross_entropy(logits, self.targets[batch.rows], reduction="none")

    def train_round(self, trainer: Trainer) -> None:
        super().train_round(trainer)
        latest = infer_all(trainer.learners[KEPT].network, self.held)[0].softmax(dim=1)
        means = [trainer.memory.get(HELD_OUT, latest).lerp(latest, share) for share in _MIXES]
        fits = torch.stack([(self.aims * mean.clamp_min(1e-6).log()).sum() for mean in means])
        trainer.memory[HELD_OUT] = means[int(fits.argmax())]


def _folds(batches: Batches, labels: Tensor, count: int, seed: int) -> Tensor:
    """Where the inputs are at hand, copies of one stay together: each would confirm the other."""
    groups: Ints = np.arange(batches.rows)
    if batches.in_memory:
        inputs = batches.dataset[:][0].detach().cpu().reshape(batches.rows, -1)
        groups = identical_rows((inputs.float() if inputs.is_floating_point() else inputs).numpy())
    if groups.max() < 3:
        raise InputError("The posterior needs four or more distinct rows to hold out. Add rows.")
    folds = assign_folds(groups, count, np.random.default_rng(seed), labels=labels.cpu().numpy())
    return torch.as_tensor(folds, device=labels.device)


def _posterior(held_out: Tensor, labels: Tensor, checked: Mapping[int, int]) -> Tensor:
    proba, trusted = held_out.detach().cpu().numpy().T, np.full(len(labels), BLANK)
    trusted[list(checked)] = list(checked.values())
    given = SingleLabels(labels.cpu().numpy(), len(proba))
    known = EncodedLabels(np.arange(len(proba)), given, trusted)
    posterior = judge_held_out(proba, known, OF_PICTURES)[0]
    return torch.as_tensor(np.ascontiguousarray(posterior.proba.T), device=labels.device)
