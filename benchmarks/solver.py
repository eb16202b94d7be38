"""One softmax fit against scikit-learn's solvers, each stopped at the same objective."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.cases import load_case
from benchmarks.measuring import kept, timed
from redistill.arrays import Floats, Ints
from redistill.linear.losses import HardLabels
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax, gradient_means

CASES = (
    "banking77/true",
    "banking77/pair40",
    "clinc150/hierarchical50",
    "cifar100/hierarchical50",
    "cifar10n/worst",
    "letter/random30",
    "agnews_crowd/crowd",
    "trec_rules/rules",
    "music_crowd/crowd",
)
CS = (1, 10, 100)  # Over the features' total variance.
GAP = 1e-4
PEER_TOLERANCES = 10.0 ** np.arange(-2.5, -8, -0.5)
OUR_TOLERANCES = 10.0 ** np.arange(-4, -8, -0.5)

Fit = Callable[[float], tuple[Floats, Floats]]


def objective(x: Floats, y: Ints, penalty: float, coef: Floats, intercept: Floats) -> float:
    logs = log_softmax((x @ coef.T + intercept).astype(float), axis=1)
    return float(-logs[np.arange(len(y)), y].mean() + penalty / 2 * (coef.astype(float) ** 2).sum())


def race(x: Floats, y: Ints, strength: float, threads: int) -> dict[str, float | None]:
    """Time each solver, from a cold start, at the loosest tolerance that closes the gap."""
    rows, loss = Rows.of(x), HardLabels(y, y.max() + 1)
    c = strength / float(x.var(axis=0).sum())
    penalty = 1 / (c * len(y))

    def ours(tolerance: float) -> tuple[Floats, Floats]:
        model = fit_softmax(rows, loss, penalty, tolerance=tolerance).model
        return model.coef, model.intercept

    def peer(solver: str, tolerance: float) -> tuple[Floats, Floats]:
        model = LogisticRegression(C=c, solver=solver, tol=tolerance, max_iter=5000)
        with warnings.catch_warnings(action="ignore"):
            model.fit(x, y)
        return model.coef_, model.intercept_

    goal = objective(x, y, penalty, *ours(1e-6)) + GAP

    def seconds(fit: Fit, tolerances: Floats, give_up: float = np.inf) -> float | None:
        for tolerance in tolerances:
            solution, spent = timed(partial(fit, tolerance), threads)
            if objective(x, y, penalty, *solution) <= goal:
                return spent
            if spent > give_up:  # A tighter tolerance could only lose by more.
                break
        return None

    result = {"ours": seconds(ours, OUR_TOLERANCES)}
    result["newton-cg"] = seconds(partial(peer, "newton-cg"), PEER_TOLERANCES)
    result["lbfgs"] = seconds(
        partial(peer, "lbfgs"), PEER_TOLERANCES, result["newton-cg"] or np.inf
    )
    return result


def step_cost(x: Floats, y: Ints, threads: int) -> dict[str, float]:
    """Compare a pass over the rows, and a whole step, with the two products that they need."""
    rows, loss = Rows.of(x), HardLabels(y, y.max() + 1)
    model = LinearModel.zeros(loss.classes, x.shape[1], x.dtype)
    coef, penalty = model.coef, float(x.var(axis=0).sum()) / (100 * len(y))

    def least(work: Callable[[], Any], repeats: int = 5) -> float:
        return min(timed(work, threads)[1] for _ in range(repeats))

    products = min(least(lambda: (coef @ x.T) @ x), least(lambda: x.T @ (x @ coef.T)))
    one_pass = least(lambda: gradient_means(rows, loss, model))
    (few, short), (many, long) = (
        timed(partial(fit_softmax, rows, loss, penalty, tolerance=0, most_passes=most), threads)
        for most in (4, 20)
    )
    step = (long - short) / (many.passes - few.passes)
    return {"pass": one_pass / products, "step": step / products}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.solver", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="SET/LABELLING")
    parser.add_argument("--rows", type=int, help="use at most this many rows of each case")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/solver"))
    options = parser.parse_args()
    print("| Case | " + " | ".join(f"C = {c}" for c in CS) + " | Pass | Step |")
    print("|---" * (len(CS) + 3) + "|")
    ratios: list[float] = []
    for name in options.cases:
        case = load_case(options.data, name)
        x, y = case.x[: options.rows], case.given[: options.rows]
        x = (x - x.mean(axis=0)) / x.std(axis=0) if case.is_table else x
        folder = options.out / f"threads-{options.threads}" / f"{name}-{len(y)}"
        with threadpool_limits(options.threads):
            cost = kept(folder / "step.json", partial(step_cost, x, y, options.threads))
            races = [
                kept(folder / f"{c}.json", partial(race, x, y, c, options.threads)) for c in CS
            ]
        for one in races:
            peer = min(one[solver] or np.inf for solver in ("lbfgs", "newton-cg"))
            ratios.append(peer / (one["ours"] or np.inf))
        cells = [f"{ratio:.1f}" for ratio in ratios[-len(CS) :]]
        print(
            f"| {name} | {' | '.join(cells)} | {cost['pass']:.2f} | {cost['step']:.2f} |",
            flush=True,
        )
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.1f}, least {min(ratios):.1f}.")


if __name__ == "__main__":
    main()
