"""Candidates for several labels a row, their blend, and the verdict on it."""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats
from redistill.linear.crossfit import FoldRidge
from redistill.linear.curvature import Spectrum
from redistill.linear.features import Lifted, Predictor
from redistill.linear.losses import Sigmoids
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.noise.label_sets import LabelSets
from redistill.noise.rates import SURE, Rates, fit_rates
from redistill.progress import Progress
from redistill.search.classification import AWARE, PLAIN
from redistill.search.geometry import Geometry, choose_geometry, landmarks_of, scalings_of
from redistill.search.multilabel.candidates import Family, has_signal
from redistill.search.multilabel.comparison import METRIC, compare_rankings
from redistill.search.probes import USUAL_PENALTY
from redistill.search.problem import Problem
from redistill.search.reader import Scores
from redistill.search.students import TEACHER
from redistill.search.summary import blend_in_words
from redistill.search.teacher import choose_penalty
from redistill.search.verdict import Verdict, conceded, no_signal, trails

KERNEL_AWARE = "noise-aware kernel teacher"
STAGE = "Comparing models"


@dataclass(frozen=True, eq=False)
class Found:
    """Logits are label-major and held out, for the problem's rows. With no signal they are None."""

    predictor: Predictor
    plain: Predictor
    verdict: Verdict
    method: str
    settings: dict[str, float | int | str]
    opinion: Floats | None = None  # Of the true labels, for the audit.
    logits: Floats | None = None  # The predictor's.
    plain_logits: Floats | None = None


def search_label_sets(problem: Problem[LabelSets], progress: Progress) -> Found:
    progress(STAGE, 0, 4)
    geometry = Geometry(scalings_of(problem)[-1]) if problem.is_tiny else choose_geometry(problem)
    scaled = Rows.of(
        geometry.scaling.take(problem.features, problem.order), problem.weights, problem.device
    )
    linear = Family(problem, scaled, Spectrum.of(scaled))
    as_given = Sigmoids(SURE * (2 * problem.targets() - 1))

    def plain_only() -> Found:
        plain = Predictor(geometry.scaling, linear.fit(problem.whole, as_given, USUAL_PENALTY))
        progress(STAGE, 4, 4)
        verdict = no_signal(len(problem), METRIC)
        return Found(plain, plain, verdict, f"the {PLAIN}", {"penalty": USUAL_PENALTY})

    if problem.is_tiny:
        return plain_only()
    kernel = geometry.kernel(problem.features, landmarks_of(problem))
    lifted = Lifted(kernel, geometry.scaling, problem.features, problem.order)
    ridge, folds = (
        FoldRidge(Rows.of(lifted, problem.weights, problem.device), problem.bounds),
        problem.whole.folds,
    )
    teacher = Scores(*ridge.fit(problem.targets(), choose_penalty(problem, ridge), folds, folds))
    if not has_signal(problem, teacher.held_out):
        return plain_only()
    progress(STAGE, 1, 4)
    penalty, plain = linear.tuned(as_given, USUAL_PENALTY)
    first = fit_rates(
        np.stack([teacher.held_out, plain.held_out]), problem.evidence, problem.weights
    )
    progress(STAGE, 2, 4)
    through_flips = Sigmoids(first.log_odds(problem.evidence))
    candidates = {
        AWARE: linear.tuned(through_flips, penalty / 2)[1],
        KERNEL_AWARE: Family(problem, ridge.rows, ridge.spectrum()).tuned(through_flips, 0.1)[1],
        TEACHER: teacher,
    }
    progress(STAGE, 3, 4)
    members = np.stack([candidate.held_out for candidate in candidates.values()])
    rates, ours = (
        fit_rates(members, problem.evidence, problem.weights),
        _by_halves(problem, members),
    )
    verdict = compare_rankings(
        problem.targets().T,
        ours.T,
        plain.held_out.T,
        basis="given labels",
        weights=problem.weights,
        groups=problem.units,
    )
    progress(STAGE, 4, 4)

    kept = Predictor(geometry.scaling, plain.model)
    found = Found(
        kept,
        kept,
        conceded(verdict),
        f"the {PLAIN}",
        {"penalty": penalty},
        rates.logits(members),
        plain.held_out,
        plain.held_out,
    )
    if trails(verdict) or not rates.shares.any():
        return found
    straight, *curved = _weighted(rates, [candidate.model for candidate in candidates.values()])
    sizes = zip(candidates, (rates.shares * members.std(axis=2)).mean(axis=1), strict=True)
    return replace(
        found,
        predictor=Predictor(
            geometry.scaling, straight, kernel, lifted.on_similarities(curved[0] + curved[1])
        ),
        verdict=verdict,
        method=blend_in_words({name: size for name, size in sizes if size > 0}),
        settings=found.settings | {"landmarks": lifted.shape[1], "gamma": geometry.gamma},
        logits=found.opinion,
    )


def _by_halves(problem: Problem[LabelSets], members: Floats) -> Floats:
    """Return blended scores, with no row's from a blend that it helped to choose.

    They keep one scale for both halves, since rows are ranked against each other.
    """
    halves, scores = np.unique(problem.units, return_inverse=True)[1] % 2, np.empty_like(members[0])
    for half in (0, 1):
        others = np.flatnonzero(halves != half)
        rates = fit_rates(
            members[..., others], problem.evidence.take(others), problem.weights[others]
        )
        logits = rates.logits(members)
        logits -= logits.mean(axis=1, keepdims=True)
        logits /= np.maximum(logits.std(axis=1, keepdims=True), 1e-9)
        scores[:, halves == half] = logits[:, halves == half]
    return scores


def _weighted(rates: Rates, models: list[LinearModel]) -> list[LinearModel]:
    """Scale each model by its shares. The first takes the offsets."""
    return [
        LinearModel(
            model.coef * shares[:, None], model.intercept * shares + rates.offsets * (not at)
        )
        for at, (model, shares) in enumerate(zip(models, rates.shares, strict=True))
    ]
