"""What a checkpoint must share with a run that resumes it."""

import hashlib
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import torch
from torch import Tensor, nn

from redistill.deep.trainer import Trainer


def describe_run(trainer: Trainer, method: object, monitors: Iterable[str]) -> dict[str, Any]:
    """Describe a run that has not yet taken a step, by names fit for a message."""
    batches, learners = trainer.batches, trainer.learners.values()
    # Reading all of a data set that is not in memory would cost a pass, so only its size counts.
    data = _digest(batches.dataset[:]) if batches.in_memory else batches.rows
    return {
        "method": _describe(method),
        "schedule": _describe(trainer.schedule),
        "seed": trainer.seed,
        "data set": data,
        "augmentation": _describe(batches.augment),
        "set of monitors": sorted(monitors),
        "network": [
            {name: list(weight.shape) for name, weight in learner.network.named_parameters()}
            for learner in learners
        ],
        "optimiser": [
            [type(each.optimizer).__name__, repr(each.optimizer.state_dict()["param_groups"])]
            for each in learners
        ],
    }


def _describe(value: Any) -> Any:
    if is_dataclass(value):
        options = {field.name: _describe(getattr(value, field.name)) for field in fields(value)}
        return [type(value).__name__, options]
    if isinstance(value, nn.Module):
        return _digest(value.parameters())
    if isinstance(value, list | tuple):
        return [_describe(part) for part in value]
    if callable(value):
        return "a function"
    return float(value) if hasattr(value, "__float__") else repr(value)


def _digest(tensors: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()
