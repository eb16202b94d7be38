"""One way to fit, and the blend of what several such ways fitted.

Logits are class-major: (n_classes, n_samples).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from redistill.arrays import Floats
from redistill.folds.problem import Split
from redistill.linear.features import LinearScorer
from redistill.linear.model import LinearModel
from redistill.teachers.base import Teacher

Taught = TypeVar("Taught", bound=Teacher[Any], contravariant=True)


class Scorer(Protocol):
    """A fitted model. To be saved, it must be a dataclass among its candidate's `records`."""

    def logits(self, features: Any, /) -> Floats: ...


class Candidate(ABC, Generic[Taught]):
    """A candidate keeps no state. What it shares with others it asks of the teacher.

    Attributes:
        name: What the summary calls it.
        family: Those that share their work have one, and are fitted in turn.
        is_plain: Whether it takes the labels at their word, and so is part of the model to beat.
        audits: Whether it scores every row out of fold, to have a say in the audit.
        records: For each stored kind of scorer that is its own, the dataclass.
    """

    name: str
    family = ""
    is_plain = False
    audits = False
    records: ClassVar[dict[str, type]] = {}

    @property
    def title(self) -> str:
        return f"the {self.name}"

    def applies(self, teacher: Taught) -> bool:
        return True

    def competes(self, teacher: Taught) -> bool:
        """Whether it may join our blend, whose members give logits of the true class."""
        return not self.is_plain

    @abstractmethod
    def fit(self, teacher: Taught, split: Split) -> Scorer:
        """Learn from `teacher.problem.indices(split)`, which are all rows for the whole split."""

    def held_out(self, teacher: Taught, split: Split) -> Floats:
        """Return the logits of the split's held rows, from a fit that never saw them."""
        return self.fit(teacher, split).logits(teacher.inputs(teacher.problem.order[split.held]))

    def out_of_fold(self, teacher: Taught, splits: list[Split]) -> list[Floats]:
        """Return `held_out` for each split."""
        return [self.held_out(teacher, split) for split in splits]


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
        pairs = zip(self.weights, self.scorers, strict=True)
        terms = (weight[:, None] * scorer.logits(features) for weight, scorer in pairs)
        return sum(terms, self.offsets[:, None])
