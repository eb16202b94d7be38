"""A classifier of every row: the search on a sample, its extension, and the audit."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Ints
from redistill.linear.store import Store
from redistill.noise.evidence import BLANK, Evidence
from redistill.noise.judge import Judgement
from redistill.progress import Progress
from redistill.search.classification import search
from redistill.search.correction import Corrector
from redistill.search.findings import Findings
from redistill.search.large.extension import STAGE, STEPS, Extension, Labelled
from redistill.search.large.passes import Judge, notes_for
from redistill.search.large.survey import Survey, take
from redistill.search.problem import FEWEST_ROWS_OF_CLASS, Problem


def fit_every_row(
    store: Store,
    rows: Labelled,
    sample_size: int,
    *,
    balanced: bool,
    device: str | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Findings, Ints]:
    """Return the findings, whose `logits` are of the sample, and numbers equal for equal rows."""
    progress("Reading rows", 0, 2)
    usable, classes = (rows.weights > 0) & (rows.evidence.given != BLANK), rows.evidence.classes
    survey = Survey.of(
        store, usable, sample_size, rng, groups=rows.groups, needed=rows.trusted != BLANK
    )
    progress("Reading rows", 1, 2)
    some = survey.searched
    problem: Problem[Evidence] = Problem.of(
        take(store, some),
        rows.evidence.take(some),
        rng,
        weights=rows.weights[some],
        groups=None if rows.groups is None else rows.groups[some],
        device=device,
    )
    progress("Reading rows", 2, 2)
    found = search(problem, rows.given[some], balanced=balanced, rng=rng, progress=progress)
    corrected = None
    if (rows.trusted[some] != BLANK).any():
        corrected = Corrector(problem, found).correct(
            rows.trusted[some], balanced=balanced, progress=progress
        )

    unseen = take(store, survey.compared)
    store.keep(notes_for(rows.given, rows.trusted, rows.weights, survey.halves, classes), device)
    fits = Extension(
        store, problem, survey, np.bincount(survey.halves[usable], minlength=2), progress
    )
    whole, teachers, flips = found, [found.predictor] * 2, found.flips.matrix
    # If the search had every labelled row, its model is already of them all.
    if len(some) < usable.sum():
        whole, teachers, flips = fits.extend(found, rows, unseen, balanced=balanced, rng=rng)
    if corrected is not None:
        whole, teachers, flips = fits.checked(
            whole, found, corrected, rows, teachers, flips, balanced
        )
    progress(STAGE, STEPS - 1, STEPS)
    judgement = _judged(store, rows, Judge(teachers, whole.predictor, flips), whole)
    if teachers[0] is teachers[1]:  # It has seen the sample, whose own audit is held out.
        judgement = judgement.replaced(some, whole.judgement)
    progress(STAGE, STEPS, STEPS)
    summary = replace(whole.summary.rejudged(judgement), flips=flips.astype(float))
    if summary.checks and summary.checks.noise_rate:
        summary = replace(summary, noise_rate=summary.checks.noise_rate.value)
    return replace(whole, judgement=judgement, summary=summary), survey.identical


def _judged(store: Store, rows: Labelled, job: Judge, found: Findings) -> Judgement:
    p_wrong, top, chances = map(np.concatenate, zip(*store.each(job), strict=True))
    labelled = rows.given != BLANK
    sizes = np.bincount(rows.given[labelled], minlength=rows.evidence.classes)
    judged = labelled & (rows.weights > 0) & (sizes > FEWEST_ROWS_OF_CLASS)[rows.given]
    judged &= found.judgement.judged.any()
    return Judgement.of(rows.given, p_wrong, judged, top, chances).settled(rows.trusted)
