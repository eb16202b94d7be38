"""One call of `Classifier.fit`, by the route that its rows and its form of label need."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels, Matrix
from redistill.estimators.class_model import ClassModel
from redistill.estimators.labels import Labelling
from redistill.estimators.own_estimator import EstimatorLearner
from redistill.estimators.validation import checked_sample
from redistill.linear.store import Store
from redistill.noise.audit import Audit
from redistill.noise.ballots import Ballots
from redistill.noise.evidence import BLANK, SingleLabels
from redistill.noise.judge import conflicting
from redistill.noise.label_sets import LabelSets
from redistill.progress import Progress
from redistill.search.duplicates import identical_rows
from redistill.search.findings import Findings
from redistill.search.large.classes import fit_every_row
from redistill.search.large.extension import Labelled
from redistill.search.multilabel.judging import judge_label_sets
from redistill.search.multilabel.record import MultiLabelSearch
from redistill.search.multilabel.search import search_label_sets
from redistill.search.one_class import fit_one_class
from redistill.search.problem import Problem, Seen
from redistill.search.summary import Summary
from redistill.search.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Fitted:
    ours: ClassModel
    plain: ClassModel
    audit: Audit
    verdict: Verdict
    search: Summary | MultiLabelSearch
    annotators: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Fitting:
    """What every route takes."""

    weights: Floats | None
    groups: Ints | None
    sampled: Any
    balanced: bool
    device: str | None
    rng: np.random.Generator
    progress: Progress

    def one_class(
        self, features: Matrix, labelling: Labelling, estimator: Any, inputs: Any
    ) -> Fitted:
        """`inputs` are for the caller's own `estimator`, if there is one."""
        problem, learner = self._problem(features, labelling.to_fit()), None
        if estimator is not None:
            learner = EstimatorLearner(estimator, inputs, int(self.rng.integers(2**31)))
        found = fit_one_class(
            problem,
            labelling.observed.given,
            labelling.trusted,
            checked_sample(self.sampled, labelling.trusted != BLANK),
            learner=learner,
            balanced=self.balanced,
            rng=self.rng,
            progress=self.progress,
        )
        return _fitted(found, labelling, identical_rows(features))

    def every_row(self, store: Store, labelling: Labelling, sample_size: int) -> Fitted:
        evidence = labelling.to_fit()
        assert isinstance(evidence, SingleLabels)
        weights = np.ones(store.shape[0]) if self.weights is None else self.weights
        weights = (weights / weights[weights > 0].mean()).astype(np.float32)
        sampled = checked_sample(self.sampled, labelling.trusted != BLANK)
        found, identical = fit_every_row(
            store,
            Labelled(
                evidence, labelling.observed.given, labelling.trusted, sampled, weights, self.groups
            ),
            sample_size,
            balanced=self.balanced,
            device=self.device,
            rng=self.rng,
            progress=self.progress,
        )
        return _fitted(found, labelling, identical)

    def label_sets(self, features: Matrix, classes: Labels, sets: LabelSets) -> Fitted:
        sampled, problem = (
            checked_sample(self.sampled, sets.is_checked),
            self._problem(features, sets),
        )
        found = search_label_sets(problem, self.progress)
        audit, search, verdict = judge_label_sets(problem, found, sets, sampled, classes)
        ours, plain = (ClassModel(one, classes, True) for one in (found.predictor, found.plain))
        return Fitted(ours, plain, audit, verdict, search)

    def _problem(self, features: Matrix, evidence: Seen) -> Problem[Seen]:
        return Problem.of(
            features,
            evidence,
            self.rng,
            weights=self.weights,
            groups=self.groups,
            device=self.device,
        )


def _fitted(found: Findings, labelling: Labelling, identical: Ints) -> Fitted:
    classes, judgement, annotators = labelling.classes, found.judgement, None
    if isinstance(labelling.observed, Ballots):
        judgement = replace(judgement, suggested=judgement.top_classes[:, 0])
        quality = labelling.observed.accuracies(judgement.chances(len(classes)))
        annotators = pd.DataFrame(quality, index=labelling.annotators)
    conflicts = conflicting(identical, judgement.given)
    audit = judgement.audit(classes, conflicts, labelling.trusted != BLANK)
    ours, plain = (ClassModel(one, classes, False) for one in (found.predictor, found.plain))
    return Fitted(ours, plain, audit, found.verdict, found.summary, annotators)
