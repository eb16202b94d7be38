"""scikit-learn's models, cleanlab around each, and the disagreement rule."""

import warnings
from typing import Any

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

from benchmarks.cases import Case
from benchmarks.measuring import timed
from benchmarks.suite.scores import finding_scores

# Over the features' total variance, so that one short grid fits every case.
CS = np.geomspace(0.1, 100, 6)


def peers_of(case: Case) -> list[str]:
    return ["tuned", "default", *(["forest", "boosting"] if case.is_table else [])]


def run_peer(case: Case, name: str, threads: int) -> dict[str, Any]:
    x, x_test = case.x, case.x_test
    if case.is_table:
        scaler = StandardScaler().fit(x)
        x, x_test = scaler.transform(x), scaler.transform(x_test)
    model = {
        "tuned": LogisticRegressionCV(
            Cs=CS * (10 if case.is_table else 1) / x.var(axis=0).sum(), scoring="accuracy"
        ),
        "default": LogisticRegression(),
        "forest": RandomForestClassifier(random_state=0, n_jobs=threads),
        "boosting": HistGradientBoostingClassifier(random_state=0),
    }[name]
    with warnings.catch_warnings(action="ignore"):
        _, seconds = timed(lambda: model.fit(x, case.given), threads)
        inner = LogisticRegression(C=np.ravel(model.C_)[0]) if name == "tuned" else clone(model)
        cleaner = CleanLearning(inner, seed=0, find_label_issues_kwargs={"n_jobs": 1})
        _, cleaning_seconds = timed(lambda: cleaner.fit(x, case.given), threads)
    issues, wrong = cleaner.get_label_issues(), case.given != case.true
    suspicion = -issues["label_quality"].to_numpy()
    disagrees = issues["predicted_label"].to_numpy() != case.given
    return {
        "alone": {"accuracy": model.score(x_test, case.y_test), "seconds": seconds},
        "cleanlab": {"accuracy": cleaner.score(x_test, case.y_test), "seconds": cleaning_seconds}
        | finding_scores(wrong, suspicion, issues["is_label_issue"].to_numpy()),
        "disagreement": finding_scores(wrong, suspicion, disagrees),
    }
