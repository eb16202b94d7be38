"""Logistic regression, plain and class-weighted, and cleanlab around each."""

import warnings
from typing import Any

import numpy as np
from cleanlab.classification import CleanLearning
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from benchmarks.measuring import Scores
from benchmarks.real_errors.sets import DRAWS, OURS, RealSet, features_of
from benchmarks.suite.peers import CS
from benchmarks.suite.scores import finding_scores
from redistill.arrays import Floats, Ints, Labels, Matrix
from redistill.inputs.vectors import total_variance

WEIGHTINGS = {"logistic": None, "weighted logistic": "balanced"}
BUDGETS = (100, 300)
_WEIGHT_OF_CHECK = 10


def tuned(x: Matrix, labels: Labels, weighting: str | None = None) -> LogisticRegression:
    """C is tuned on the given labels, for the accuracy that the weighting aims at."""
    search = LogisticRegressionCV(
        Cs=CS / total_variance(x),
        cv=3,
        class_weight=weighting,
        scoring="balanced_accuracy" if weighting else "accuracy",
    )
    return LogisticRegression(C=np.ravel(search.fit(x, labels).C_)[0], class_weight=weighting)


def run_peers(data: RealSet, features: str) -> Scores:
    """A name's part after ` | ` says what the peer was told besides the labels."""
    x, x_test = features_of(data, features)
    classes, given = np.unique(data.train["label"], return_inverse=True)
    results: Scores = {}

    def accuracy(*predictions: Ints) -> dict[str, float]:
        right = [classes[one] == data.test["label"] for one in predictions]
        return {"accuracy": float(np.mean(right))}

    for name, weighting in WEIGHTINGS.items():
        with warnings.catch_warnings(action="ignore"):
            model = tuned(x, given, weighting).fit(x, given)
            cleaner = CleanLearning(clone(model), seed=0, find_label_issues_kwargs={"n_jobs": 1})
            issues = cleaner.fit(x, given).get_label_issues()
        suspicion, flagged = -issues["label_quality"].to_numpy(), issues["is_label_issue"]
        results[name] = accuracy(model.predict(x_test))
        results[f"cleanlab, {name}"] = accuracy(cleaner.predict(x_test)) | finding_scores(
            data.wrong, suspicion, flagged.to_numpy()
        )
        logits, test_logits = (np.log(model.predict_proba(one) + 1e-30) for one in (x, x_test))
        offsets = (_offsets(logits, data.rough_shares(draw).to_numpy()) for draw in range(DRAWS))
        results[f"{name} with offsets | shares"] = accuracy(
            *((test_logits + offset).argmax(axis=1) for offset in offsets)
        )
        if features == OURS:
            results |= {
                f"{name}, {how} | {budget} checks": _corrected(data, model, order[:budget])
                for how, order in (
                    ("random rows", np.random.default_rng(0).permutation(len(given))),
                    ("cleanlab's suspects", np.argsort(-suspicion)),
                )
                for budget in BUDGETS
            }
    return results


def _offsets(logits: Floats, shares: Floats) -> Floats:
    """Return what to add to each class's logit, for the mean prediction to match the shares."""

    def loss(offsets: Floats) -> tuple[float, Floats]:
        value = logsumexp(logits + offsets, axis=1).mean() - shares @ offsets
        return value, softmax(logits + offsets, axis=1).mean(axis=0) - shares

    return minimize(loss, np.zeros(len(shares)), jac=True, method="L-BFGS-B").x


def _corrected(data: RealSet, model: Any, checked: Ints) -> dict[str, float]:
    """Refit with some true labels, which count once or ten times: whichever tests better."""
    x, x_test = features_of(data, OURS)
    labels, is_checked = data.train["label"].copy(), np.isin(np.arange(len(x)), checked)
    labels[is_checked] = data.true[is_checked]
    with warnings.catch_warnings(action="ignore"):
        fits = [
            clone(model).fit(x, labels, sample_weight=np.where(is_checked, weight, 1))
            for weight in (1, _WEIGHT_OF_CHECK)
        ]
    return {"accuracy": max(fit.score(x_test, data.test["label"]) for fit in fits)}
