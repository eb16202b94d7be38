"""The whole search for a classifier: candidates, their blend, the audit and the verdict."""

from dataclasses import replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.features import Predictor, Scaling
from redistill.linear.model import LinearModel
from redistill.noise.evidence import Evidence
from redistill.noise.judge import judge
from redistill.noise.posterior import posterior
from redistill.progress import Progress
from redistill.search.findings import Findings
from redistill.search.geometry import Geometry, choose_geometry, scalings_of
from redistill.search.opinion import pooled_opinion
from redistill.search.probes import USUAL_PENALTY, XIS, Probes
from redistill.search.problem import Problem
from redistill.search.selection import select
from redistill.search.students import LiftedFits, fit_lifted
from redistill.search.summary import Summary, blend_in_words

PLAIN = "plain teacher"
DISTILLED = "self-distilled student"
AWARE = "noise-aware teacher"


def search(
    problem: Problem[Evidence],
    given: Ints,
    *,
    balanced: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Findings:
    """Fit and audit. `given` holds the labels of the caller's rows."""
    emphasis = problem.balanced_weights() if balanced else problem.weights
    if problem.is_tiny:
        return _plain_only(problem, given, Geometry(scalings_of(problem)[-1]), emphasis)
    progress("Choosing features", 0, 1)
    geometry = choose_geometry(problem)
    progress("Choosing features", 1, 1)
    # The lifted rows are freed before the scaled ones are made.
    lifted = fit_lifted(problem, geometry, progress)
    if lifted is None:
        return _plain_only(problem, given, Geometry(geometry.scaling), emphasis)

    progress("Comparing models", 0, 3)
    probes = Probes(problem, geometry.scaling, emphasis)
    penalty, plain = probes.tune_plain()
    students = probes.students(plain, penalty)
    best = int(np.argmax([student.agreement for student in students]))
    aware = probes.noise_aware(plain, lifted.split_flips, penalty)
    progress("Comparing models", 1, 3)
    logits, flips = pooled_opinion(
        problem,
        [lifted.logits, probes.aware_of_every_row(aware, lifted.flips, penalty)],
        lifted.flips,
    )
    chances = posterior(logits, flips.likelihood())
    judgement = judge(chances, problem.labels, problem.judgeable()).spread(problem.origin, given)
    balance = problem.balance(chances) if balanced else None
    progress("Comparing models", 2, 3)

    candidates = {AWARE: aware.held_out} | lifted.held_out
    if not balanced:  # There these two are fitted to another mix of classes than the rest.
        candidates |= {PLAIN: plain.held_out} | (
            {DISTILLED: students[best].held_out} if best else {}
        )
    plain_classes = plain.held_out.argmax(axis=0)
    chosen = select(
        problem, candidates, plain_classes, lifted.split_flips, balance=balance, rng=rng
    )

    whole = problem.whole
    models = {PLAIN: probes.fit(whole, probes.labels, penalty, plain.models[0])}
    if DISTILLED in chosen.shares:
        start = students[best].models[0]
        models[DISTILLED] = probes.distil(whole, models[PLAIN], XIS[best], penalty, start)
    if AWARE in chosen.shares:
        models[AWARE] = probes.expect_flips(whole, lifted.flips, penalty, aware.models[0])
    progress("Comparing models", 3, 3)

    plain_predictor = Predictor(geometry.scaling, models[PLAIN])
    predictor = _blended(geometry, models, lifted, chosen.shares, balance) or plain_predictor
    settings: dict[str, float | int | str] = {"penalty": penalty, "xi": XIS[best]}
    if predictor.kernel is not None:
        settings |= {
            "landmarks": lifted.kernel.lift.landmarks.shape[0],
            "gamma": geometry.gamma,
            "lift_penalty": lifted.penalty,
        }
    summary = Summary.of(
        blend_in_words(chosen.shares or {PLAIN: 1}),
        settings,
        flips.matrix,
        judgement,
        labels=problem.labels,
        predicted=chosen.predicted,
        plain_predicted=plain_classes,
    )
    agreements = np.array([student.agreement for student in students])
    return Findings(
        predictor,
        plain_predictor,
        judgement,
        chosen.verdict,
        replace(summary, xi=np.array(XIS), xi_agreement=agreements),
        logits,
        flips,
        balance if chosen.shares else None,
        partial(_plain_predicted, problem, geometry.scaling, emphasis, penalty),
        geometry,
    )


def _blended(
    geometry: Geometry,
    models: dict[str, LinearModel],
    lifted: LiftedFits,
    shares: dict[str, float],
    balance: Floats | None,
) -> Predictor | None:
    def mixed(members: dict[str, LinearModel]) -> LinearModel:
        first, *rest = (model * shares.get(name, 0) for name, model in members.items())
        return sum(rest, first)

    if not shares:
        return None
    linear = mixed(models)
    if balance is not None:
        linear = LinearModel(linear.coef, linear.intercept + balance)
    if not shares.keys() & lifted.models.keys():
        return Predictor(geometry.scaling, linear)
    return Predictor(geometry.scaling, linear, lifted.kernel, mixed(lifted.models))


def _plain_predicted(
    problem: Problem[Evidence], scaling: Scaling, emphasis: Floats, penalty: float
) -> Ints:
    return Probes(problem, scaling, emphasis).plain_of_every_row(penalty)


def _plain_only(
    problem: Problem[Evidence], given: Ints, geometry: Geometry, emphasis: Floats
) -> Findings:
    """With nothing to tune on, fit the plain model with a usual penalty and judge no row."""
    probes = Probes(problem, geometry.scaling, emphasis)
    model = probes.fit(problem.whole, probes.labels, USUAL_PENALTY, None)
    found = Findings.without_signal(
        problem,
        given,
        Predictor(geometry.scaling, model),
        f"the {PLAIN}",
        {"penalty": USUAL_PENALTY},
        partial(_plain_predicted, problem, geometry.scaling, emphasis, USUAL_PENALTY),
    )
    return replace(found, geometry=geometry)
