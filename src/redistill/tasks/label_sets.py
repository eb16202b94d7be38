"""Several labels for each row: sets as text in a run, and a matrix to the estimator."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Labels, Matrix
from redistill.data import Dataset
from redistill.data.label_sets import as_marks, as_sets
from redistill.errors import InputError
from redistill.estimators.classifier import Classifier
from redistill.noise.audit import Audit
from redistill.runs.checks.ledger import Trusted
from redistill.runs.findings import Findings, LabelFindings
from redistill.runs.options import FitOptions
from redistill.runs.scoring import score_label_sets
from redistill.search.multilabel.comparison import compare_rankings
from redistill.tasks.task import Scored, as_given_now


class MultiLabel:
    def __init__(self, options: FitOptions, names: list[str], separator: str) -> None:
        if options.scoring != "accuracy":
            raise InputError(
                "With --multi-label the score is mean average precision, in which every label "
                "counts the same already. Drop --scoring."
            )
        self.options, self.names, self.separator = options, names, separator

    def estimator(self) -> Classifier:
        return Classifier(random_state=self.options.seed)

    def labels(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        given = dataset.labels if trusted is None else trusted.given
        assert given is not None
        y = pd.DataFrame(self._marks(given).astype(np.int8), columns=self.names)
        if trusted is None:
            return {"y": y}
        return {"y": y, "checked": self._marks(trusted.checked), "sampled": trusted.sampled}

    def audit(self, estimator: Any, labels: Labels) -> Audit:
        audit = estimator.audit_
        given, suggested = (
            as_sets(marks, self.names, self.separator) for marks in (audit.given, audit.suggested)
        )
        in_words = Audit(given, suggested, audit.p_wrong, audit.flagged, audit.status)
        return as_given_now(in_words, labels)

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        audit, search = estimator.audit_, estimator.search_
        labels = LabelFindings(
            names=self.names,
            given=self._marks(findings.audit.given) == 1,
            chances=np.abs(audit.given - audit.p_wrong_by_label),
            missed=search.missed,
            spurious=search.spurious,
            average_precision=search.average_precision,
            plain_average_precision=search.plain_average_precision,
        )
        return replace(findings, labels=labels, checks=search.checks and asdict(search.checks))

    def score(self, estimator: Any, features: Matrix, labels: Labels) -> Scored:
        truth = self._marks(labels)
        ours, plain = estimator.predict_proba(features), estimator.plain_.predict_proba(features)
        verdict = compare_rankings(truth, ours, plain, basis="test set")
        return score_label_sets(truth, ours, plain), verdict

    def _marks(self, labels: Labels) -> Floats:
        return as_marks(labels, self.names, self.separator)
