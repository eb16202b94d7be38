"""Which rows to ask about, with the true labels answering the questions."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.cases import Case
from benchmarks.measuring import kept, markdown
from benchmarks.real_errors.sets import OURS, SETS, RealSet, features_of
from benchmarks.refits import Refits
from redistill.arrays import Bools, Floats
from redistill.evidence.labels import SingleLabels
from redistill.figures.questions import RANDOM, next_questions
from redistill.intervals import Sample

BUDGETS = (100, 300)
# For each way of asking, the numbers of answers at which the model is refitted.
STRATEGIES = {"at random": BUDGETS, "by doubt": (25, 50, 75, 100, 200, 300)}


def ask(top: Floats, draw: Floats, asked: Bools, sampled: Bools, budget: int) -> None:
    """Mark rows as the review would ask them, until `budget` have an answer."""
    while (left := min(budget, len(asked)) - int(asked.sum())) > 0:
        for question in next_questions(top, draw=draw, asked=asked, sampled=sampled, count=left):
            asked[question.row] = True
            sampled[question.row] |= question.reason == RANDOM


def case_of(data: RealSet) -> Case:
    columns = [one.to_numpy(str) for one in (data.train["label"], data.true, data.test["label"])]
    given, true, y_test = map(np.unique(np.concatenate(columns)).searchsorted, columns)
    x, x_test = features_of(data, OURS)
    return Case(x, given, true, x_test, y_test, False, np.arange(len(given)))


def measure(data: RealSet, draws: int) -> list[dict[str, float]]:
    """Return each draw's accuracies."""
    case = case_of(data)
    classes = int(max(case.given.max(), case.true.max())) + 1
    refits = Refits(case.x, SingleLabels(case.given, classes))
    found, results = refits.unchecked(), []

    def accuracy(logits: Floats) -> float:
        return 100 * float(np.mean(logits.argmax(axis=0) == case.y_test))

    for seed in range(draws):
        draw = np.random.default_rng([1, seed]).random(len(case.given))
        results.append({"No checks": accuracy(found.model.scorer.logits(case.x_test))})
        for strategy, counts in STRATEGIES.items():
            (asked, sampled), audit = np.zeros((2, len(draw)), bool), found.audit
            for count in counts:
                if strategy == "at random":
                    asked[np.argsort(draw)[:count]] = sampled[np.argsort(draw)[:count]] = True
                else:
                    ask(audit.top_probabilities, draw, asked, sampled, count)
                corrected = refits.fit(np.where(asked, case.true, -1), Sample.of(sampled))
                audit = corrected.audit
                if count in BUDGETS:
                    logits = corrected.model.scorer.logits(case.x_test)
                    results[-1][f"{count} {strategy}"] = accuracy(logits)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checked", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=SETS, metavar="SET")
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--out", type=Path, default=Path("results/checked"))
    options, frames = parser.parse_args(), {}
    for name in options.cases:
        job = partial(measure, RealSet(options.data / name), options.draws)
        frames[name] = pd.DataFrame(kept(options.out / f"{name}.json", job))
    draws = pd.concat(frames).sort_index(axis=1, key=lambda names: names.str.replace("No", "0"))
    means = draws.groupby(level=0, sort=False).mean()
    means.loc["Mean"] = means.mean()
    print(markdown(means, 1))
    for count in BUDGETS:
        leads = (draws[f"{count} by doubt"] - draws[f"{count} at random"]).groupby(level=0)
        error = np.sqrt((leads.sem() ** 2).sum()) / len(frames)
        print(f"Lead of doubt at {count}: {leads.mean().mean():+.2f}, standard error {error:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
