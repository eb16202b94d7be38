"""The usual ways to spend a budget of checks."""

import warnings
from collections.abc import Sequence

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression

from benchmarks.cases import Case

SUSPECTS = "correct cleanlab's top suspects and refit"
ALONE = "train on the checked rows alone"
CS = (1, 10, 100)  # Each peer is counted at its best on the test set.


def peer_curves(case: Case, budgets: Sequence[int], draws: int) -> dict[str, list[float | None]]:
    with warnings.catch_warnings(action="ignore"):
        suspects = np.max([_corrected(case, c, budgets) for c in CS], axis=0).tolist()
        alone = [max(_alone(case, c, budget, draws) for c in CS) for budget in budgets]
    return {SUSPECTS: suspects, ALONE: [None, *alone]}


def _corrected(case: Case, c: float, budgets: Sequence[int]) -> list[float]:
    def cleaner() -> CleanLearning:
        return CleanLearning(
            LogisticRegression(C=c), seed=0, find_label_issues_kwargs={"n_jobs": 1}
        )

    first = cleaner().fit(case.x, case.given)
    suspects = np.argsort(first.get_label_issues()["label_quality"].to_numpy())
    accuracies = [first.score(case.x_test, case.y_test)]
    for budget in budgets:
        labels = case.given.copy()
        labels[suspects[:budget]] = case.true[suspects[:budget]]
        refits = cleaner().fit(case.x, labels), LogisticRegression(C=c).fit(case.x, labels)
        accuracies.append(max(refit.score(case.x_test, case.y_test) for refit in refits))
    return accuracies


def _alone(case: Case, c: float, budget: int, draws: int) -> float:
    accuracies = []
    for seed in range(draws):
        rows = np.random.default_rng(seed).permutation(len(case.x))[:budget]
        model = LogisticRegression(C=c).fit(case.x[rows], case.true[rows])
        accuracies.append(model.score(case.x_test, case.y_test))
    return float(np.mean(accuracies))
