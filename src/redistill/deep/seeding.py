"""Random streams that leave the caller's own untouched."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
