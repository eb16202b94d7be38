"""What differs between classes and a numeric target: the estimator and the reading of it."""

from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np

from redistill.arrays import Labels
from redistill.errors import InputError
from redistill.estimators.classifier import Classifier
from redistill.estimators.regressor import Regressor
from redistill.runs.findings import ClassFindings, Curve, Findings
from redistill.runs.options import FitOptions
from redistill.runs.scoring import judge_classes, score_classes, score_targets
from redistill.search.regression import compare_errors
from redistill.search.verdict import Verdict

XI_LABEL = "ξ, the weight on the teacher"
XI_CAPTION = (
    "The student learns from ξ times its teacher's opinion plus 1 − ξ times the given {}. "
    "At 0 it is its teacher; above 1 it leans away from what was given."
)


class Task(Protocol):
    """A kind of label."""

    def estimator(self) -> Any:
        """Return the estimator to fit."""

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        """Add what this task's search learnt beyond the audit."""

    def score(self, labels: Labels, ours: Labels, plain: Labels) -> tuple[dict[str, Any], Verdict]:
        """Return the scores and the verdict on a test set."""


class Classification:
    def __init__(self, options: FitOptions) -> None:
        self.options = options

    def estimator(self) -> Classifier:
        return Classifier(scoring=self.options.scoring, random_state=self.options.seed)

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        search = estimator.search_
        classes = ClassFindings(
            names=estimator.classes_.tolist(),
            top_classes=search.top_classes,
            top_probabilities=search.top_probabilities,
            flips=search.flips,
            noise=search.class_noise,
            recall=search.recall,
            plain_recall=search.plain_recall,
        )
        curve = Curve(
            "Agreement against ξ",
            XI_LABEL,
            "Held-out agreement with the given labels",
            x=search.xi,
            lines={"student": search.xi_agreement},
            percent=True,
            caption=XI_CAPTION.format("label") + " Wrong labels keep agreement below accuracy.",
        )
        checks = search.checks and asdict(search.checks)
        return replace(findings, classes=classes, curves=[curve], checks=checks)

    def score(self, labels: Labels, ours: Labels, plain: Labels) -> tuple[dict[str, Any], Verdict]:
        verdict = judge_classes(labels, ours, plain, scoring=self.options.scoring)
        return score_classes(labels, ours, plain), verdict


class Regression:
    def __init__(self, options: FitOptions) -> None:
        if options.scoring != "accuracy":
            raise InputError(
                f"--scoring {options.scoring} is for classes, but the label is read as a numeric "
                "target. Drop --scoring, or pass --task classification."
            )
        self.options = options

    def estimator(self) -> Regressor:
        return Regressor(random_state=self.options.seed)

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        search = estimator.search_
        curve = Curve(
            "Error against ξ",
            XI_LABEL,
            "Held-out RMSE against the given targets",
            x=search.xi_grid,
            lines={"student": search.xi_errors},
            caption=XI_CAPTION.format("target"),
        )
        return replace(findings, curves=[curve])

    def score(self, labels: Labels, ours: Labels, plain: Labels) -> tuple[dict[str, Any], Verdict]:
        targets = np.asarray(labels, dtype=np.float64)
        verdict = compare_errors(targets, ours, plain, basis="test set")
        return score_targets(targets, ours, plain), verdict


def choose_task(name: str, options: FitOptions) -> Task:
    return Regression(options) if name == "regression" else Classification(options)
