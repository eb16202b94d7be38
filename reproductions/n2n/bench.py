"""One labelled training set and schedule, on which methods are trained and scored."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import TensorDataset

from redistill import deep
from redistill.arrays import Ints
from redistill.noise import flip_pairs, flip_random
from redistill.train.plan import share_of_rate
from reproductions.n2n.data import Pictures

NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "mnist": deep.networks.convnet,
    "cifar10": deep.networks.resnet44,
    "cifar100": deep.networks.resnet50,
}


@dataclass(frozen=True, eq=False)
class Bench:
    """Every run is checkpointed under `results`, so asking for it again costs nothing.

    Attributes:
        noise: `clean`, `human`, or `pair` or `symmetric` followed by a percentage.
        as_the_command: Whether the learning rate follows the batch, as in `redistill train`.
    """

    name: str
    pictures: Pictures
    noise: str
    rows: int
    test_rows: int | None
    schedule: deep.Schedule
    augment: bool
    seed: int
    device: str | None
    results: Path
    bfloat16: bool | None = None
    as_the_command: bool = False

    @property
    def family(self) -> str:
        """The data set whose published networks and values apply."""
        return "cifar10" if self.name == "cifar10n" else self.name

    @cached_property
    def dataset(self) -> TensorDataset:
        """The training rows, with their noisy labels."""
        return tensors(self.pictures.train[: self.rows], self._labels()[: self.rows])

    @property
    def folder(self) -> Path:
        """A folder named for everything that the runs in it share."""
        plan = self.schedule
        parts = [self.name, self.noise, f"rows{self.rows}", f"{plan.rounds}x{plan.passes}"]
        parts += [f"drop{drop}" for drop in plan.drops or ()]
        parts += [f"batch{plan.batch_size}", f"seed{self.seed}"]
        parts += ["augmented"] * self.augment + [f"test{self.test_rows}"] * bool(self.test_rows)
        return self.results / "-".join(parts + ["bfloat16"] * bool(self.bfloat16))

    def run(self, key: str, method: deep.Method) -> deep.Training:
        """Train one method, or resume it. The test set is only scored."""
        scored = np.random.default_rng(0).permutation(len(self.pictures.test))[: self.test_rows]
        test = tensors(self.pictures.test[scored], self.pictures.test_labels[scored])
        share = share_of_rate(method, self.schedule.batch_size) if self.as_the_command else 1
        training = deep.train(
            NETWORKS[self.family],
            self.dataset,
            method=method,
            optimizer=deep.sgd(0.05 * share),
            schedule=self.schedule,
            augment=deep.shift_and_mirror if self.augment else None,
            monitor={"test": test},
            checkpoint=self.folder / key,
            device=self.device,
            bfloat16=self.bfloat16,
            seed=self.seed,
            progress=partial(_show, f"{self.folder.name}/{key}"),
        )
        history = json.dumps([asdict(record) for record in training.history], indent=1)
        (self.folder / key / "history.json").write_text(history, encoding="utf-8")
        return training

    def _labels(self) -> Ints:
        if self.noise == "clean":
            return self.pictures.labels
        if self.noise == "human":
            if self.pictures.human_labels is None:
                raise SystemExit("Only cifar10n has human labels. Add --set cifar10n.")
            return self.pictures.human_labels
        flip = flip_pairs if self.noise.startswith("pair") else flip_random
        return flip(self.pictures.labels, int(self.noise[-2:]) / 100, random_state=self.seed)


def tensors(pictures: Ints, labels: Ints) -> TensorDataset:
    """Wrap arrays as a data set."""
    return TensorDataset(torch.as_tensor(pictures), torch.as_tensor(labels).long())


def _show(run: str, stage: str, done: int, total: int) -> None:
    if 20 * done // total > 20 * (done - 1) // total:
        print(f"{run}: {stage.lower()}, {done / total:.0%}", file=sys.stderr, flush=True)
