"""A run's state after its latest round, as one safetensors file with JSON in its header."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from redistill.deep.history import Round
from redistill.deep.methods.base import ADDED
from redistill.deep.trainer import KEPT, Trainer
from redistill.errors import InputError
from redistill.storage.atomic import replacing

FORMAT = 1
FILE_NAME = "checkpoint.safetensors"


def load_weights(network: nn.Module, checkpoint: str | PathLike[str]) -> nn.Module:
    """Fill your own module with the kept network's weights, and return it in evaluation mode."""
    path = Path(checkpoint) / FILE_NAME
    weights, own = _read(path)["learners"][KEPT]["weights"], network.state_dict()
    # Checked first, since PyTorch would overwrite the weights that do fit before it complains.
    for name in [*own, *weights]:
        if name not in own or name not in weights or _shape(own[name]) != _shape(weights[name]):
            raise InputError(
                f"{path} does not fit this network: they differ at {name!r}. "
                "Build the network as it was built for training."
            )
    network.load_state_dict(weights)
    return network.eval()


def save(folder: Path, trainer: Trainer, history: list[Round], settings: dict[str, Any]) -> None:
    """Replace the checkpoint in one step, so that an interruption leaves the last one whole."""
    learners = {
        name: {
            "weights": learner.network.state_dict(),
            "optimizer": learner.optimizer.state_dict(),
        }
        for name, learner in trainer.learners.items()
    }
    state = {"settings": settings, "history": [asdict(record) for record in history]}
    tensors: dict[str, Tensor] = {}
    tree = _flatten({**state, "learners": learners, "memory": trainer.memory}, tensors)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / FILE_NAME) as partial:
        save_file(tensors, partial, metadata={"format": str(FORMAT), "state": json.dumps(tree)})


def resume(folder: Path, trainer: Trainer, settings: dict[str, Any]) -> list[Round]:
    """Restore the folder's checkpoint, if it has one, and return the rounds that it holds."""
    path = folder / FILE_NAME
    if not path.exists():
        return []
    state = _read(path)
    changed = [name for name, value in settings.items() if state["settings"].get(name) != value]
    if changed:
        raise InputError(
            f"{path} is from a run with a different {' and '.join(changed)}. "
            "Use the same settings to resume it, or another folder to start again."
        )
    for name, learner in trainer.learners.items():
        stored = state["learners"][name]
        learner.network.load_state_dict(stored["weights"])
        learner.optimizer.load_state_dict(stored["optimizer"])
    device = trainer.batches.device
    trainer.memory.update({name: value.to(device) for name, value in state["memory"].items()})
    return [Round(**record) for record in state["history"]]


def _read(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, framework="pt") as file:
            header, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot read the checkpoint {path}: {error}. "
            "Name the folder that training wrote, or delete the file to start again."
        ) from error
    if header.get("format") != str(FORMAT):
        raise InputError(f"{path} is not a checkpoint of format {FORMAT}. Upgrade redistill.")
    return _unflatten(json.loads(header["state"]), tensors)


def _shape(value: Any) -> Any:
    return getattr(value, "shape", None)


def _flatten(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Move a nest's tensors into `tensors`, and tag the containers that JSON would change."""
    if isinstance(value, Tensor):
        # A copy, because safetensors refuses tied weights and strided views.
        tensors[name := str(len(tensors))] = value.detach().cpu().contiguous().clone()
        return {"tensor": name}
    if isinstance(value, dict):
        return {"dict": [[key, _flatten(part, tensors)] for key, part in value.items()]}
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return {kind: [_flatten(part, tensors) for part in value]}
    return value


def _unflatten(tree: Any, tensors: dict[str, Tensor]) -> Any:
    match tree:
        case {"tensor": name}:
            return tensors[name]
        case {"dict": items}:
            return {key: _unflatten(part, tensors) for key, part in items}
        case {"list": parts}:
            return [_unflatten(part, tensors) for part in parts]
        case {"tuple": parts}:
            return tuple(_unflatten(part, tensors) for part in parts)
    return tree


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
        options = {
            field.name: _describe(getattr(value, field.name))
            for field in fields(value)
            if field.compare
            and not (field.metadata.get(ADDED) and getattr(value, field.name) is field.default)
        }
        return [type(value).__name__, options]
    if isinstance(value, Tensor) and value.ndim:
        return _digest([value])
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
