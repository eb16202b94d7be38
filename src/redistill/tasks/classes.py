"""One class for each row, from a label or from votes."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from redistill.arrays import Labels, Matrix
from redistill.data import Dataset
from redistill.data.votes import long_form
from redistill.estimators.classifier import Classifier
from redistill.noise.audit import CHECKED, OK, SUSPECT, Audit
from redistill.runs.checks.ledger import Trusted
from redistill.runs.findings import ClassFindings, Curve, Findings
from redistill.runs.options import FitOptions
from redistill.runs.scoring import judge_classes, score_classes
from redistill.search.votes import Votes
from redistill.tasks.task import XI_CAPTION, XI_LABEL, Scored, as_given_now


class Classification:
    def __init__(self, options: FitOptions) -> None:
        self.options = options

    def estimator(self) -> Classifier:
        return Classifier(scoring=self.options.scoring, random_state=self.options.seed)

    def labels(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        if trusted is None:
            return {"y": dataset.labels}
        return {"y": trusted.given, "checked": trusted.checked, "sampled": trusted.sampled}

    def audit(self, estimator: Any, labels: Labels) -> Audit:
        return as_given_now(estimator.audit_, labels)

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

    def score(self, estimator: Any, features: Matrix, labels: Labels) -> Scored:
        ours, plain = estimator.predict(features), estimator.plain_.predict(features)
        verdict = judge_classes(labels, ours, plain, scoring=self.options.scoring)
        return score_classes(labels, ours, plain), verdict


class Voting(Classification):
    def estimator(self) -> Classifier:
        return super().estimator().set_params(annotators=True)

    def labels(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        assert dataset.votes is not None
        votes = Votes(*long_form(dataset.votes), count=len(dataset))
        return super().labels(dataset, trusted) | {"y": votes}

    def audit(self, estimator: Any, labels: Labels) -> Audit:
        """Leaving rows out can turn a tie, and the label that was read is the one to judge."""
        audit, search = estimator.audit_, estimator.search_
        is_turned = (audit.given != labels) & (labels != "")
        is_own = estimator.classes_[search.top_classes] == labels[:, None]
        p_wrong = 1 - (search.top_probabilities * is_own).sum(axis=1)
        flagged = np.where(is_turned, (p_wrong > 0.5) & (audit.status != CHECKED), audit.flagged)
        is_plain = np.isin(audit.status, [OK, SUSPECT])
        return Audit(
            labels,
            audit.suggested,
            np.where(is_turned, p_wrong.clip(0), audit.p_wrong),
            flagged,
            np.where(is_plain, np.where(flagged, SUSPECT, OK), audit.status),
        )

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        annotators = estimator.annotators_.rename_axis("annotator").reset_index()
        worst_first = annotators.sort_values("high", kind="stable")
        return replace(super().explain(findings, estimator), annotators=worst_first)
