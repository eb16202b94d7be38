"""The whole search for a classifier: candidates, their blend, the audit and the verdict."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.features import Predictor
from redistill.linear.softmax import LinearModel
from redistill.noise.judge import Judgement, judge, withheld
from redistill.noise.posterior import posterior
from redistill.progress import Progress
from redistill.search.geometry import Geometry, choose_geometry, scalings_of
from redistill.search.opinion import pooled_opinion
from redistill.search.probes import USUAL_PENALTY, XIS, Candidate, Probes
from redistill.search.problem import Problem
from redistill.search.selection import select
from redistill.search.students import LiftedFits, fit_lifted
from redistill.search.summary import Summary, mean_by_class
from redistill.search.teacher import FEWEST_ROWS_OF_CLASS
from redistill.search.verdict import Verdict

PLAIN = "plain teacher"
DISTILLED = "self-distilled student"
AWARE = "noise-aware teacher"
TEACHER = "kernel teacher"
STUDENT = "posterior student"
FEWEST_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Findings:
    predictor: Predictor
    plain: Predictor
    judgement: Judgement  # Of the caller's rows.
    verdict: Verdict
    summary: Summary
    geometry: Geometry
    logits: Floats  # Of the true class, held out, for the problem's rows.
    balance: Floats | None  # What `predictor` adds to its logits to even out the classes.

    @property
    def predicted(self) -> Ints:
        """The held-out class of each of the problem's rows."""
        offsets = 0 if self.balance is None else self.balance[:, None]
        return (self.logits + offsets).argmax(axis=0)


def search(
    problem: Problem, given: Ints, *, balanced: bool, rng: np.random.Generator, progress: Progress
) -> Findings:
    """Fit and audit. `given` holds the labels of the caller's rows."""
    emphasis = problem.balanced_weights() if balanced else problem.weights
    if len(problem.whole.folds) < FEWEST_FOLDS:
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
    judged = problem.support() >= FEWEST_ROWS_OF_CLASS
    chances = posterior(logits, flips[:, problem.labels])
    judgement = judge(chances, problem.labels, judged).spread(problem.origin, given)
    balance = problem.balance(chances) if balanced else None
    progress("Comparing models", 2, 3)

    candidates = {AWARE: aware.held_out, TEACHER: lifted.held_teacher, STUDENT: lifted.held_student}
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
    settings = {"penalty": penalty, "xi": XIS[best]} | _lift_settings(lifted, chosen.shares)
    return Findings(
        _blended(geometry, models, lifted, chosen.shares, balance) or plain_predictor,
        plain_predictor,
        judgement,
        chosen.verdict,
        _summary(problem, judgement, flips, chosen.shares, settings, chosen.predicted, students),
        geometry,
        logits,
        balance if chosen.shares else None,
    )


def _blended(
    geometry: Geometry,
    models: dict[str, LinearModel],
    lifted: LiftedFits,
    shares: dict[str, float],
    balance: Floats | None,
) -> Predictor | None:
    if not shares:
        return None
    linear = sum((model * shares.get(name, 0) for name, model in models.items()), models[PLAIN] * 0)
    if balance is not None:
        linear = LinearModel(linear.coef, linear.intercept + balance)
    if not shares.keys() & {TEACHER, STUDENT}:
        return Predictor(geometry.scaling, linear)
    on_kernel = lifted.teacher * shares.get(TEACHER, 0) + lifted.student * shares.get(STUDENT, 0)
    return Predictor(geometry.scaling, linear, lifted.kernel, on_kernel)


def _lift_settings(lifted: LiftedFits, shares: dict[str, float]) -> dict[str, float]:
    if not shares.keys() & {TEACHER, STUDENT}:
        return {}
    lift = lifted.kernel.lift
    return {"landmarks": lift.landmarks.shape[0], "gamma": lift.gamma}


def _summary(
    problem: Problem,
    judgement: Judgement,
    flips: Floats,
    shares: dict[str, float],
    settings: dict[str, float],
    predicted: Ints,
    students: list[Candidate],
) -> Summary:
    def recall(classes: Ints) -> Floats:
        given = problem.labels[: len(classes)]
        return mean_by_class(1.0 * (classes == given), given, problem.classes)

    *most, least = sorted(shares, key=lambda name: -shares[name]) or [PLAIN]
    return Summary(
        f"a blend of the {', '.join(most)} and {least}" if most else f"the {least}",
        dict(settings),
        flips.astype(float),
        float(judgement.p_wrong.mean()),
        np.nan_to_num(mean_by_class(judgement.p_wrong, judgement.given, problem.classes)),
        recall(predicted),
        recall(students[0].held_out.argmax(axis=0) if students else predicted),
        np.array(XIS[: len(students)]),
        np.array([student.agreement for student in students]),
        judgement.top_classes,
        judgement.top_probabilities,
    )


def _plain_only(problem: Problem, given: Ints, geometry: Geometry, emphasis: Floats) -> Findings:
    """With nothing to tune on, fit the plain model with a usual penalty and judge no row."""
    probes = Probes(problem, geometry.scaling, emphasis)
    plain = Predictor(
        geometry.scaling, probes.fit(problem.whole, probes.labels, USUAL_PENALTY, None)
    )
    judgement = withheld(given, problem.classes)
    verdict = Verdict(
        "cannot tell", "given labels", "accuracy", 0, 0, 0, len(problem), signal=False
    )
    flips, nothing = np.eye(problem.classes), np.zeros(0, int)
    summary = _summary(problem, judgement, flips, {}, {"penalty": USUAL_PENALTY}, nothing, [])
    logits = np.zeros((problem.classes, len(problem)), np.float32)
    return Findings(plain, plain, judgement, verdict, summary, geometry, logits, None)
