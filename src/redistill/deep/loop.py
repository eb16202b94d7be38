"""The one training loop that every method runs through."""

from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from redistill.deep import checkpoint as checkpoints
from redistill.deep.batches import Batches
from redistill.deep.history import Round, Training, check_collapse
from redistill.deep.learner import MakeNetwork, MakeOptimizer, choose_device, infer_all, sgd
from redistill.deep.methods.base import CrossEntropy, Method
from redistill.deep.methods.n2n import N2N
from redistill.deep.schedule import Schedule
from redistill.deep.trainer import HELD_OUT, KEPT, Trainer
from redistill.errors import InputError
from redistill.progress import Progress, silent


def train(
    make_network: MakeNetwork,
    dataset: Dataset[Any],
    *,
    method: Method | None = None,
    optimizer: MakeOptimizer | None = None,
    schedule: Schedule | None = None,
    augment: Callable[[Any], Any] | None = None,
    monitor: Mapping[str, Dataset[Any]] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    device: str | torch.device | None = None,
    bfloat16: bool | None = None,
    workers: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
) -> Training:
    """Train a network on labels that are partly wrong.

    Args:
        make_network: Builds a new network that maps a batch of inputs to (rows, classes) logits.
        dataset: Items of (input, label), with labels numbered from 0.
        method: `N2N()` by default.
        optimizer: Builds an optimiser from parameters; `sgd()` by default.
        schedule: Rounds, batch size and the fall of the learning rate; the paper's by default.
        augment: Changes each batch of training inputs, on the device.
        monitor: Named data sets that are scored after each round and never trained on.
        checkpoint: A folder that is written after each round, and resumed from if it was before.
        device: `cpu` or `cuda`; by default CUDA where there is one.
        bfloat16: Whether networks run in mixed precision; by default on a GPU that has it. It is
            quicker on a CPU with bfloat16 instructions too, and far slower on one without.
        workers: Processes that read a data set that is not a `TensorDataset`.
        seed: Fixes the weights, the order of rows and all else that PyTorch draws.
        progress: Told of each step of the kept network.

    Raises:
        TrainingError: If training diverges or collapses.
    """
    if isinstance(make_network, nn.Module):
        raise InputError("Pass a function that builds the network, such as its class, not one.")
    schedule = schedule or Schedule()
    size, where = schedule.batch_size, choose_device(device)
    read = partial(Batches, size=size, device=where, workers=workers, bfloat16=bfloat16)
    everyone = read(dataset, augment=augment)
    monitors = {name: read(rows) for name, rows in (monitor or {}).items()}

    def run(method: Method, batches: Batches, folder: Path | None, stage: str) -> Training:
        def apart(method: Method | None, name: str, stage: str, rows: Tensor | None) -> Training:
            some = batches if rows is None else batches.subset(rows)
            return run(method or CrossEntropy(), some, folder and folder / name, stage)

        trainer = Trainer(
            make_network=make_network,
            optimizer=optimizer or sgd(),
            batches=batches,
            schedule=schedule,
            seed=seed,
            progress=progress or silent,
            stage=stage,
            cure=method.cure,
            train_apart=apart,
        )
        return _run_rounds(trainer, method, monitors if batches is everyone else {}, folder)

    folder = None if checkpoint is None else Path(checkpoint)
    return run(method or N2N(), everyone, folder, "Training")


def _run_rounds(
    trainer: Trainer, method: Method, monitors: Mapping[str, Batches], folder: Path | None
) -> Training:
    method = method.suited(classes=trainer.classes, steps=trainer.batches.steps)
    with trainer.stream("start"):
        method.start(trainer)
    settings = checkpoints.describe_run(trainer, method, monitors) if folder else {}
    history = checkpoints.resume(folder, trainer, settings) if folder else []
    for number in range(len(history) + 1, trainer.schedule.rounds + 1):
        trainer.round = number
        with trainer.stream("round"):
            method.train_round(trainer)
            history.append(_record(trainer, monitors))
        check_collapse(history, cure=method.cure)
        if folder:
            checkpoints.save(folder, trainer, history, settings)
    summed, held_out = trainer.memory["probabilities"].cpu(), trainer.memory.get(HELD_OUT)
    network = trainer.learners[KEPT].network.eval()
    averaged = summed / summed.sum(dim=1, keepdim=True)
    return Training(network, history, averaged, None if held_out is None else held_out.cpu())


def _record(trainer: Trainer, monitors: Mapping[str, Batches]) -> Round:
    predicted, labels = trainer.memory["logits"].argmax(dim=1), trainer.memory["labels"]
    shares = [each.bincount(minlength=trainer.classes) / len(each) for each in (predicted, labels)]
    network = trainer.learners[KEPT].network
    return Round(
        number=trainer.round,
        loss=trainer.memory["loss"].item(),
        agreement=(predicted == labels).sum().item() / len(labels),
        chance=(shares[0] @ shares[1]).item(),
        scores={name: _accuracy(network, batches) for name, batches in monitors.items()},
    )


def _accuracy(network: nn.Module, batches: Batches) -> float:
    logits, labels = infer_all(network, batches)
    return (logits.argmax(dim=1) == labels).sum().item() / len(labels)
