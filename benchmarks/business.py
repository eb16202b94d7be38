"""Tables of recorded outcomes, as published and with labels flipped, beside gradient boosting."""

import argparse
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import balanced_accuracy_score, log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

import redistill
from benchmarks.measuring import Scores, kept, markdown, timed
from benchmarks.suite.scores import finding_scores

TABLES = ("adult", "bank", "electricity")
CASES = [f"{name}/{noise}" for noise in ("clean", "flipped", "one-sided") for name in TABLES]
REGRESSIONS = ["california_reg/clean", "california_reg/swapped"]


@dataclass(frozen=True, eq=False)
class Case:
    """`true` and `y_test` are for scoring only."""

    x: pd.DataFrame
    given: Any
    true: Any
    x_test: pd.DataFrame
    y_test: Any


def load_case(data: Path, name: str, seed: int, develop: bool) -> Case:
    """With `develop`, three tenths of the training rows stand in for the test set."""
    (table, noise), rng = name.split("/"), np.random.default_rng(seed)
    train, test = (pd.read_csv(data / table / file) for file in ("train.csv", "test.csv"))
    if develop:
        test = train.sample(frac=0.3, random_state=seed)
        train = train.drop(test.index)
    true, y_test = (one.pop(one.columns[-1]).to_numpy() for one in (train, test))
    if name in REGRESSIONS:
        swapped = (rng.random(len(true)) < 0.2) & (noise == "swapped")
        return Case(train, np.where(swapped, rng.permutation(true), true), true, test, y_test)
    rarer = pd.Series(true).value_counts().index[-1]
    true, y_test = (1 * (one == rarer) for one in (true, y_test))
    rates = {"clean": 0, "flipped": 0.2, "one-sided": 0.3 * true}[noise]
    return Case(train, true ^ (rng.random(len(true)) < rates), true, test, y_test)


def scores_of(case: Case, proba: Any) -> dict[str, float]:
    predicted = proba.argmax(axis=1)
    return {
        "accuracy": 100 * float(np.mean(predicted == case.y_test)),
        "balanced": 100 * balanced_accuracy_score(case.y_test, predicted),
        "log-loss": log_loss(case.y_test, proba),
    }


def run_ours(case: Case, scoring: str, seed: int) -> Scores:
    scores = {}
    for who, kind in {"redistill": None, "redistill, judged": "judged"}.items():
        model = redistill.Classifier(scoring=scoring, label_kind=kind, random_state=seed)
        seconds = timed(partial(model.fit, case.x, case.given), 1)[1]
        found = finding_scores(case.given != case.true, model.audit_.p_wrong, model.audit_.flagged)
        scores[who] = (
            scores_of(case, model.predict_proba(case.x_test)) | found | {"seconds": seconds}
        )
    return scores


def coded(case: Case) -> tuple[Any, Any, list[bool]]:
    """Return the rows with a code for each category, and which columns those are."""
    both = pd.concat([case.x, case.x_test])
    codes = both.apply(lambda one: one if one.dtype.kind in "if" else pd.factorize(one)[0])
    x, x_test = np.split(codes.to_numpy(float), [len(case.x)])
    return x, x_test, [dtype.kind not in "if" for dtype in both.dtypes]


def run_peers(case: Case, scoring: str, seed: int) -> Scores:
    """Boosting stops early and knows the categories. For balanced accuracy it weighs classes."""
    x, x_test, is_word = coded(case)
    boosting = partial(
        HistGradientBoostingClassifier,
        early_stopping=True,
        categorical_features=is_word,
        class_weight="balanced" if scoring == "balanced_accuracy" else None,
        random_state=seed,
    )
    cleaner = CleanLearning(boosting(), seed=seed, find_label_issues_kwargs={"n_jobs": 1})
    scores = {}
    for who, model in {"boosting": boosting(), "cleanlab": cleaner}.items():
        with warnings.catch_warnings(action="ignore"):
            seconds = timed(partial(model.fit, x, case.given), 1)[1]
        scores[who] = scores_of(case, model.predict_proba(x_test)) | {"seconds": seconds}
    issues = cleaner.get_label_issues()
    suspicion, flagged = -issues["label_quality"], issues["is_label_issue"].to_numpy()
    scores["cleanlab"] |= finding_scores(case.given != case.true, suspicion, flagged)
    return scores


def run_regression(case: Case, seed: int) -> Scores:
    x, x_test, is_word = coded(case)
    boosting = partial(
        HistGradientBoostingRegressor,
        early_stopping=True,
        categorical_features=is_word,
        random_state=seed,
    )
    fits = {
        "boosting": (boosting(), x, x_test),
        "boosting, absolute error": (boosting(loss="absolute_error", max_iter=1000), x, x_test),
        "redistill": (redistill.Regressor(random_state=seed), case.x, case.x_test),
    }
    scores = {}
    for who, (model, rows, unseen) in fits.items():
        seconds = timed(partial(model.fit, rows, case.given), 1)[1]
        error = root_mean_squared_error(case.y_test, model.predict(unseen))
        scores[who] = {"RMSE": error, "seconds": seconds}
    return scores


def rare_class_flags(seed: int) -> int:
    """Return how many of 600 clean rows are flagged, where 2% are of a class that overlaps."""
    rng, labels = np.random.default_rng(seed), 1 * (np.arange(600) < 12)
    x = rng.standard_normal((600, 10)) + 1.5 * labels[:, None] * (np.arange(10) < 3)
    return int(redistill.Classifier(random_state=seed).fit(x, labels).audit_.flagged.sum())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.business", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=[*CASES, *REGRESSIONS, "rare"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--develop", action="store_true", help="use development splits")
    parser.add_argument("--out", type=Path, default=Path("results/business"))
    options = parser.parse_args()
    out, rows = options.out / ("develop" if options.develop else "test"), []
    for seed in range(options.seeds):
        for name in (name for name in options.cases if name != "rare"):
            case, jobs = load_case(options.data, name, seed, options.develop), {}
            if name in REGRESSIONS:
                jobs[name, "redistill"] = partial(run_regression, case, seed)
            else:
                for scoring in ["accuracy", "balanced_accuracy"][: 1 + ("one-sided" in name)]:
                    title = name + ", balanced" * (scoring != "accuracy")
                    jobs[title, "peers"] = partial(run_peers, case, scoring, seed)
                    jobs[title, "redistill"] = partial(run_ours, case, scoring, seed)
            for (title, side), job in jobs.items():
                found = kept(out / title / f"{side}-{seed}.json", job)
                rows += [{"case": title, "who": who} | one for who, one in found.items()]
    if rows:
        means = pd.DataFrame(rows).groupby(["case", "who"], sort=False).mean()
        for measure, digits in {"accuracy": 1, "balanced": 1, "RMSE": 0, "seconds": 1}.items():
            _show(means, measure, digits)
        for measure in ("log-loss", "flagged", "f1", "auroc"):
            _show(means, measure, 3)
    if "rare" in options.cases:
        flags = kept(out / "redistill-rare.json", lambda: list(map(rare_class_flags, range(20))))
        print(f"Flags among 600 clean rows with 2% positives, by seed: {flags}")


def _show(means: pd.DataFrame, measure: str, digits: int) -> None:
    if measure in means:
        print(f"{measure}\n\n{markdown(means[measure].dropna().unstack(), digits)}\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
