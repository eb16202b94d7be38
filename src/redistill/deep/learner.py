"""Running one network: its device, precision, random stream and optimiser."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from torch.optim import SGD, Optimizer

from redistill.deep.batches import Batches
from redistill.errors import InputError
from redistill.linear.devices import checked_device

MakeNetwork: TypeAlias = Callable[[], nn.Module]
MakeOptimizer: TypeAlias = Callable[[Iterable[nn.Parameter]], Optimizer]


def sgd(learning_rate: float = 0.05, *, weight_decay: float = 5e-4) -> MakeOptimizer:
    """Return the paper's optimiser, SGD with momentum 0.9, as `train` takes it."""
    return partial(SGD, lr=learning_rate, momentum=0.9, weight_decay=weight_decay)


def choose_device(name: str | torch.device | None) -> torch.device:
    """Return the named device, or else CUDA where there is one."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"Cannot train on the device {str(name)!r}. Choose cpu or cuda.")
    return torch.device(checked_device(name) or "cpu")


@contextmanager
def seeded(device: torch.device, *key: object) -> Iterator[None]:
    """Draw from a stream that depends on `key` alone, then restore PyTorch's generators.

    Initialisation, dropout and a user's transforms take no generator of their own. With a stream
    for each network and round, a resumed run needs no stored random state, and one network's draws
    do not depend on which others are trained beside it.
    """
    seed = zlib.crc32(repr(key).encode())
    on_cuda = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_cuda else []):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def mixed_precision(device: torch.device, bfloat16: bool | None) -> torch.autocast:
    """Run a forward pass in bfloat16, which needs no scaling of the loss, or leave it as it is."""
    if bfloat16 is None:
        bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.autocast(device.type, torch.bfloat16, enabled=bfloat16)


@torch.no_grad()
def infer(
    network: nn.Module, inputs: Any, device: torch.device, bfloat16: bool | None = None
) -> Tensor:
    """Return a network's logits in evaluation mode, and leave its mode as it was."""
    modes = {module: module.training for module in network.modules()}
    try:
        with mixed_precision(device, bfloat16):
            logits = network.eval()(inputs)
    finally:
        for module, mode in modes.items():
            module.training = mode
    if not isinstance(logits, Tensor) or logits.ndim != 2:
        raise InputError("A network must return one tensor of logits, of shape (rows, classes).")
    return logits.float()


def infer_all(network: nn.Module, batches: Batches) -> tuple[Tensor, Tensor]:
    """Return the logits and the labels of a whole data set, in its order."""
    how = batches.device, batches.bfloat16
    parts = [(infer(network, b.inputs, *how), b.labels) for b in batches.in_order()]
    return torch.cat([logits for logits, _ in parts]), torch.cat([labels for _, labels in parts])


class Learner:
    """A network in training. Its logits are always float32, whatever precision made them."""

    def __init__(self, network: nn.Module, optimizer: MakeOptimizer, batches: Batches) -> None:
        self.network = network.to(batches.device).train()
        self._precision = partial(mixed_precision, batches.device, batches.bfloat16)
        self.optimizer = optimizer(self.network.parameters())
        self.full_rates = [group["lr"] for group in self.optimizer.param_groups]

    def __call__(self, inputs: Any) -> Tensor:
        with self._precision():
            return self.network(inputs).float()

    @torch.no_grad()
    def consult(self, inputs: Any) -> Tensor:
        """Return logits in training mode, as N2N's authors do, without moving batch-norm means."""
        buffers = {name: buffer.clone() for name, buffer in self.network.named_buffers()}
        with self._precision():
            return torch.func.functional_call(self.network, buffers, (inputs,)).float()

    def descend(self, loss: Tensor, *, rate: float) -> None:
        """Take one step, at the share `rate` of the optimiser's own learning rate."""
        for group, full_rate in zip(self.optimizer.param_groups, self.full_rates, strict=True):
            group["lr"] = rate * full_rate
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
