"""From rows and their labels to a `FitResult`, whether the rows fit in memory or not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix, host
from redistill.evidence.ballots import Ballots
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK, Observations, Observed
from redistill.figures.annotators import allowing_for_each_other, measure_annotators
from redistill.figures.audit import conflicting
from redistill.figures.result import FitResult
from redistill.figures.summary import Summary
from redistill.figures.verdict import FEWEST_ROWS
from redistill.folds.duplicates import copies_of
from redistill.folds.problem import Problem, Seen
from redistill.folds.survey import Survey, take
from redistill.input_types import InputTypes
from redistill.intervals import Sample
from redistill.linear.store import Store
from redistill.models.base import Models, Scorer
from redistill.progress import Progress
from redistill.search.ahead import ahead_of
from redistill.search.classes import ClassSearch
from redistill.search.label_sets import fit_label_sets
from redistill.search.labels import EncodedLabels
from redistill.search.large.extension import Extension
from redistill.search.large.passes import logits_of

ModelsOf: TypeAlias = Callable[[Problem[Observed], Progress], Models]


@dataclass(frozen=True, eq=False)
class Fitting:
    """One call of `Classifier.fit`.

    With a `sample_size`, `features` is a store. The search sees a sample of its rows, and what it
    finds is then extended to them all.
    """

    features: Matrix | Store
    types: InputTypes | None
    weights: Floats
    groups: Ints | None
    sample: Sample  # The checked rows that were drawn at random.
    rng: np.random.Generator
    progress: Progress
    sample_size: int | None = None
    device: str | None = None
    times: Floats | None = None
    has_copies: bool = True  # Whether rows with the same features are copies.

    def one_class(self, labels: EncodedLabels, models_of: ModelsOf, scoring: str) -> FitResult:
        fitting, survey = self._in_memory(labels.to_fit(), labels.is_checked)
        own = labels if survey is None else labels.take(survey.searched)
        search = fitting._search(own, models_of, scoring)
        if fitting.times is not None and len(fitting.sample) >= FEWEST_ROWS:
            search.ahead = ahead_of(
                fitting.times, lambda past: fitting._before(past)._search(own, models_of, scoring)
            )
        if survey is None:
            found = search.findings(search.learnt, self.rng)
        else:
            rows = self.features, survey, labels, self.weights, self.groups
            found = Extension(*rows, search, self.rng, self.progress).findings()
        audit, annotators, posterior = found.audit, None, found.learnt.posterior
        classes, models = len(labels.classes), search.models
        if isinstance(labels.observed, Ballots):
            audit = replace(audit, suggested=audit.top_classes[:, 0])
            quality = labels.observed.accuracies(audit.proba(classes))
            annotators = pd.DataFrame(quality, index=labels.annotators)
            if isinstance(seen := search.problem.observed, Ballots) and not len(own.filled):
                annotators = allowing_for_each_other(annotators, seen, host(posterior.prior.logits))
            if found.proba is not None and isinstance(own.observed, Ballots):
                checked = search.sample, search.labels.trusted, found.proba
                annotators = measure_annotators(annotators, own.observed, *checked)
        summary = replace(
            Summary.of(
                audit, classes, found.bounds, search.evidence.kind, found.checks, found.held_out
            ),
            method=found.model.method,
            settings=dict(sorted(models.settings.items())),
            disputed_share=posterior.disputed_share,
            xi=np.array([*models.xi_curve]),
            xi_agreement=np.array([*models.xi_curve.values()]),
        )
        conflicts = conflicting(self._identical(survey), audit.given)
        named = audit.named(labels.classes, conflicts, labels.is_checked)
        scorers = found.model.scorer, found.learnt.plain.scorer
        return FitResult(*scorers, named, found.verdict, summary, annotators, models.out_of_fold())

    def label_sets(self, classes: Labels, sets: LabelSets, kind: LabelKind) -> FitResult:
        fitting, survey = self._in_memory(sets, sets.is_checked)
        some = slice(None) if survey is None else survey.searched
        problem, origin = fitting._problem(sets.take(some)), np.full(len(self.weights), -1)
        origin[some] = problem.origin
        unseen = np.flatnonzero(origin < 0)

        def logits(model: Scorer) -> Floats:
            if survey is not None:
                return logits_of(model, self.features)[:, unseen]
            return model.logits(problem.features[unseen]) if len(unseen) else sets.marks[:, :0]

        rows = origin, logits, self.weights, self.sample, self._identical(survey)
        return fit_label_sets(problem, sets, classes, kind, *rows, self.progress)

    def _search(self, labels: EncodedLabels, models_of: ModelsOf, scoring: str) -> ClassSearch:
        def models(observed: Observed, progress: Progress) -> Models:
            return models_of(self._problem(observed), progress)

        return ClassSearch(models, labels, self.sample, scoring, self.progress)

    def _before(self, past: Bools) -> "Fitting":
        return replace(self, weights=self.weights * past, sample=self.sample.within(past))

    def _in_memory(self, observed: Observations, checked: Bools) -> tuple["Fitting", Survey | None]:
        """Return the fit of the rows that the search is to see."""
        if self.sample_size is None:
            return self, None
        self.progress("Reading rows", 0, 2)
        usable, groups = (self.weights > 0) & (observed.given != BLANK), self.groups
        survey = Survey.of(
            self.features, usable, self.sample_size, self.rng, groups=groups, needed=checked
        )
        self.progress("Reading rows", 1, 2)
        some = survey.searched
        fitting = replace(
            self,
            features=take(self.features, some),
            weights=self.weights[some],
            groups=None if groups is None else groups[some],
            sample=self.sample.in_subset(some),
            times=None if self.times is None else self.times[some],
        )
        self.progress("Reading rows", 2, 2)
        return fitting, survey

    def _problem(self, observed: Seen) -> Problem[Seen]:
        return Problem.of(
            self.features,
            observed,
            self.rng,
            types=self.types,
            weights=self.weights,
            groups=self.groups,
            times=self.times,
            device=self.device,
            has_copies=self.has_copies,
        )

    def _identical(self, survey: Survey | None) -> Ints:
        if survey is not None:
            return survey.identical
        copies = copies_of(self.features) if self.has_copies else None
        return np.arange(len(self.weights)) if copies is None else copies
