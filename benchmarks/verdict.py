"""How often the verdict says "helped", against what truly happened, on small simulated sets."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import redistill
from benchmarks.measuring import kept
from redistill.arrays import Floats, Ints
from redistill.noise import flip_pairs, flip_random

NOISES = ("clean", "uniform", "pair")
SHAPES = ("stretched", "round", "overlapping", "round")
TEST_ROWS = 10_000


def draw_rows(rows: int, classes: int, shape: str, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Draw round classes, where a line is best and gains are rare, or stretched ones."""
    if shape != "stretched":
        spread = rng.uniform(0.15, 0.35) if shape == "overlapping" else rng.uniform(0.35, 1)
        centres = rng.normal(size=(classes, 20)) * spread
        y = rng.integers(classes, size=rows)
        return centres[y] + rng.normal(size=(rows, 20)), y
    return make_classification(
        rows,
        n_features=20,
        n_informative=10,
        n_classes=classes,
        n_clusters_per_class=int(rng.integers(1, 3)),
        class_sep=rng.uniform(1, 2.5),
        flip_y=0,
        random_state=int(rng.integers(2**31)),
    )


def simulate(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    noise, rows = NOISES[seed % 3], int(rng.integers(300, 800))
    classes, rate = int(rng.choice([2, 3, 5, 8])), float(rng.uniform(0.15, 0.4))
    x, y = draw_rows(rows + TEST_ROWS, classes, SHAPES[seed % 4], rng)
    flip = flip_pairs if noise == "pair" else flip_random
    given = y[:rows] if noise == "clean" else flip(y[:rows], rate, random_state=seed)
    model = redistill.Classifier(label_kind="judged", random_state=seed).fit(x[:rows], given)
    ours, plain = (np.mean(one.predict(x[rows:]) == y[rows:]) for one in (model, model.plain_))
    verdict = model.verdict_
    return {
        "noise": noise,
        "shape": SHAPES[seed % 4],
        "classes": classes,
        "gain": ours - plain,
        "estimate": verdict.gain,
        "outcome": verdict.outcome,
        "covered": bool(verdict.low <= ours - plain <= verdict.high),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdict", description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results/verdict"))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    runs = pd.DataFrame([kept(options.out / f"{s}.json", partial(simulate, s)) for s in seeds])
    names = ["did not rise", "rose by under 5 points", "rose by 5 or more"]
    truth = pd.cut(runs["gain"], [-1, 0, 0.05 - 1e-9, 1], labels=names)
    print(pd.crosstab(truth, runs["outcome"], margins=True))
    print(f"\nThe interval covered the true gain in {runs['covered'].mean():.0%} of runs.")
    print(runs.groupby("shape")["covered"].mean(), runs.groupby("noise")["covered"].mean())


if __name__ == "__main__":
    main()
