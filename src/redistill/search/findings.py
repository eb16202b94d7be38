"""What a search for a classifier hands on, whichever kind of model it fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.noise.evidence import Evidence, Flips
from redistill.noise.judge import Judgement, withheld
from redistill.search.geometry import Geometry
from redistill.search.problem import Problem, Split
from redistill.search.summary import Summary
from redistill.search.verdict import Verdict, no_signal


class Scorer(Protocol):
    def logits(self, features: Any, /) -> Floats:
        """Return class-major logits."""
        ...


class Student(Protocol):
    """Learns class-major `chances` of the problem's rows, for a correction."""

    def held_out(self, chances: Floats, split: Split) -> Floats:
        """Return scores for the split's held rows, from a fit without them."""
        ...

    def mixed(self, chances: Floats, shares: Floats, shift: Floats) -> Scorer:
        """Return the search's model and this student, mixed by `shares`, plus `shift`."""
        ...


@dataclass(frozen=True, eq=False)
class Findings:
    predictor: Scorer
    plain: Scorer
    judgement: Judgement  # Of the caller's rows.
    verdict: Verdict
    summary: Summary
    logits: Floats  # Of the true class, held out, for the problem's rows.
    flips: Flips
    balance: Floats | None  # What `predictor` adds to its logits to even out the classes.
    plain_predicted: Callable[[], Ints]  # The plain model's held-out class for each of those rows.
    geometry: Geometry | None = None  # If the search chose one.
    student: Student | None = None  # If it is not to be kernel ridge.

    @classmethod
    def without_signal(
        cls,
        problem: Problem[Evidence],
        given: Ints,
        plain: Scorer,
        method: str,
        settings: dict[str, float | int | str],
        plain_predicted: Callable[[], Ints],
        student: Student | None = None,
    ) -> "Findings":
        """Keep the plain model, and judge no row."""
        judgement, nothing = withheld(given, problem.classes), np.zeros(0, int)
        kept = np.eye(problem.classes, dtype=np.float32)
        summary = Summary.of(
            method,
            settings,
            kept,
            judgement,
            labels=nothing,
            predicted=nothing,
            plain_predicted=nothing,
        )
        logits = np.zeros((problem.classes, len(problem)), np.float32)
        flips, verdict = Flips(kept, kept, problem.labels), no_signal(len(problem))
        return cls(
            plain,
            plain,
            judgement,
            verdict,
            summary,
            logits,
            flips,
            None,
            plain_predicted,
            student=student,
        )

    @property
    def predicted(self) -> Ints:
        """The held-out class of each of the problem's rows."""
        offsets = 0 if self.balance is None else self.balance[:, None]
        return (self.logits + offsets).argmax(axis=0)
