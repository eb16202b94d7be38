"""What each part of the method gains: the pinned cases with it, less the same without it."""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import kept, markdown
from benchmarks.pinned.cases import GROUPS, Bench

# Each part's group of cases, and the constant whose value takes it away.
PARTS = {
    "The labeller's habit": ("labels alone", "evidence.inference.MOST_BIAS", 1e-6),
    "Errors that neighbours share": ("labels alone", "models.builtin.SHARED_ERRORS", 0.0),
    "Reading scores again": ("labels alone", "evidence.reading.MOST_ROUNDS", 1),
    "Errors that follow the features": ("100 checks", "evidence.checks.FEATURE_SD", 0.0),
    "Errors towards common classes": ("100 checks", "evidence.checks.EVEN_SD", 0.0),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/pinned"))
    options, gains = parser.parse_args(), []
    bench = Bench(options.data, options.out, "judged")
    for part, (group, constant, value) in PARTS.items():
        measure, names = GROUPS[group]
        for name, seed in ((name, seed) for name in names for seed in range(options.seeds)):
            job, file = partial(measure, bench, name, seed), f"{name}-{seed}.json"
            whole = pd.Series(kept(options.out / group / file, job))
            with patch(f"redistill.{constant}", value):
                less = pd.Series(kept(options.out / "without" / part / file, job))
            gains.append({"part": part, **(whole - less)[["accuracy", "auroc", "f1"]]})
    parts = pd.DataFrame(gains).groupby("part", sort=False)
    print(markdown(parts.mean().assign(SE=parts["accuracy"].sem()), 2))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
