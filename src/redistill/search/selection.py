"""The one search: fit each candidate on the folds, blend them, and judge the blend.

Logits are class-major: (n_classes, n_samples).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.candidates.base import Blend, Candidate, Scorer
from redistill.folds.problem import Split
from redistill.progress import Progress
from redistill.search.verdict import Verdict, fall_back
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

    def competes(self, candidate: Candidate[Any]) -> bool: ...

    def weigh(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Return (n_members, n_classes) weights and (n_classes,) offsets, learnt from `rows`."""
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
class Selection(Generic[Judged]):
    """Without signal there is no criterion and no verdict, and `model` is the plain one."""

    model: Scorer
    method: str  # In words.
    held_out: Floats  # The model's logits of the rows that were compared.
    plain: CrossFit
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
    problem, fits = teacher.problem, []
    for done, candidate in enumerate(candidates):
        progress(STAGE, done, len(candidates))
        if (teacher.has_signal or candidate.is_plain) and candidate.applies(teacher):
            every_row = candidate.audits or (checked and candidate.is_plain)
            scored = problem.fifths() if every_row else splits if teacher.has_signal else []
            parts = [candidate.held_out(teacher, split) for split in scored if split.folds]
            oof_logits = np.hstack(parts) if parts else np.zeros((problem.classes, 0), np.float32)
            fits.append(CrossFit(candidate, candidate.fit(teacher, problem.whole), oof_logits))
    progress(STAGE, len(candidates), len(candidates))
    (plain,) = (fit for fit in fits if fit.candidate.is_plain)
    held = slice(0, splits[-1].stop)
    plain_model = plain.scorer, plain.candidate.title, plain.oof_logits[:, held], plain
    if not teacher.has_signal:
        return Selection(*plain_model)

    criterion = criterion_for(fits)
    rivals = [fit for fit in fits if criterion.competes(fit.candidate)]
    members = np.stack([fit.oof_logits[:, held] for fit in rivals])
    # No row is judged by a blend that it helped to choose.
    halves = np.unique(problem.cv_groups[held], return_inverse=True)[1] % 2
    ours = np.empty_like(members[0])
    for half in (0, 1):
        weights, offsets = criterion.weigh(members, np.flatnonzero(halves != half))
        logits = criterion.comparable(np.einsum("jk,jkn->kn", weights, members) + offsets[:, None])
        ours[:, halves == half] = logits[:, halves == half]
    verdict = criterion.compare(ours, plain.oof_logits[:, held])
    weights, offsets = criterion.weigh(members, np.arange(held.stop))
    if criterion.gives_way(verdict) or not weights.any():
        return Selection(*plain_model, criterion, fall_back(verdict))
    sizes = criterion.kept(np.einsum("jk,jkn->jkn", weights, members).std(axis=1).mean(axis=1))
    kept = [at for at in np.argsort(-sizes, kind="stable") if sizes[at] > 0]
    model = Blend.of([(weights[at], rivals[at].scorer) for at in kept], offsets)
    *most, least = (rivals[at].candidate.name for at in kept)
    method = f"a blend of the {', '.join(most)} and {least}" if most else f"the {least}"
    return Selection(model, method, ours, plain, criterion, verdict)
