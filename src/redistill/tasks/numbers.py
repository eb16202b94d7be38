"""A numeric target."""

from dataclasses import replace
from typing import Any

import numpy as np

from redistill.arrays import Labels, Matrix
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.estimators.regressor import Regressor
from redistill.estimators.stored_rows import answers, is_stored
from redistill.noise.audit import Audit
from redistill.runs.checks.ledger import Trusted
from redistill.runs.findings import Curve, Findings
from redistill.runs.options import FitOptions
from redistill.runs.scoring import score_targets
from redistill.search.regression import compare_errors
from redistill.tasks.task import XI_CAPTION, XI_LABEL, Scored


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

    def labels(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        return {"y": dataset.labels}

    def audit(self, estimator: Any, labels: Labels) -> Audit:
        return replace(estimator.audit_, given=labels)

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        search = estimator.search_
        curve = Curve(
            "Error against ξ",
            XI_LABEL,
            "Held-out RMSE on the sound targets",
            x=search.xi_grid,
            lines={"student": search.xi_errors},
            caption=XI_CAPTION.format("target"),
        )
        return replace(findings, curves=[curve])

    def score(self, estimator: Any, features: Matrix, labels: Labels) -> Scored:
        targets = np.asarray(labels, dtype=np.float64)
        ours, by_plain = estimator.predict(features), estimator.plain_.predict
        is_streamed = is_stored(features)
        plain = (
            answers(features, features.shape[1], by_plain) if is_streamed else by_plain(features)
        )
        verdict = compare_errors(targets, ours, plain, basis="test set")
        return score_targets(targets, ours, plain), verdict
