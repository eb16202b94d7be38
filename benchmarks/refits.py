"""Fits of one case with many draws of checks. What the checks cannot change is computed once."""

from dataclasses import replace
from functools import cache

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.inference import Evidence, Posterior
from redistill.evidence.kinds import LabelKind
from redistill.evidence.labels import BLANK, Observed
from redistill.folds.problem import Problem, Split
from redistill.input_types import InputTypes
from redistill.intervals import Sample
from redistill.models.base import Fit, Lesson
from redistill.models.builtin import BuiltIn
from redistill.progress import silent
from redistill.search.classes import ClassSearch, Findings
from redistill.search.labels import EncodedLabels


class _Remembering(BuiltIn):
    """The teacher and the plain models learn from the labels alone."""

    def __init__(self, problem: Problem[Observed]) -> None:
        super().__init__(problem, silent, balanced=False, xi_curve=False)
        self._lessons: dict[Split, Lesson] = {}
        self._plain: dict[str, Fit] = {}

    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        if split not in self._lessons:
            lesson, learnt = super().teach(split, evidence), {}

            def learn(found: Posterior) -> dict[str, Fit]:
                if (key := hash(found.proba.tobytes())) not in learnt:
                    learnt[key] = lesson.learn(found)
                return learnt[key]

            self._lessons[split] = replace(lesson, learn=learn)
        return self._lessons[split]

    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        if not self._plain:
            kept, self._plain = dict(vars(self)), super().plain(splits)
            vars(self).update(kept | {"_plain": self._plain})  # It lets go of the lift.
        return self._plain


class Refits:
    """Takes the steps of `Classifier.fit`, on the same folds each time."""

    def __init__(self, x: Floats, observed: Observed, types: InputTypes | None = None) -> None:
        self.observed = observed
        self.models = _Remembering(Problem.of(x, observed, np.random.default_rng(0), types=types))
        nobody = np.full(len(x), BLANK)
        self.unchecked = cache(lambda: self.fit(nobody, Sample.of(nobody >= 0)))

    def fit(self, trusted: Ints, sample: Sample) -> Findings:
        labels = EncodedLabels(
            np.arange(self.observed.classes),
            self.observed,
            trusted,
            kind=LabelKind.stated("judged"),
        )
        search = ClassSearch(
            lambda *_: self.models, labels, sample, "accuracy", silent, every_row=True
        )
        return search.findings(search.learnt, np.random.default_rng(0))
