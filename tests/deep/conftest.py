import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    """The oracles run there. `python -m benchmarks.gpu` holds a GPU against the CPU."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture
def blobs():
    """Make three classes in 16 dimensions, with a share of the labels moved to another class."""

    def make(rows=96, wrong=0.2, seed=0):
        generator = torch.Generator().manual_seed(seed)
        true = torch.arange(rows) % 3
        inputs = 3 * torch.eye(16)[true] + torch.randn(rows, 16, generator=generator)
        moved = torch.rand(rows, generator=generator) < wrong
        shifts = torch.randint(1, 3, (rows,), generator=generator)
        return TensorDataset(inputs, (true + moved * shifts) % 3)

    return make


@pytest.fixture
def mlp():
    return lambda: nn.Sequential(
        nn.Linear(16, 24), nn.BatchNorm1d(24), nn.ReLU(), nn.Dropout(0.1), nn.Linear(24, 3)
    )


@pytest.fixture
def same_weights():
    def compare(first, second):
        pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
        return all(torch.equal(one, other) for one, other in pairs)

    return compare
