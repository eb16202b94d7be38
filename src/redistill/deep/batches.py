"""Batches of a user's data set that know which rows they hold, and their augmentation."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset

from redistill.errors import InputError
from redistill.linear.devices import has_room

_GPU_BATCHES = 8  # Scored at once. With no gradient to keep, they take about the room of one.


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of a data set, on the training device."""

    rows: Tensor
    inputs: Any  # A tensor, or a list or dictionary of them.
    labels: Tensor


class Batches:
    """Reads (input, label) items by position. Tensors in memory are sliced a batch at a time."""

    def __init__(
        self,
        dataset: Dataset[Any],
        *,
        size: int,
        device: torch.device,
        workers: int = 0,
        augment: Callable[[Any], Any] | None = None,
        bfloat16: bool | None = None,
    ) -> None:
        self.dataset = _in_memory(dataset) or dataset
        self.size, self.device, self.workers, self.augment = size, device, workers, augment
        self.rows, self.bfloat16 = _count_items(self.dataset), bfloat16
        self.steps = steps_of(self.rows, size)
        self.in_memory = type(self.dataset) is TensorDataset
        # Each pass is then sure to see the same inputs, so that logits may be reused.
        self.constant = self.in_memory and augment is None
        tensors = self.dataset[:] if self.in_memory and device.type == "cuda" else ()
        self.on_gpu = bool(tensors) and has_room(str(device), sum(one.nbytes for one in tensors))
        if self.on_gpu:
            self.dataset = TensorDataset(*_move(tensors, device))

    def subset(self, rows: Tensor) -> "Batches":
        """Return some of the rows, read in the same way."""
        how: dict[str, Any] = {"size": self.size, "workers": self.workers, "augment": self.augment}
        some = Subset(self.dataset, rows.tolist())
        return Batches(some, device=self.device, bfloat16=self.bfloat16, **how)

    def shuffled(self) -> Iterator[Batch]:
        """Yield one augmented pass, in an order drawn from PyTorch's generator."""
        for batch in self._read(self._split(torch.randperm(self.rows), self.steps)):
            inputs = self.augment(batch.inputs) if self.augment else batch.inputs
            yield Batch(batch.rows, inputs, batch.labels)

    def in_order(self) -> Iterator[Batch]:
        """Yield one pass in the data set's order, without augmentation."""
        count = math.ceil(self.steps / _GPU_BATCHES) if self.on_gpu else self.steps
        return self._read(self._split(torch.arange(self.rows), count))

    def sample(self) -> Batch:
        """Return the first two rows, to try a network on."""
        return next(self._read([torch.arange(min(2, self.rows))]))

    def _split(self, rows: Tensor, count: int) -> Sequence[Tensor]:
        return (rows.to(self.device) if self.on_gpu else rows).tensor_split(count)

    def _read(self, groups: Sequence[Tensor]) -> Iterator[Batch]:
        items: Any = (self.dataset[rows] for rows in groups)
        if not self.in_memory:
            positions = [rows.tolist() for rows in groups]
            # Seeds the workers. Left to itself, the loader would draw from the training stream.
            seeds = torch.Generator().manual_seed(torch.initial_seed())
            items = DataLoader(
                self.dataset, batch_sampler=positions, num_workers=self.workers, generator=seeds
            )
        for rows, (inputs, labels) in zip(groups, items, strict=True):
            yield Batch(*(_move(part, self.device) for part in (rows, inputs, _numbers(labels))))


def steps_of(rows: int, size: int) -> int:
    """Count the batches of a pass. None has a single row, which batch norm refuses."""
    return max(1, min(math.ceil(rows / size), rows // 2))


def _in_memory(dataset: Dataset[Any]) -> TensorDataset | None:
    # Exact types only: a subclass may transform each item.
    if type(dataset) is Subset and (whole := _in_memory(dataset.dataset)) is not None:
        return TensorDataset(*whole[torch.as_tensor(dataset.indices, dtype=torch.long)])
    return dataset if type(dataset) is TensorDataset else None


def _count_items(dataset: Any) -> int:
    if not hasattr(dataset, "__len__") or not hasattr(dataset, "__getitem__"):
        raise InputError(
            f"A {type(dataset).__name__} cannot be read by position. "
            "Pass a Dataset with __len__ and __getitem__, not a DataLoader or a stream."
        )
    if len(dataset) == 0:
        raise InputError("The data set is empty. Pass one with rows in it.")
    if not isinstance(dataset[0], tuple | list) or len(dataset[0]) != 2:
        raise InputError("Each item of the data set must be a pair: (input, label).")
    return len(dataset)


def _numbers(labels: Any) -> Tensor:
    if not isinstance(labels, Tensor) or labels.is_floating_point() or labels.ndim != 1:
        raise InputError("Each label must be one whole number, from 0 to the classes less one.")
    return labels.long()


def _move(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device)
    if isinstance(value, Mapping):
        return {name: _move(part, device) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_move(part, device) for part in value]
    return value


def shift_and_mirror(pictures: Tensor) -> Tensor:
    """Move each picture by up to an eighth of its side, and mirror half of them left to right."""
    count, _, height, width = pictures.shape
    margin, device = min(height, width) // 8, pictures.device
    offsets = torch.randint(2 * margin + 1, (2, count, 1), device=device)
    down = offsets[0] + torch.arange(height, device=device)
    across = offsets[1] + torch.arange(width, device=device)
    across = torch.where(torch.rand(count, 1, device=device) < 0.5, across.flip(1), across)
    each = torch.arange(count, device=device)[:, None, None]
    padded = F.pad(pictures, [margin] * 4)
    return padded[each, :, down[:, :, None], across[:, None, :]].permute(0, 3, 1, 2)
