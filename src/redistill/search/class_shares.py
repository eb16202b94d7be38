"""What the true shares of the classes, known roughly, add to a finished search.

Real errors mostly shift those shares, and nothing in the labels shows it. So the logits get an
offset for each class, until the held-out predictions have the shares. A student then learns the
posterior that follows, which moves the boundaries to where the rows thin out.
"""

from dataclasses import replace

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.candidates.base import Blend
from redistill.evidence.labels import BLANK, NoiseModel, SingleLabels
from redistill.evidence.posterior import posterior, probabilities
from redistill.evidence.stacking import fit_stack
from redistill.figures.audit import audit_rows
from redistill.progress import Progress
from redistill.search.classes import ClassSearch
from redistill.teachers.calibration import some_rows

ROUGHNESS = 0.1  # The standard deviation of a stated share's logarithm.
OFFSET_SPREAD = 1.0  # That of an offset, before the shares are heard.
ROUNDS = 3
STEPS = 25
LEAST_SHARE = 1e-4
FEWEST_CHECKS = 20
FALSE_ALARMS = 0.02
STAGE = "Matching the class shares"


def informed_by(
    found: ClassSearch, shares: Floats, trusted: Ints, progress: Progress
) -> ClassSearch:
    """Use the shares, unless the checked classes in `trusted` refute them."""
    informed = with_class_shares(found, shares, progress)
    if (disputed := disputed_class(informed, shares, trusted)) is None:
        return informed
    return replace(found, summary=replace(found.summary, disputed_share=disputed))


def with_class_shares(found: ClassSearch, shares: Floats, progress: Progress) -> ClassSearch:
    """Return the search with another model, transition matrix and audit."""
    teacher, problem = found.teacher, found.teacher.problem
    if not teacher.has_signal:
        return found
    # The shares are the evidence that a table's curves lacked, so no cap on the flips is needed.
    evidence, everyone, weights = problem.evidence, np.arange(len(problem)), problem.weights
    if isinstance(evidence, SingleLabels):
        evidence = replace(evidence, most_rates=None)
    logits, scale = found.oof_logits, 0.0
    for done in range(ROUNDS):
        progress(STAGE, done, ROUNDS)
        logits = logits + matching_offsets(logits, shares, weights)[:, None]
        noise = evidence.explain(logits, everyone, weights)
        joint = logits + np.log(noise.likelihood() + np.float32(1e-12))
        targets = probabilities(joint + matching_offsets(joint, shares, weights)[:, None])
        student = np.hstack([teacher.student_logits(targets, split) for split in problem.fifths()])
        if not done:
            some = some_rows(student)
            stack = fit_stack(
                student[None, :, some], noise.likelihood(some), weights[some], offsets=True
            )
            scale = float(stack.shares[0])
        logits = (found.oof_logits + scale * student) / 2
    progress(STAGE, ROUNDS, ROUNDS)
    offsets = matching_offsets(logits, shares, weights)
    logits += offsets[:, None]
    if isinstance(evidence, SingleLabels):  # Counted over all rows, so that it has the shares too.
        transition = problem.transition(probabilities(logits))
        noise = NoiseModel(transition, transition, evidence.given)
    else:
        noise = evidence.explain(logits, everyone, weights)
    proba = posterior(logits, noise.likelihood())
    balance = problem.balance(proba) * np.float32(teacher.balanced)
    members = (0.5, found.model), (scale / 2, teacher.student(targets, problem.whole))
    audit = audit_rows(proba, problem.labels, problem.judgeable(), teacher.is_rich)
    method = f"{found.summary.method}, matched to the class shares"
    return replace(
        found,
        model=Blend.of(members, offsets + balance - found.balance / 2),
        audit=audit.spread(problem.origin, found.audit.given),
        summary=replace(found.summary, method=method, flips=noise.transition.astype(float)),
        oof_logits=logits,
        noise=noise,
        balance=balance,
        has_shares=True,
    )


def matching_offsets(logits: Floats, shares: Floats, weights: Floats) -> Floats:
    """Return the likeliest offsets, given that the mean probabilities are roughly `shares`.

    A class that stands well apart would need a large offset to gain a few rows, and is left alone.
    """
    some, classes = some_rows(logits), len(logits)
    logits, weights = logits[:, some], weights[some] / weights[some].sum()
    offsets, penalty = np.zeros(classes, np.float32), (ROUGHNESS / OFFSET_SPREAD) ** 2
    for _ in range(STEPS):  # Gauss-Newton, on the logarithms of the shares.
        proba = probabilities(logits + offsets[:, None])
        means = proba @ weights + LEAST_SHARE
        slopes = (np.diag(means - LEAST_SHARE) - (proba * weights) @ proba.T) / means[:, None]
        misses = np.log((shares + LEAST_SHARE) / means)
        slopes, misses = slopes - slopes.mean(axis=0), misses - misses.mean()
        system = slopes.T @ slopes + penalty * np.eye(classes)
        step = np.linalg.solve(system, slopes.T @ misses - penalty * offsets)
        offsets += step / max(1, longest := np.abs(step).max())
        if longest < 0.01:
            break
    return offsets


def disputed_class(informed: ClassSearch, shares: Floats, trusted: Ints) -> int | None:
    """Return a class of which the checks find clearly more or fewer rows than the shares foretold.

    Each check is held against its own row's posterior, so the rows need not be a random sample.
    """
    origin = informed.teacher.problem.origin
    known = np.flatnonzero((trusted != BLANK) & (origin >= 0) & (informed.audit.given != BLANK))
    if len(known) < FEWEST_CHECKS:
        return None
    rows, truth = origin[known], trusted[known] == np.arange(len(shares))[:, None]
    likelihood = informed.noise.likelihood(rows) + 1e-12
    misses = truth - posterior(informed.oof_logits[:, rows], likelihood)
    errors = np.sqrt((misses**2).sum(axis=1) + 1) / len(known)
    excess = (np.abs(misses.mean(axis=1)) - 1.5 * ROUGHNESS * shares) / errors
    return (
        int(excess.argmax())
        if excess.max() > -scipy.special.ndtri(FALSE_ALARMS / len(shares))
        else None
    )
