"""Each way to train a network, on generated pictures."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.data import TensorDataset

from redistill import deep

METHODS: dict[str, deep.Method] = {
    "ce": deep.CrossEntropy(),
    "n2n": deep.N2N(lambda0="auto", small_passes=1),
    "n2n, the authors'": deep.published.authors_n2n(lambda0=1),
    "n2n with sce": deep.N2N(lambda0=1, small_passes=1, base=deep.SymmetricCrossEntropy()),
    "posterior": deep.Posterior(),
    "distill": deep.SelfDistillation(),
    "forward": deep.ForwardCorrection(),
    "decoupling": deep.Decoupling(warm_up=1),
    "mentornet": deep.SelfPacedMentorNet(),
    "coteaching": deep.CoTeaching(warm_up=1),
    "sce": deep.SymmetricCrossEntropy(),
}
NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "convnet": (deep.networks.convnet, (1, 28, 28)),
    "resnet44": (deep.networks.resnet44, (3, 32, 32)),
    "resnet50": (deep.networks.resnet50, (3, 32, 32)),
}
BATCH, STEPS = 128, 100


def stripes(rows: int) -> TensorDataset:
    """A bright band at one of four heights. A tenth of the labels are drawn at random."""
    generator = torch.Generator().manual_seed(0)
    true = torch.arange(rows) % 4
    pictures = torch.randint(100, (rows, 1, 16, 16), generator=generator, dtype=torch.uint8)
    pictures += (100 * (torch.arange(16) // 4 == true[:, None]))[:, None, :, None].byte()
    drawn = torch.randint(4, (rows,), generator=generator)
    return TensorDataset(pictures, torch.where(torch.arange(rows) % 10 == 0, drawn, true))


def trained(method: deep.Method, device: str, *, augment: bool = False) -> Tensor:
    """Return the training rows' probabilities, averaged over training."""
    return deep.train(
        partial(deep.networks.convnet, 4, shape=(1, 16, 16)),
        stripes(1000),
        method=method,
        optimizer=deep.sgd(0.01),
        schedule=deep.Schedule(rounds=4, passes=1, batch_size=32, drops=(4,)),
        augment=deep.shift_and_mirror if augment else None,
        device=device,
    ).probabilities


def step_times(name: str, device: str) -> dict[str, float]:
    """Return the milliseconds of a step: in a bare PyTorch loop, and in ours."""
    make, shape = NETWORKS[name]
    generator, rows = torch.Generator().manual_seed(0), BATCH * STEPS
    pictures = torch.randint(256, (rows, *shape), generator=generator, dtype=torch.uint8)
    labels = torch.arange(rows) % 10

    def bare() -> None:
        network, x, y = make().to(device), pictures.to(device), labels.to(device)
        optimizer = deep.sgd(0.01)(network.parameters())
        for _ in range(2):
            for batch in torch.randperm(rows, generator=generator).to(device).split(BATCH):
                with torch.autocast("cuda", torch.bfloat16):
                    loss = nn.functional.cross_entropy(network(x[batch]), y[batch])
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()

    ours = partial(
        deep.train,
        make,
        TensorDataset(pictures, labels),
        method=deep.CrossEntropy(),
        optimizer=deep.sgd(0.01),
        device=device,
    )
    ours(schedule=deep.Schedule(rounds=1, passes=1))  # Loads the kernels.
    ours = partial(ours, schedule=deep.Schedule(rounds=1, passes=2))
    ways = {"A bare loop": bare, "Ours": ours}
    return {way: _seconds(work) * 1000 / (2 * STEPS) for way, work in ways.items()}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start
