"""From the evidence of rows that have one class each to a posterior and a model.

The whole procedure, from teacher to student, is run on every row and again without each of some
fifths. So whatever is said of the model rests on rows that no part of it has seen.

Arrays are class-major: (n_classes, n_samples).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.evidence.checks import FEW_CHECKS, Checked, Features
from redistill.evidence.inference import Evidence, Posterior, infer
from redistill.evidence.labels import NoiseModel, Observed
from redistill.evidence.reading import Scores
from redistill.evidence.stacking import distil_stack, fit_stack, some_rows
from redistill.figures.gain import Labelled
from redistill.folds.problem import Problem, Split
from redistill.models.base import Fit, Lesson, Models
from redistill.parallel import each
from redistill.progress import Progress
from redistill.search.blending import Blended, Weigh, blend

MIXES = np.linspace(0, 1, 5)  # How far to go from the model without checks to the one with them.


@dataclass(frozen=True, eq=False)
class Learnt:
    """The models' logits, and all that follows `rows`, are of those, from fits without them.

    Attributes:
        posterior: Of every row, given all the evidence.
        balance: (n_classes,): what `ours` adds to its logits to even out the classes.
        rows: The caller's numbers of the held-out rows. With checks, they are all the problem's.
        proba: The posterior, which knows nothing of a row's own check.
        unaided: What ours would be from less evidence, if that was asked for.
    """

    ours: Blended
    plain: Blended
    posterior: Posterior
    balance: Floats
    rows: Ints
    labelled: Labelled
    proba: Floats
    unaided: Fit | None = None


@dataclass(frozen=True, eq=False)
class _Study:
    """One split's models of the true class, and its posterior of the held rows.

    Only the study of every row keeps its whole `posterior`.
    """

    fits: dict[str, Fit]
    proba: Floats
    likelihood: Floats
    posterior: Posterior | None


def learn(
    models: Models,
    evidence: Evidence,
    splits: list[Split],
    balanced: bool,
    progress: Progress,
    lesser: Evidence | None,
) -> Learnt:
    """Infer the posterior, teach it, and blend. With no `splits`, there is only the plain model.

    Args:
        balanced: Whether every class is to count the same.
        lesser: A part of the evidence, to learn `unaided` from.
    """
    problem, parts = models.problem, [evidence] if lesser is None else [evidence, lesser]
    if not splits:
        posterior, plain = infer(Scores(), evidence), Blended.first_of(models.plain([]))
        labelled = first_rows(problem, evidence, posterior, plain.logits)
        return Learnt(
            plain, plain, posterior, posterior.bias, problem.order[:0], labelled, plain.logits
        )

    def study(split: Split) -> list[_Study]:
        lesson = models.teach(split, evidence.labels_alone.without(split.held))
        return [_study(lesson, part.without(split.held), models.features, split) for part in parts]

    studied: list[list[_Study]] = []
    progress("Teaching", 0, 1 + len(splits))
    for studies in each(study, [problem.whole, *splits], is_worth_it=models.is_small):
        studied.append(studies)
        progress("Teaching", len(studied), 1 + len(splits))
    progress("Comparing models", 0, 1)
    plains = models.plain(splits)
    plain = Blended.first_of(plains)
    if len(plains) > 1:
        plain = blend(plains, partial(_as_given, models, balanced), problem.cv_groups) or plain

    def blended(part: Evidence, studies: Sequence[_Study]) -> Learnt:
        posterior = studies[0].posterior
        assert posterior is not None
        fits = {name: Fit.across(one.fits[name] for one in studies) for name in studies[0].fits}
        proba = np.hstack([one.proba for one in studies])
        labelled = first_rows(
            problem, part, posterior, np.hstack([one.likelihood for one in studies])
        )
        sizes = posterior.proba @ problem.weights + 1
        balance = -np.log(sizes / sizes.mean()) * np.float32(balanced)
        # A blend that is fitted to the posterior itself has its bias already.
        offsets = balance if balanced or part.overrules_labels else posterior.bias
        weigh: Weigh = partial(_as_believed, part, proba, labelled.likelihood, offsets)
        if balanced and problem.classes == 2 and not part.overrules_labels:
            weigh = partial(_cut_as_given, models, weigh)
        rivals = fits | {name: plains[name] for name in models.rivals}
        ours = (blend(rivals, weigh, problem.cv_groups) if fits else None) or plain
        return Learnt(
            ours, plain, posterior, balance, problem.order[: proba.shape[1]], labelled, proba
        )

    learnt, *others = map(blended, parts, zip(*studied, strict=True))
    progress("Comparing models", 1, 1)
    if lesser is None:
        return learnt
    unaided, checked = others[0].ours, evidence.checked
    is_apart = (lesser.class_shares is None) == (evidence.class_shares is None)
    if checked and checked.is_telling and is_apart and learnt.ours is not plain:
        pair, weigh = {"aided": learnt.ours, "unaided": unaided}, partial(_as_checked, checked)
        if mixed := blend(pair, weigh, problem.cv_groups):
            learnt = replace(learnt, ours=replace(mixed, method=learnt.ours.method))
    return replace(learnt, unaided=unaided)


def _study(lesson: Lesson, evidence: Evidence, features: Features | None, split: Split) -> _Study:
    found = infer(lesson.scores, evidence, features)
    if lesson.review and evidence.overrules_labels:
        lesson = lesson.review(found)
        found = infer(lesson.scores, evidence, features)
    held = found.proba[:, split.held].copy(), found.prior.noise.likelihood(split.held)
    return _Study(lesson.learn(found), *held, None if split.stop else found)


def first_rows(
    problem: Problem[Observed], evidence: Evidence, posterior: Posterior, likelihood: Floats
) -> Labelled:
    held, transition = slice(likelihood.shape[1]), posterior.prior.noise.transition
    weights, cv_groups = problem.weights[held], problem.cv_groups[held]
    return Labelled(evidence.given[held], likelihood, transition, weights, cv_groups)


def _as_given(models: Models, balanced: bool, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
    problem, rows = models.problem, rows[some_rows(members[0][:, rows])]
    weights = problem.balanced_weights() if balanced else problem.weights
    likelihood = NoiseModel.at_their_word(problem.labels, problem.classes).likelihood(rows)
    stack = fit_stack(members[..., rows], likelihood, weights[rows], offsets=balanced)
    return stack.shares, stack.offsets


def _cut_as_given(
    models: Models, weigh: Weigh, members: Floats, rows: Ints
) -> tuple[Floats, Floats]:
    """Flips between two classes leave the cut of best balanced accuracy, so the labels place it."""
    shares, offsets = weigh(members, rows)
    scale, cut = _as_given(models, True, np.tensordot(shares, members, 1)[None], rows)
    return shares, cut / scale[0] if scale[0] > 0 else offsets


def _as_checked(checked: Checked, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """Go from the second member towards the first, as far as held-out checks bear that out."""
    kept, mixes = np.isin(checked.rows, rows), np.c_[MIXES, 1 - MIXES]
    logits = np.tensordot(mixes, members[..., checked.rows[kept]], 1)
    fits = (scipy.special.log_softmax(logits, axis=1) * checked.truth[:, kept]).sum(axis=(1, 2))
    doubt = 2 * MIXES * FEW_CHECKS / len(checked.rows)  # A few checks must earn their change.
    return scipy.special.softmax(fits - doubt) @ mixes, np.zeros(members.shape[1])


def _as_believed(
    evidence: Evidence,
    proba: Floats,
    likelihood: Floats,
    offsets: Floats,
    members: Floats,
    rows: Ints,
) -> tuple[Floats, Floats]:
    """Weigh by the flip-aware loss or, where the labels are overruled, against the posterior."""
    rows = rows[some_rows(members[0][:, rows])]
    members, weights = members[..., rows], evidence.weights[rows]
    if not evidence.overrules_labels:
        stack = fit_stack(members, likelihood[:, rows], weights, offsets=False)
    else:
        targets = proba.copy()
        if evidence.checked is not None:
            targets[:, evidence.checked.rows] = evidence.checked.truth
        stack = distil_stack(members, targets[:, rows], weights)
    return stack.shares, stack.offsets + offsets
