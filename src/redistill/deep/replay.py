"""Steps replayed as CUDA graphs.

A small network's step is some hundred short kernels, and Python takes several times longer to
launch them than the GPU takes to run them. A graph launches them all at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import torch
from torch import Tensor

Step: TypeAlias = Callable[[Tensor], None]  # Of the positions of a batch's rows.


class Replayer:
    """Records afresh in each pass, so a step may depend on the round and the learning rate."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        self._latest: torch.cuda.CUDAGraph | None = None  # A pool lasts only while a graph has it.

    @contextmanager
    def replaying(self, step: Step) -> Iterator[Step]:
        """Yield a stand-in for `step`, which must leave all its results in existing tensors."""
        graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor] | None] = {}

        def replay(rows: Tensor) -> None:
            if len(rows) not in graphs:  # A first step sets up momentum, and cuDNN's plans.
                graphs[len(rows)] = None
                step(rows)
                return
            graph, recorded = graphs[len(rows)] = graphs[len(rows)] or self._record(step, rows)
            recorded.copy_(rows)
            graph.replay()

        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        try:
            with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
                yield replay
        finally:
            usual.wait_stream(self._stream)

    def _record(self, step: Step, rows: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph, recorded = torch.cuda.CUDAGraph(), rows.clone()
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            step(recorded)
        finally:
            graph.capture_end()
        self._latest = graph
        return graph, recorded
