"""The one search: fit each candidate on the folds, blend them, and judge the blend.

Logits are class-major: (n_classes, n_samples).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.candidates.base import Blend, Candidate, Scorer
from redistill.figures.verdict import Verdict, fall_back
from redistill.folds.problem import Split
from redistill.parallel import each
from redistill.progress import Progress
from redistill.teachers.base import Teacher

STAGE = "Comparing models"


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One candidate's fit to every row, and its out-of-fold logits for the first rows or all."""

    candidate: Candidate[Any]
    scorer: Scorer
    oof_logits: Floats


class Criterion(Protocol):
    """How one form of label weighs candidates and compares models, on the first rows."""

    def weigh(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Return (n_members, n_classes) weights and (n_classes,) offsets, learnt from `rows`."""
        ...

    def weigh_plain(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The same, taking the labels at their word. It is asked only of two members or more."""
        ...

    def kept(self, sizes: Floats) -> Floats:
        """Given how much each member adds to the blend, return zero for those to leave out."""
        ...

    def comparable(self, logits: Floats) -> Floats:
        """Put one half's blend on a scale that the other half's shares."""
        ...

    def compare(self, ours: Floats, plain: Floats) -> Verdict: ...

    def gives_way(self, verdict: Verdict) -> bool:
        """Whether to keep the plain model."""
        ...


Judged = TypeVar("Judged", bound=Criterion)


@dataclass(frozen=True, eq=False)
class Blended:
    model: Scorer
    method: str  # In words.
    held_out: Floats  # Logits of the first rows, none by weights that it helped to choose.


@dataclass(frozen=True, eq=False)
class Selection(Generic[Judged]):
    """Without signal there is no criterion and no verdict, and the plain model is `kept`."""

    kept: Blended
    plain: Blended
    criterion: Judged | None = None
    verdict: Verdict | None = None


def search(
    teacher: Teacher[Any],
    candidates: Sequence[Candidate[Any]],
    criterion_for: Callable[[list[CrossFit]], Judged],
    *,
    splits: list[Split],
    checked: bool,
    progress: Progress,
) -> Selection[Judged]:
    """Compare on the held rows of `splits`. With `checked` rows, the plain model scores all."""
    problem = teacher.problem

    def cross_fit(candidate: Candidate[Any]) -> CrossFit | None:
        if not (teacher.has_signal or candidate.is_plain) or not candidate.applies(teacher):
            return None
        every_row = candidate.audits or (checked and candidate.is_plain)
        scored = problem.fifths() if every_row else splits if teacher.has_signal else []
        parts = candidate.out_of_fold(teacher, [split for split in scored if split.folds])
        oof_logits = np.hstack(parts) if parts else np.zeros((problem.classes, 0), np.float32)
        return CrossFit(candidate, candidate.fit(teacher, problem.whole), oof_logits)

    def turn(some: list[Candidate[Any]]) -> list[CrossFit | None]:
        return list(map(cross_fit, some))

    turns, tried = [[candidate] for candidate in candidates], []
    if teacher.is_small:
        turns = [list(family) for _, family in groupby(candidates, lambda one: one.family)]
    progress(STAGE, 0, len(candidates))
    for found in each(turn, turns, is_worth_it=teacher.is_small):
        tried += found
        progress(STAGE, len(tried), len(candidates))
    fits = [fit for fit in tried if fit is not None]
    plains = [fit for fit in fits if fit.candidate.is_plain]
    plain = Blended(plains[0].scorer, plains[0].candidate.title, plains[0].oof_logits)
    if not teacher.has_signal:
        return Selection(plain, plain)

    criterion, stop = criterion_for(fits), splits[-1].stop
    if len(plains) > 1:
        scored = plain.held_out.shape[1]
        plain = (
            _blend(plains, criterion.weigh_plain, criterion, problem.cv_groups[:scored]) or plain
        )
    rivals = [fit for fit in fits if fit.candidate.competes(teacher)]
    ours = _blend(rivals, criterion.weigh, criterion, problem.cv_groups[:stop]) or plain
    verdict = criterion.compare(ours.held_out[:, :stop], plain.held_out[:, :stop])
    if ours is plain or criterion.gives_way(verdict):
        return Selection(plain, plain, criterion, fall_back(verdict))
    return Selection(ours, plain, criterion, verdict)


def _blend(
    fits: list[CrossFit],
    weigh: Callable[[Floats, Ints], tuple[Floats, Floats]],
    criterion: Criterion,
    cv_groups: Ints,
) -> Blended | None:
    """Blend on the first rows, which have these `cv_groups`. Return None if no fit has a weight."""
    members = np.stack([fit.oof_logits[:, : len(cv_groups)] for fit in fits])
    halves, held_out = np.unique(cv_groups, return_inverse=True)[1] % 2, np.empty_like(members[0])
    for half in (0, 1):
        weights, offsets = weigh(members, np.flatnonzero(halves != half))
        logits = criterion.comparable(np.einsum("jk,jkn->kn", weights, members) + offsets[:, None])
        held_out[:, halves == half] = logits[:, halves == half]
    weights, offsets = weigh(members, np.arange(len(cv_groups)))
    terms = [weight[:, None] * member for weight, member in zip(weights, members, strict=True)]
    sizes = criterion.kept(np.array([term.std(axis=0).mean() for term in terms]))
    if not sizes.any():
        return None
    offsets = offsets + sum(terms[at].mean(axis=1) for at in np.flatnonzero(sizes == 0))
    kept = [at for at in np.argsort(-sizes, kind="stable") if sizes[at] > 0]
    *most, least = dict.fromkeys(fits[at].candidate.name for at in kept)
    return Blended(
        Blend.of([(weights[at], fits[at].scorer) for at in kept], offsets),
        f"a blend of the {', '.join(most)} and {least}" if most else f"the {least}",
        held_out,
    )
