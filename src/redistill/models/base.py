"""What a search asks of its models, and the blend of what they fitted.

Logits are class-major: (n_classes, n_samples).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, host, is_tensor, like
from redistill.evidence.checks import Features
from redistill.evidence.inference import Evidence, Posterior
from redistill.evidence.labels import Observed
from redistill.evidence.posterior import probabilities
from redistill.evidence.reading import Scores
from redistill.folds.problem import Problem, Split
from redistill.linear.features import LinearScorer
from redistill.linear.model import LinearModel


class Scorer(Protocol):
    """A fitted model. To be saved, it must be a dataclass among `estimators.storage.RECORDS`."""

    def logits(self, features: Any, /) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and the `logits` of some of the problem's rows by fits that never saw them."""

    scorer: Scorer
    logits: Floats

    @classmethod
    def across(cls, fits: Iterable["Fit"]) -> "Fit":
        """Join the fit to every row, which comes first, with the splits' held-out logits."""
        listed = list(fits)
        return cls(listed[0].scorer, np.hstack([one.logits for one in listed]))


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the models of one split make of the labels.

    Attributes:
        scores: Of every row, each by a fit that never saw it.
        learn: Given the posterior that they lead to, returns models of the true class by name:
            the teacher as the posterior read it, and its student.
        review: Given a posterior that overrules the labels, returns the lesson of a teacher that
            has learnt it. Its boundaries lie where the rows thin out, and not where the labels did.
    """

    scores: Scores
    learn: Callable[[Posterior], dict[str, Fit]]
    review: Callable[[Posterior], "Lesson"] | None = None


class Models(ABC):
    """Where a search gets held-out scores, students, and plain models to beat.

    Attributes:
        has_signal: Whether the inputs predict the labels.
        reads_columns: Whether a table's columns may tell of the labels, besides any rich input.
        is_small: Whether the splits may be fitted side by side.
        settings: What the models chose, for the summary.
        xi_curve: The held-out agreement of the paper's student at each ξ, if that was asked for.
        rivals: The plain models that may join ours.
        baseline: What the verdict calls the plain model, if it is not our own.
    """

    rivals: tuple[str, ...] = ()
    baseline: str | None = None

    def __init__(self, problem: Problem[Observed]) -> None:
        self.problem, self.has_signal, self.is_small = problem, False, False
        self.reads_columns = not problem.types.is_only_rich
        self.settings: dict[str, float | int | str] = {}
        self.xi_curve: dict[float, float] = {}

    @property
    def features(self) -> Features | None:
        """What errors may follow, besides the scores."""
        return None

    def inputs(self, rows: Ints) -> Any:
        """Return some of the caller's rows, as a scorer takes them."""
        return self.problem.features[rows]

    def out_of_fold(self) -> Floats | None:
        """Return the probabilities that a run must keep, if it cannot keep the models."""
        return None

    def columns(self, rows: Ints) -> Matrix | None:
        """Return the inputs of some of the problem's rows, if they are known."""
        return self.problem.columns(rows)

    @abstractmethod
    def scores(self) -> Scores:
        """Return what the models of the labels say of every row."""

    @abstractmethod
    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        """Learn from the split's rows. `evidence` is the labels alone, without its held rows."""

    @abstractmethod
    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        """Take the labels at their word, and score the held rows of `splits`. It is asked last."""


@dataclass(frozen=True, eq=False)
class Blend:
    """Logits as `Σ_j weights[j] · scorers[j] + offsets`."""

    scorers: list[Scorer]
    weights: Floats  # (n_scorers, n_classes)
    offsets: Floats  # (n_classes,)

    @classmethod
    def of(cls, members: Iterable[tuple[Any, Scorer]], offsets: Floats) -> "Blend":
        """Each weight is a number, or one for each class. Linear models of one input are merged."""
        flat: list[tuple[Floats, Scorer]] = []
        for weight, scorer in members:
            weight = np.broadcast_to(weight, offsets.shape).astype(np.float32)
            if isinstance(scorer, Blend):
                flat += zip(weight * scorer.weights, scorer.scorers, strict=True)
                offsets = offsets + weight * scorer.offsets
            else:
                flat.append((weight, scorer))
        merged: dict[Any, tuple[Floats, Scorer]] = {}
        for weight, scorer in [member for member in flat if member[0].any()] or flat[:1]:
            key: Any = id(scorer)
            if isinstance(scorer, LinearScorer):
                key, old = (scorer.scaling, scorer.kernel), scorer.model
                model = LinearModel(old.coef * weight[:, None], old.intercept * weight)
                if key in merged and isinstance(other := merged[key][1], LinearScorer):
                    model += other.model
                weight, scorer = np.ones_like(weight), replace(scorer, model=model)
            elif key in merged:
                weight = weight + merged[key][0]
            merged[key] = weight, scorer
        weights, scorers = zip(*merged.values(), strict=True)
        return cls(list(scorers), np.array(weights), offsets.astype(np.float32))

    def logits(self, features: Any) -> Floats:
        return host(logits_beside(self, features))


@dataclass(frozen=True, eq=False)
class Flipped:
    """The chances of each label, from a model of the true class and a transition matrix."""

    scorer: Scorer
    transition: Floats

    def logits(self, features: Any) -> Floats:
        return through(self.transition, self.scorer.logits(features))


@dataclass(frozen=True, eq=False)
class FlippedLabels:
    """The same for several labels a row, each with its chances of being missed and spurious."""

    scorer: Scorer
    missed: Floats
    spurious: Floats

    def logits(self, features: Any) -> Floats:
        return self.through(self.scorer.logits(features))

    def through(self, logits: Floats) -> Floats:
        span = (1 - self.missed - self.spurious)[:, None]
        chances = self.spurious[:, None] + span / (1 + np.exp(-logits.clip(-30, 30).astype(float)))
        return np.log(chances / (1 - chances)).astype(np.float32)


def through(transition: Floats, logits: Floats) -> Floats:
    return np.log(transition.T @ probabilities(logits) + 1e-9).astype(np.float32)


def logits_beside(model: Scorer, features: Any) -> Floats:
    """Score rows on their device, if they are on one. Only linear models run there."""
    if isinstance(model, Blend):
        parts = zip(model.weights[..., None], model.scorers, strict=True)
        terms = (_single(weight, features) * logits_beside(one, features) for weight, one in parts)
        return sum(terms, _single(model.offsets[:, None], features))
    if isinstance(model, LinearScorer) and is_tensor(features):
        return model.logits_beside(features)
    return _single(model.logits(host(features)), features)


def _single(values: Floats, features: Any) -> Floats:
    return like(values, features).float() if is_tensor(features) else values
