"""Mean recall on a set cut to a 50:1 tail with 20% noise, against a class-weighted plain model."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score

import redistill
from benchmarks.cases import development_split, load_case
from benchmarks.suite.peers import CS
from redistill.noise import flip_random


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_tail", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--case", default="banking77/true")
    parser.add_argument("--develop", type=int, metavar="SEED", help="use a development split")
    options = parser.parse_args()
    case = load_case(options.data, options.case)
    if options.develop is not None:
        case = development_split(case, redraw=False, seed=options.develop)
    counts = np.bincount(case.true)
    sizes = np.geomspace(counts.max(), counts.max() / 50, len(counts)).round().astype(int)
    by_size = zip(np.argsort(-counts, kind="stable"), sizes, strict=True)
    rows = np.concatenate([np.flatnonzero(case.true == label)[:size] for label, size in by_size])
    x, given = case.x[rows], flip_random(case.true[rows], 0.2, random_state=options.develop or 0)
    models = {
        "scikit-learn, class-weighted and tuned": LogisticRegressionCV(
            Cs=CS / x.var(axis=0).sum(), class_weight="balanced", scoring="balanced_accuracy"
        ),
        "redistill, balanced": redistill.Classifier(scoring="balanced_accuracy", random_state=0),
    }
    for name, model in models.items():
        with warnings.catch_warnings(action="ignore"):
            recall = balanced_accuracy_score(case.y_test, model.fit(x, given).predict(case.x_test))
        print(f"{name}: {100 * recall:.1f}")
    print(model.verdict_.finding)


if __name__ == "__main__":
    main()
