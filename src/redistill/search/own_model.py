"""The search with the caller's own kind of model as teacher and student."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.model import LinearModel
from redistill.noise.evidence import Evidence, SingleLabels
from redistill.noise.judge import judge
from redistill.progress import Progress
from redistill.search.findings import Findings
from redistill.search.probabilities import logs_alone, reader_of, with_logs
from redistill.search.problem import Problem, Split
from redistill.search.reader import Reading
from redistill.search.selection import select
from redistill.search.summary import Summary, blend_in_words
from redistill.search.teacher import targets_of

TEACHER = "teacher read through the flips"
STUDENT = "posterior student"
WARY = "student of the trusted labels"
PLAIN = "your estimator on the given labels"
STAGE = "Fitting your estimator"
LEAST_TRUST = 0.2  # A row whose targets sum to less is left out.

Fitted: TypeAlias = Callable[[Any], Floats]  # From inputs to class-major probabilities.


class Learner(Protocol):
    """The caller's model and inputs. Rows are numbered as the caller's."""

    @property
    def is_numeric(self) -> bool:
        """Whether the problem's features are the inputs, and not just hashes of them."""
        ...

    def take(self, rows: Ints) -> Any: ...

    def fit(self, rows: Ints, targets: Floats, weights: Floats) -> Fitted: ...


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Logits as the sum of linear readings of some models' probabilities."""

    members: list[tuple[Fitted, LinearModel]]

    def logits(self, inputs: Any) -> Floats:
        scores = [read.logits(with_logs(model(inputs)).T) for model, read in self.members]
        return np.sum(scores, axis=0)


@dataclass(frozen=True, eq=False)
class _Fits:
    """Fits to class-major targets of the problem's rows."""

    problem: Problem[Evidence]
    learner: Learner

    def on(self, targets: Floats, split: Split) -> Fitted:
        problem, places, trust = self.problem, self.problem.places(split), targets.sum(axis=0)
        places = places[trust[places] >= min(LEAST_TRUST, trust[places].max())]
        weights = problem.weights[places] * trust[places]
        return self.learner.fit(problem.order[places], targets[:, places], weights)

    def held(self, model: Fitted, split: Split) -> Floats:
        return model(self.learner.take(self.problem.order[split.held]))

    def student(self, targets: Floats, split: Split) -> Floats:
        chances = self.held(self.on(targets, split), split)
        return logs_alone(len(chances)).logits(with_logs(chances).T)


@dataclass(frozen=True, eq=False)
class _Student:
    fits: _Fits
    old: Ensemble

    def held_out(self, chances: Floats, split: Split) -> Floats:
        return self.fits.student(chances, split)

    def mixed(self, chances: Floats, shares: Floats, shift: Floats) -> Ensemble:
        new = self.fits.on(chances, self.fits.problem.whole)
        read = LinearModel(logs_alone(len(chances)).coef * shares[1], shift)
        return Ensemble([*((one, old * shares[0]) for one, old in self.old.members), (new, read)])


def search_with(
    learner: Learner,
    problem: Problem[Evidence],
    given: Ints,
    *,
    balanced: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Findings:
    """Fit and audit. `given` holds the labels of the caller's rows."""
    fits, fifths, splits = _Fits(problem, learner), problem.fifths(), problem.splits()
    labels = SingleLabels(problem.labels, problem.classes).shares(slice(None))
    logs, steps = logs_alone(problem.classes), len(splits) + 2
    progress(STAGE, 0, steps)
    teacher = fits.on(labels, problem.whole)
    plain = Ensemble([(teacher, logs)])

    @cache
    def without(*parts: Split) -> dict[Split, Floats]:
        folds = set.intersection(*(set(part.folds) for part in parts))
        model = fits.on(labels, Split(tuple(sorted(folds))))
        return {part: fits.held(model, part) for part in parts}

    def read(blind: Split | None) -> Reading | None:
        """Read each fifth by a fit that saw neither it nor the `blind` one."""
        parts = [part for part in fifths if part != blind]
        pairs = ([one for one in fifths if one in (part, blind)] for part in parts)
        chances = np.hstack([without(*pair)[part] for pair, part in zip(pairs, parts, strict=True)])
        places = problem.places(blind or problem.whole)
        bounds = [0, *np.cumsum([part.stop - part.start for part in parts])]
        reader = reader_of(chances, problem.evidence, places, problem.weights[places], bounds)
        return reader.read() if blind or reader.has_signal() else None

    def lessons(reading: Reading) -> dict[str, Floats]:
        """A flexible student copies its teacher's mistakes, so one learns no new label."""
        targets = targets_of(problem, reading)
        return {STUDENT: targets, WARY: targets * labels}

    def plain_predicted() -> Ints:
        return np.concatenate([without(part)[part].argmax(axis=0) for part in fifths])

    reading = None if problem.is_tiny else read(None)
    if reading is None:
        progress(STAGE, steps, steps)
        return Findings.without_signal(
            problem, given, plain, PLAIN, {}, plain_predicted, student=_Student(fits, plain)
        )
    held, flips = [], []
    for done, split in enumerate(splits, start=1):
        progress(STAGE, done, steps)
        blind = read(split)
        assert blind is not None
        flips.append(blind.flips)
        own = blind.model.logits(with_logs(without(split)[split]).T)
        held.append([own, *(fits.student(one, split) for one in lessons(blind).values())])
    progress(STAGE, steps - 1, steps)

    chances = reading.posterior()
    balance = problem.balance(chances) if balanced else None
    candidates = dict(zip((TEACHER, STUDENT, WARY), np.concatenate(held, axis=2), strict=True))
    plain_classes = plain_predicted()[: splits[-1].stop]
    chosen = select(problem, candidates, plain_classes, flips, balance=balance, rng=rng)
    predictor = plain
    if chosen.shares:
        members = (
            [(teacher, reading.model * chosen.shares[TEACHER])] if TEACHER in chosen.shares else []
        )
        members += [
            (fits.on(targets, problem.whole), logs * chosen.shares[name])
            for name, targets in lessons(reading).items()
            if name in chosen.shares
        ]
        if balance is not None:
            members[0] = members[0][0], members[0][1] + LinearModel(0 * logs.coef, balance)
        predictor = Ensemble(members)
    progress(STAGE, steps, steps)
    judgement = judge(chances, problem.labels, problem.judgeable()).spread(problem.origin, given)
    summary = Summary.of(
        blend_in_words(chosen.shares) if chosen.shares else PLAIN,
        {},
        reading.flips.matrix,
        judgement,
        labels=problem.labels,
        predicted=chosen.predicted,
        plain_predicted=plain_classes,
    )
    return Findings(
        predictor,
        plain,
        judgement,
        replace(chosen.verdict, plain=PLAIN),
        summary,
        reading.logits,
        reading.flips,
        balance if chosen.shares else None,
        plain_predicted,
        student=_Student(fits, predictor),
    )
