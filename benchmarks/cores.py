"""A whole fit by the clock on an idle machine: on one core, on two, and beside its peer.

On embeddings the peer is `LogisticRegressionCV`, then `CleanLearning` at its C, at the better of
one thread and two. On a table it is boosting, tuned by a search on both cores, and then cleanlab.
"""

import argparse
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from cleanlab.classification import CleanLearning
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import RandomizedSearchCV
from threadpoolctl import threadpool_limits

import redistill
from benchmarks import business
from benchmarks.cases import load_case
from benchmarks.measuring import kept, markdown
from benchmarks.suite.peers import run_peer
from benchmarks.tenfold import numbers

CASES = (
    "banking77/random20",
    "agnews_crowd/crowd",
    "trec_rules/rules",
    "cifar10n/worst",
    "clinc150/hierarchical50",
    "adult/flipped",
    "letter/random30",
)
TRIALS, FOLDS = 20, 3
SEARCHED = {
    "learning_rate": loguniform(0.03, 0.3),
    "max_leaf_nodes": randint(6, 64),
    "min_samples_leaf": randint(5, 100),
    "l2_regularization": loguniform(0.01, 10),
}


def clocked(work: Callable[[], Any], threads: int) -> float:
    with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def run_ours(case: Any) -> dict[str, float]:
    model = redistill.Classifier(random_state=0)
    clone(model).fit(case.x[:300], case.given[:300])  # Its imports, which the peers have done.
    fit = partial(model.fit, case.x, case.given)
    figures = {"one": clocked(fit, 1), "two": clocked(fit, 2)}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            figures["crowded"] = clocked(fit, 2)
        finally:
            busy.kill()
    return figures | {"accuracy": model.score(case.x_test, case.y_test)}


def run_logistic(case: Any, threads: int) -> dict[str, float]:
    with threadpool_limits(threads):
        found = run_peer(case, "tuned", threads)
    seconds = found["alone"]["seconds"] + found["cleanlab"]["seconds"]
    return {"seconds": seconds, "accuracy": found["cleanlab"]["accuracy"]}


def run_boosting(case: Any) -> dict[str, float]:
    is_frame = isinstance(case, business.Case)
    x, x_test, is_word = business.coded(case) if is_frame else (case.x, case.x_test, None)
    boosting = HistGradientBoostingClassifier(
        early_stopping=True, categorical_features=is_word, random_state=0
    )
    search = RandomizedSearchCV(
        boosting, SEARCHED, n_iter=TRIALS, cv=FOLDS, n_jobs=2, refit=False, random_state=0
    )
    seconds = clocked(partial(search.fit, x, case.given), 2)
    best = boosting.set_params(**search.best_params_)
    cleaner = CleanLearning(best, seed=0, find_label_issues_kwargs={"n_jobs": 1})
    seconds += min(clocked(partial(cleaner.fit, x, case.given), threads) for threads in (1, 2))
    return {"seconds": seconds, "accuracy": cleaner.score(x_test, case.y_test)}


def measure(data: Path, name: str, out: Path) -> dict[str, float]:
    is_business = name in business.CASES
    case: Any = business.load_case(data, name, 0, False) if is_business else load_case(data, name)
    ours = kept(out / "ours.json", partial(run_ours, case))
    if is_business or case.is_table:
        peer = kept(out / "boosting.json", partial(run_boosting, case))
    else:
        runs = (kept(out / f"logistic-{n}.json", partial(run_logistic, case, n)) for n in (1, 2))
        peer = min(runs, key=lambda one: one["seconds"])
    return {
        "Peer, s": peer["seconds"],
        "One core, s": ours["one"],
        "Two, s": ours["two"],
        "Two against one": ours["one"] / ours["two"],
        "… beside a busy process": ours["one"] / ours["crowded"],
        "Two against the peer": peer["seconds"] / ours["two"],
        "Peer's accuracy": 100 * peer["accuracy"],
        "Ours": 100 * ours["accuracy"],
    }


def wide_table(classes: int) -> dict[str, float]:
    """2,000 rows of 100 numbers, against one default boosting fit."""
    x = numbers(2000, 100, classes)
    y, fits = x.pop("label"), (redistill.Classifier().fit, HistGradientBoostingClassifier().fit)
    ours, peer = ([clocked(partial(fit, x, y), threads) for threads in (1, 2)] for fit in fits)
    found = {"Peer, s": min(peer), "One core, s": ours[0], "Two, s": ours[1]}
    return found | {"Two against the peer": min(peer) / ours[1]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cores", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="SET/LABELLING")
    parser.add_argument("--out", type=Path, default=Path("results/cores"))
    options = parser.parse_args()
    rows = {name: measure(options.data, name, options.out / name) for name in options.cases}
    for classes in (2, 10):
        path = options.out / f"wide-{classes}.json"
        rows[f"100 numbers, {classes} classes"] = kept(path, partial(wide_table, classes))
    print(markdown(pd.DataFrame(rows).T, 1))


if __name__ == "__main__":
    main()
