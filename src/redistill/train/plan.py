"""From the command's flags to calls of `redistill.deep`."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import nn
from torch.utils.data import TensorDataset

from redistill import deep
from redistill.deep.batches import steps_of
from redistill.progress import Progress
from redistill.runs.network import Design
from redistill.train.options import METHODS, TrainOptions

TEST = "test set"
_STEPS_IN_A_PASS = 60  # So that a small folder is not left with a handful of steps.
_PAPERS_BATCH = 128


def build_method(options: TrainOptions) -> deep.Method:
    """Return the method that the flags name, with the first candidate if λ₀ has several."""
    parameters = dict(options.parameters)
    if options.method == "n2n":
        parameters["lambda0"] = parameters.get("lambda0", ["auto"])[0]

    def build(name: str, **more: Any) -> deep.Method:
        own = {key: parameters[key] for key in METHODS[name].options if key in parameters}
        return getattr(deep, METHODS[name].class_name)(**own, **more)

    return (
        build(options.method, base=build(options.loss)) if options.loss else build(options.method)
    )


def usual_batch_size(rows: int) -> int:
    return min(_PAPERS_BATCH, max(16, rows // _STEPS_IN_A_PASS))


def share_of_rate(method: deep.Method, batch_size: int) -> float:
    """The gradient of N2N's squared pull is unbounded, so small batches at full rate diverge."""
    return batch_size / _PAPERS_BATCH if isinstance(method, deep.N2N) else 1.0


def taught_by(method: deep.Method, teacher: nn.Module | None) -> deep.Method:
    """Give `teacher` to a method that needs a plain network."""
    if isinstance(method, deep.N2N) and method.base is not None:
        return replace(method, base=taught_by(method.base, teacher))
    needs_one = isinstance(method, deep.SelfDistillation | deep.ForwardCorrection)
    return replace(method, teacher=teacher) if needs_one else method  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class Plan:
    """What the runs of one command share. `identity` stands for the pictures and their labels."""

    design: Design
    training: TensorDataset
    test: TensorDataset | None
    options: TrainOptions
    identity: str
    checkpoints: Path | None
    progress: Progress

    @property
    def schedule(self) -> deep.Schedule:
        """The schedule asked for, with batches small enough for the number of rows."""
        options = self.options
        size = options.batch_size or usual_batch_size(len(self.training))
        return deep.Schedule(rounds=options.rounds, passes=options.passes, batch_size=size)

    def suited(self, method: deep.Method) -> deep.Method:
        """Settle the options that follow from the data, so that the report can give them."""
        steps = steps_of(len(self.training), self.schedule.batch_size)
        return method.suited(classes=len(self.design.classes), steps=steps)

    def choose(self, method: deep.N2N, candidates: tuple[float, ...]) -> deep.Choice:
        """Choose λ₀ on held-out given labels."""
        shared = self._shared("Choosing lambda0", method)
        return deep.choose_lambda0(
            self.design.build, self.training, candidates, method=method, **shared
        )

    def train(self, method: deep.Method, stage: str, teacher: nn.Module | None) -> deep.Training:
        """Train one network. A method that needs a plain one takes `teacher`, if there is one."""
        method = taught_by(method, teacher)
        monitor = {} if self.test is None else {TEST: self.test}
        shared = self._shared(stage, method)
        return deep.train(
            self.design.build, self.training, method=method, monitor=monitor, **shared
        )

    def _shared(self, stage: str, method: deep.Method) -> dict[str, Any]:
        rate = self.options.learning_rate
        if self.options.batch_size is None:
            rate *= share_of_rate(method, self.schedule.batch_size)
        # Other flags or pictures get another folder, so they start afresh and are not refused.
        parts: list[Any] = [stage, self.identity, self.options]
        if isinstance(method, deep.Posterior):
            parts.append(method.checked)
        if isinstance(method, deep.N2N) and (
            method.base or "lambda0" not in self.options.parameters
        ):
            parts.append((self.options.loss, method.lambda0, method.small_passes))
        if self.options.bfloat16 is not None:
            parts.append(self.options.bfloat16)
        key = hashlib.sha256(repr(tuple(parts)).encode()).hexdigest()
        return {
            "optimizer": deep.sgd(rate),
            "schedule": self.schedule,
            "augment": deep.shift_and_mirror if self.options.augment else None,
            "checkpoint": self.checkpoints and self.checkpoints / key[:16],
            "device": self.options.device,
            "bfloat16": self.options.bfloat16,
            "seed": self.options.seed,
            "progress": lambda part, *counts: self.progress(
                stage if part == "Training" else part, *counts
            ),
        }
