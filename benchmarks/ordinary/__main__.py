"""Fit each kind over several seeds, or resume. Even seeds use the command, odd an estimator."""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import kept, markdown
from benchmarks.ordinary.scoring import CLEAN, NOISY, measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ordinary", description=__doc__)
    parser.add_argument("--kinds", nargs="+", default=[*CLEAN, *NOISY])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--out", type=Path, default=Path("results/ordinary"))
    options, fits = parser.parse_args(), {}
    for seed in options.seeds:
        for name in options.kinds:
            job = partial(measure, name, seed, command=seed % 2 == 0)
            fits[name, seed] = kept(options.out / f"{name.replace(':', '')} {seed}.json", job)
    frame = 100 * pd.DataFrame(fits).T
    for names in (CLEAN, NOISY):
        own = frame[frame.index.isin(names, level=0)].dropna(axis=1, how="all")
        if len(own):
            table = own.groupby(level=0, sort=False).mean()
            table.loc["Mean"], table.loc["The worst fit"] = own.mean(), own.abs().max()
            print(markdown(table, 1), end="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
