"""From rows and their labels to a `FitResult`: the search, the checked rows, and the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix
from redistill.candidates.base import Scorer
from redistill.evidence.ballots import Ballots
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.evidence.posterior import probabilities
from redistill.figures.annotators import measure_annotators
from redistill.figures.audit import conflicting
from redistill.figures.noise_range import UNKNOWN, range_of_classes
from redistill.figures.result import FitResult
from redistill.folds.duplicates import identical_rows
from redistill.folds.problem import Problem, Seen
from redistill.folds.survey import Survey, take
from redistill.input_types import InputTypes
from redistill.intervals import Sample
from redistill.linear.store import Store
from redistill.progress import Progress
from redistill.search.checks import with_checks
from redistill.search.class_shares import informed_by
from redistill.search.classes import search_classes
from redistill.search.confidence import with_confidence
from redistill.search.correction import Corrector
from redistill.search.labels import EncodedLabels
from redistill.search.large.classes import extend_to_every_row
from redistill.search.large.passes import logits_of
from redistill.search.multilabel.audit import label_set_result
from redistill.search.multilabel.search import search_label_sets
from redistill.teachers.estimator import EstimatorTeacher, Learner
from redistill.teachers.label_sets import LabelSetTeacher


@dataclass(frozen=True, eq=False)
class Fitting:
    """One call of `Classifier.fit`.

    With a `sample_size`, `features` is a store. The search sees a sample of its rows, and what it
    finds is then extended to them all.
    """

    features: Matrix | Store
    types: InputTypes | None
    sample_size: int | None
    weights: Floats
    groups: Ints | None
    sample: Sample  # The checked rows that were drawn at random.
    device: str | None
    rng: np.random.Generator
    progress: Progress

    def one_class(
        self, labels: EncodedLabels, learner_for: Callable[[int], Learner] | None, *, scoring: str
    ) -> FitResult:
        """`learner_for` takes a seed, and gives the caller's own estimator."""
        given, trusted, progress = labels.observed.given, labels.trusted, self.progress
        problem, survey = self._problem(labels.to_fit(), trusted != BLANK)
        some = slice(None) if survey is None else survey.searched
        found = search_classes(
            problem,
            given[some],
            learner=None if learner_for is None else learner_for(int(self.rng.integers(2**31))),
            scoring=scoring,
            checked=trusted != BLANK,
            rng=self.rng,
            progress=progress,
        )
        if labels.class_shares is not None:
            found = informed_by(found, labels.class_shares, trusted[some], progress)
        corrected = None
        if (trusted[some] != BLANK).any():
            corrected = Corrector(found).correct(
                trusted[some], progress, is_drawn=bool(len(self.sample))
            )
        if survey is not None:
            found = extend_to_every_row(self, survey, labels, found, corrected)
        else:
            if corrected is not None:
                found = with_checks(found, corrected, trusted, self.sample)
            if len(blank := np.flatnonzero((given == BLANK) & (trusted == BLANK))):
                proba = probabilities(found.model.logits(found.teacher.inputs(blank)))
                found = replace(found, audit=found.audit.suggesting(blank, proba))
        if labels.confidence is not None:
            is_rich = found.teacher.is_rich
            audit = with_confidence(found.audit, labels.confidence, trusted != BLANK, is_rich)
            found = replace(found, audit=audit)
        bounds = UNKNOWN
        if found.teacher.has_signal:
            bounds = range_of_classes(found.oof_logits, problem.labels, problem.weights)
        audit, annotators, summary = found.audit, None, found.summary.reaudited(found.audit, bounds)
        evidence = found.teacher.problem.evidence
        is_cautious = isinstance(evidence, SingleLabels) and evidence.most_rates is not None
        summary = replace(summary, is_cautious=is_cautious and not found.has_shares)
        if isinstance(labels.observed, Ballots):
            audit = replace(audit, suggested=audit.top_classes[:, 0])
            quality = labels.observed.accuracies(audit.proba(len(labels.classes)))
            annotators = pd.DataFrame(quality, index=labels.annotators)
            if corrected is not None:
                sample = self.sample if survey is None else self.sample.in_subset(survey.searched)
                ballots = labels.observed.take(np.arange(len(given))[some])
                held_out = corrected.oof_proba[:, problem.origin]
                sample = sample.within(problem.origin >= 0)
                annotators = measure_annotators(
                    annotators, ballots, sample, trusted[some], held_out
                )
        conflicts = conflicting(self._identical(survey), audit.given)
        named = audit.named(labels.classes, conflicts, trusted != BLANK)
        own = found.teacher.out_of_fold() if isinstance(found.teacher, EstimatorTeacher) else None
        return FitResult(found.model, found.plain, named, found.verdict, summary, annotators, own)

    def label_sets(self, classes: Labels, sets: LabelSets) -> FitResult:
        problem, survey = self._problem(sets, sets.is_checked)
        teacher = LabelSetTeacher(problem)
        chosen = search_label_sets(teacher, self.progress)
        origin = np.full(len(self.weights), -1)
        origin[slice(None) if survey is None else survey.searched] = problem.origin
        unseen = np.flatnonzero(origin < 0)

        def logits(model: Scorer) -> Floats:
            if survey is not None:
                return logits_of(model, self.features)[:, unseen]
            return (
                model.logits(teacher.inputs(unseen)) if len(unseen) else np.zeros((len(classes), 0))
            )

        return label_set_result(
            teacher,
            chosen,
            sets,
            classes,
            origin=origin,
            unseen_logits=logits,
            weights=self.weights,
            sample=self.sample,
            identical=self._identical(survey),
        )

    def _problem(self, evidence: Seen, checked: Bools) -> tuple[Problem[Seen], Survey | None]:
        features, weights, groups, survey = self.features, self.weights, self.groups, None
        if self.sample_size is not None:
            self.progress("Reading rows", 0, 2)
            usable = (weights > 0) & (evidence.given != BLANK)
            survey = Survey.of(
                features, usable, self.sample_size, self.rng, groups=groups, needed=checked
            )
            self.progress("Reading rows", 1, 2)
            some = survey.searched
            features, evidence, weights = take(features, some), evidence.take(some), weights[some]
            groups = None if groups is None else groups[some]
            self.progress("Reading rows", 2, 2)
        problem = Problem.of(
            features,
            evidence,
            self.rng,
            types=self.types,
            weights=weights,
            groups=groups,
            device=self.device,
        )
        return problem, survey

    def _identical(self, survey: Survey | None) -> Ints:
        return identical_rows(self.features) if survey is None else survey.identical
