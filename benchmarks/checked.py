"""Accuracy against the number of rows checked, with the true labels answering the questions.

The search does not depend on the checks, so each case is searched once and then corrected for
every draw, by the same two steps that `Classifier.fit` takes.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import SUITE, Case, case_for
from benchmarks.checked_peers import peer_curves
from benchmarks.checked_results import draw_curves, table
from benchmarks.measuring import kept
from redistill.arrays import Bools, Floats
from redistill.folds.problem import Problem
from redistill.intervals import Estimate
from redistill.noise.evidence import SingleLabels
from redistill.progress import silent
from redistill.search.classes import search_classes
from redistill.search.correction import Corrector
from redistill.search.questions import RANDOM, next_questions

PLOTTED = ("trec_rules/rules", "agnews_crowd/crowd")
BUDGETS = (100, 300)  # The model is refitted at each, as a reviewer might ask.
DRAWS = 5
COVERAGE_DRAWS = 200
STRATEGIES = ("shipped", "random", "suspects", "most-doubtful")


def ask(top: Floats, draw: Floats, asked: Bools, sampled: Bools, budget: int) -> None:
    """Mark rows as the review would ask them, until `budget` have an answer."""
    while (left := min(budget, len(asked)) - int(asked.sum())) > 0:
        for question in next_questions(top, draw=draw, asked=asked, sampled=sampled, count=left):
            asked[question.row] = True
            sampled[question.row] |= question.reason == RANDOM


def ask_by_rank(rank: Floats, draw: Floats, asked: Bools, budget: int) -> None:
    """Spend half of the budget at random, and the rest on the highest of `rank`."""
    asked[np.argsort(draw)[: budget // 2]] = True
    order = np.argsort(-rank)
    asked[order[~asked[order]][: max(budget - asked.sum(), 0)]] = True


def our_curves(case: Case, strategy: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    classes = int(max(case.given.max(), case.true.max())) + 1
    problem = Problem.of(case.x, SingleLabels(case.given, classes), rng)
    found = search_classes(
        problem, case.given, scoring="accuracy", checked=True, rng=rng, progress=silent
    )
    corrector, wrong, curves = Corrector(found), case.given != case.true, []

    def accuracy(result: Any) -> float:
        return float(np.mean(result.model.logits(case.x_test).argmax(axis=0) == case.y_test))

    unchecked = accuracy(found)
    for seed in range(DRAWS):
        draw = np.random.default_rng(seed).random(len(wrong))
        asked, sampled = np.zeros((2, len(wrong)), bool)
        audit, curve = found.audit, [unchecked]
        for budget in BUDGETS:
            top = audit.top_probabilities
            ranks = {"random": -draw, "suspects": audit.p_wrong, "most-doubtful": -top[:, 0]}
            if strategy in ranks:
                ask_by_rank(ranks[strategy], draw, asked, budget)
            else:
                ask(top, draw, asked, sampled, budget)
            trusted = np.where(asked, case.true, -1)
            result = corrector.correct(trusted, silent)
            audit = result.audit
            curve.append(unchecked if result.model is found.model else accuracy(result))
        curves.append(curve)

    covered = 0
    for seed in range(COVERAGE_DRAWS):
        draw = np.random.default_rng(seed).random(len(wrong))
        asked, sampled = np.zeros((2, len(wrong)), bool)
        ask(found.audit.top_probabilities, draw, asked, sampled, BUDGETS[-1])
        rate = Estimate.wilson(wrong[sampled].mean(), sampled.sum())
        covered += bool(rate.low <= wrong.mean() <= rate.high)
    return {"curves": curves, "coverage": covered / COVERAGE_DRAWS, "test_rows": len(case.y_test)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checked", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=SUITE, metavar="SET/LABELLING")
    parser.add_argument("--strategy", choices=STRATEGIES, default="shipped")
    parser.add_argument("--develop", type=int, metavar="SEED", help="use a development split")
    parser.add_argument("--out", type=Path, default=Path("results/checked"))
    options = parser.parse_args()
    folder = options.out / ("test" if options.develop is None else f"develop-{options.develop}")
    ours, peers = {}, {}
    for name in options.cases:
        case = case_for(options.data, name, options.develop)
        measure = partial(our_curves, case, options.strategy)
        ours[name] = kept(folder / name / f"{options.strategy}.json", measure)
        if name in PLOTTED and options.develop is None:
            peers[name] = kept(
                folder / name / "peers.json", partial(peer_curves, case, BUDGETS, DRAWS)
            )
    print(table(ours, peers, BUDGETS))
    if peers:
        draw_curves(ours, peers, BUDGETS, folder / "checked.png")


if __name__ == "__main__":
    main()
