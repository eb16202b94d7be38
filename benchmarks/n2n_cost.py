"""What N2N costs beside plain training, in CPU time at one thread, on MNIST's networks."""

import argparse
import json
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

import torch
from torch.utils.data import TensorDataset

from redistill import deep
from reproductions.n2n.bench import tensors
from reproductions.n2n.data import load

METHODS = {
    "plain": deep.CrossEntropy(),
    "n2n, cached logits": deep.N2N(small_passes=1),
    "n2n, partners run on each batch": deep.N2N(small_passes=1, cache=False),
}
SCHEDULE = deep.Schedule(rounds=3, passes=3)


class _Timed(Exception):
    """Ends a run once its second round has been timed."""


def time_round(method: deep.Method, dataset: TensorDataset) -> dict[str, float]:
    """Time round 2, the first with every term on: one pass of the large network, and all of it."""
    stamps: list[float] = []

    def stamp(stage: str, done: int, total: int) -> None:
        stamps.append(time.process_time())
        if done > 2 * total // SCHEDULE.rounds:
            raise _Timed

    with suppress(_Timed):
        deep.train(
            deep.networks.convnet,
            dataset,
            method=method,
            schedule=SCHEDULE,
            device="cpu",
            progress=stamp,
        )
    steps = len(stamps) // 2
    each_step = (stamps[-2] - stamps[steps]) / (steps - 1)
    return {"pass": each_step * steps / SCHEDULE.passes, "round": stamps[-1] - stamps[steps]}


def main() -> None:
    """Print and store the median ratio to plain training, over interleaved repeats."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    mnist = load("mnist", options.data)
    dataset = tensors(mnist.train[: options.rows], mnist.labels[: options.rows])

    ratios = defaultdict(list)
    for _ in range(options.repeats):
        times = {name: time_round(method, dataset) for name, method in METHODS.items()}
        plain = times.pop("plain")
        for name, seconds in times.items():
            for part in seconds:
                ratios[f"{name}: {part}"].append(seconds[part] / plain[part])
    for name, values in ratios.items():
        print(f"{name}: {median(values):.2f} ({min(values):.2f} to {max(values):.2f})")
    Path("results").mkdir(exist_ok=True)
    Path("results/n2n_cost.json").write_text(json.dumps(ratios, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
