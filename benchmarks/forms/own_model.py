"""The user's own probabilities and estimators, against cleanlab given the same."""

from pathlib import Path

from cleanlab.classification import CleanLearning
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import redistill
from benchmarks.cases import SUITE, case_for
from benchmarks.measuring import Scores
from benchmarks.suite.scores import finding_scores

CASES = [name for name in SUITE if not name.endswith("/true")]
ESTIMATORS = {
    "forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}
ESTIMATOR_CASES = [
    f"letter/{noise}/{one}" for noise in ("random30", "pair40") for one in ESTIMATORS
]


def from_probabilities(data: Path, name: str, develop: int | None) -> Scores:
    """Five-fold probabilities of a forest for tables, and of logistic regression for the rest."""
    case = case_for(data, name, develop)
    linear = LogisticRegression(C=3 / case.x.var(axis=0).sum())
    model = ESTIMATORS["forest"] if case.is_table else linear
    x = case.x - case.x.mean(axis=0)
    held_out = cross_val_predict(model, x, case.given, method="predict_proba").astype(float)
    wrong, ours = (
        case.given != case.true,
        redistill.audit(case.given, held_out, label_kind="judged"),
    )
    quality = get_label_quality_scores(case.given, held_out)
    return {
        "cleanlab": finding_scores(
            wrong, -quality, find_label_issues(case.given, held_out, n_jobs=1)
        ),
        "redistill": finding_scores(wrong, ours.p_wrong, ours.flagged),
    }


def around_estimator(data: Path, name: str, develop: int | None) -> Scores:
    name, kind = name.rsplit("/", 1)
    case, estimator = case_for(data, name, develop), ESTIMATORS[kind]
    cleaner = CleanLearning(clone(estimator), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    issues = cleaner.fit(case.x, case.given).get_label_issues()
    ours = redistill.Classifier(estimator=estimator, label_kind="judged", random_state=0).fit(
        case.x, case.given
    )
    wrong = case.given != case.true
    theirs = finding_scores(
        wrong, -issues["label_quality"].to_numpy(), issues["is_label_issue"].to_numpy()
    )
    return {
        "alone": {"accuracy": float((ours.plain_.predict(case.x_test) == case.y_test).mean())},
        "cleanlab": {"accuracy": cleaner.score(case.x_test, case.y_test)} | theirs,
        "redistill": {"accuracy": ours.score(case.x_test, case.y_test)}
        | finding_scores(wrong, ours.audit_.p_wrong, ours.audit_.flagged),
    }
