"""A fit of tagged sentences. It is a search on their tokens, with each sentence held out whole."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.inference import Evidence, Posterior
from redistill.evidence.kinds import JUDGED, LabelKind
from redistill.evidence.labels import Observed, SingleLabels
from redistill.evidence.posterior import probabilities
from redistill.figures.audit import with_soft_targets
from redistill.figures.entities import METRIC, Matches, compare_taggers
from redistill.figures.result import FitResult
from redistill.figures.tags import Tagged, audit_sentences, measure_tags, summarise_tags
from redistill.figures.verdict import FEWEST_ROWS, Verdict, fall_back, no_signal
from redistill.folds.problem import Problem, Split
from redistill.input_types import InputTypes
from redistill.intervals import NO_SAMPLE, Sample
from redistill.models.base import Fit, Lesson
from redistill.models.builtin import LITTLE_NOISE, BuiltIn
from redistill.models.probabilities import GivenProbabilities
from redistill.progress import Progress
from redistill.search.classes import ClassSearch, Findings
from redistill.search.given import Named, judge_batch
from redistill.search.labels import EncodedLabels

KIND = LabelKind(JUDGED, "inputs", is_rich=True)
_TYPES = InputTypes(None, is_rich=True, is_only_rich=True)
_NOTHING: Any = None  # There is no plain model, and so no verdict.


class _TokenModels(BuiltIn):
    """Wrong tags follow the words, so a model of the given ones is sure of them.

    Such a model is therefore left out of the blend once errors show, or checks overrule the tags.
    """

    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        lesson = super().teach(split, evidence)
        if (review := lesson.review) is None:
            return lesson

        def overruled(found: Posterior) -> Lesson:
            self.rivals, second = (), review(found)
            return replace(second, learn=lambda again: dict([*second.learn(again).items()][1:]))

        return replace(lesson, review=overruled)

    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        if self.has_signal and self._noise_rate >= LITTLE_NOISE:
            self.rivals = ()
        return super().plain(splits)


@dataclass(frozen=True, eq=False)
class TagFitting:
    """`groups` is equal for sentences that are to be held out together."""

    tagged: Tagged
    groups: Ints
    rng: np.random.Generator
    progress: Progress
    device: str | None = None

    def fit(self, features: Floats) -> FitResult:
        """The given tags cannot choose between the two models. Only random checks can."""
        search = self._search(features, _TokenModels, balanced=False, xi_curve=False)
        learnt, sentences, sample = search.learnt, self.tagged.sentences, self.tagged.sample
        found, ours, plain = search.findings(learnt, self.rng), learnt.ours, learnt.plain
        result = self._audited(found)
        checks, verdict = result.details.checks, no_signal(len(sentences.records), METRIC)
        if found.verdict.signal:
            verdict = Verdict("cannot tell", "given tags", METRIC, 0, -1, 1, verdict.rows)
        if len(sample) >= FEWEST_ROWS and len(learnt.rows):
            scored, true = search.scored(learnt), sentences.entities(self.tagged.trusted)
            own, rival, unaided = (
                Matches.of(sentences.entities(sentences.chain(probabilities(one)).best), true)
                for one in (scored.ours, scored.plain, scored.unaided)
            )
            verdict = compare_taggers(own, rival, sample, "checked rows")
            if verdict.outcome == "worse":
                ours, own, verdict = plain, rival, fall_back(verdict)
            checks = replace(
                checks,
                accuracy=own.estimate(sample),
                plain_accuracy=rival.estimate(sample),
                unchecked_accuracy=unaided.estimate(sample),
            )
        method = ours.method + ", corrected by the checked rows" * bool(
            checks and ours is not plain
        )
        settings = dict(sorted(search.models.settings.items()))
        details = replace(result.details, method=method, settings=settings, checks=checks)
        return FitResult(ours.scorer, plain.scorer, result.audit, verdict, details)

    def judge_held_out(self, proba: Floats) -> FitResult:
        """`proba` is (n_tokens, n_tags), of the given tags."""
        proba = proba.astype(np.float32) + np.float32(1e-12)
        proba /= proba.sum(axis=1, keepdims=True)
        search = self._search(proba, lambda problem, _: GivenProbabilities(problem))
        return self._audited(search.findings(search.learnt, self.rng))

    def judge_batch(self, proba: Floats, earlier: Floats, *, has_drifted: bool) -> FitResult:
        """`proba` is of the true tags, from a model whose own had the transition `earlier`."""
        labels, sample = self._labels(), self.tagged.sample
        tokens = judge_batch(
            proba.T, labels, NO_SAMPLE, earlier, KIND, has_drifted=has_drifted, agreement=None
        )
        believed: Any = with_soft_targets(tokens.audit, labels.classes, tokens.details)
        audit = audit_sentences(self.tagged, believed.soft_targets.T, has_signal=True)
        checks, sentences = measure_tags(self.tagged, None), self.tagged.sentences
        if checks and len(sample) >= FEWEST_ROWS:
            sides = map(sentences.entities, (sentences.chain(proba.T).best, self.tagged.trusted))
            checks = replace(checks, accuracy=Matches.of(*sides).estimate(sample))
        details = summarise_tags(audit, tokens.details.noise_range, checks, KIND)
        return FitResult(Named(labels.classes), _NOTHING, audit, _NOTHING, details)

    def _audited(self, found: Findings) -> FitResult:
        tags = np.array(self.tagged.sentences.tags, object)
        audit = audit_sentences(self.tagged, found.audit.proba(len(tags)), found.verdict.signal)
        details = summarise_tags(audit, found.bounds, measure_tags(self.tagged, found.proba), KIND)
        return FitResult(Named(tags), _NOTHING, audit, _NOTHING, details)

    def _labels(self) -> EncodedLabels:
        tags, given = np.array(self.tagged.sentences.tags, object), self.tagged.given
        return EncodedLabels(tags, SingleLabels(given, len(tags)), self.tagged.trusted, kind=KIND)

    def _search(self, features: Floats, kind: Any, **settings: Any) -> ClassSearch:
        owners, drawn = self.tagged.sentences.records.owners, self.tagged.sample
        chances = np.zeros(len(self.groups))
        chances[drawn.rows] = 1 / drawn.weights
        sample = replace(Sample.of(chances[owners]), unmeasured=drawn.unmeasured)

        def models(observed: Observed, progress: Progress) -> Any:
            how: dict[str, Any] = {"groups": self.groups[owners], "device": self.device}
            problem = Problem.of(
                features, observed, self.rng, types=_TYPES, has_copies=False, **how
            )
            return kind(problem, progress, **settings)

        return ClassSearch(models, self._labels(), sample, "accuracy", self.progress)
