"""From a search on a sample to a model and an audit of every row."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import posterior, probabilities
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.folds.problem import FEWEST_ROWS_OF_CLASS
from redistill.folds.survey import Survey, take
from redistill.search.checks import with_checks
from redistill.search.classes import ClassSearch
from redistill.search.correction import Corrected
from redistill.search.labels import EncodedLabels
from redistill.search.large.extension import STAGE, STEPS, Extension
from redistill.search.large.passes import AuditRows, logits_of, notes_for

if TYPE_CHECKING:
    from redistill.search.fitting import Fitting


def extend_to_every_row(
    fitting: "Fitting",
    survey: Survey,
    labels: EncodedLabels,
    found: ClassSearch,
    corrected: Corrected | None,
) -> ClassSearch:
    """Return the search with an audit of every row. Its `oof_logits` are still the sample's."""
    store, some, evidence = fitting.features, survey.searched, labels.to_fit()
    given, trusted, sample = labels.observed.given, labels.trusted, fitting.sample.in_subset(some)
    weights = (fitting.weights / fitting.weights[fitting.weights > 0].mean()).astype(np.float32)
    usable = (weights > 0) & (evidence.given != BLANK)
    if isinstance(evidence, Ballots):  # The model stays the sample's.
        if corrected is not None:
            found = with_checks(found, corrected, trusted[some], sample)
        audit = _audit_votes(fitting, survey, evidence, found).replaced(some, found.audit)
        return replace(found, audit=_flagged(audit, given, weights, found).settled(trusted))

    unseen = take(store, survey.compared)
    store.keep(notes_for(given, trusted, weights, survey.halves, evidence.classes), fitting.device)
    counts = np.bincount(survey.halves[usable], minlength=2)
    fits = Extension(store, found.teacher, survey, counts, fitting.progress)
    whole, teachers, transition = found, [found.model] * 2, found.noise.transition
    # If the search had every labelled row, its model is already of them all. One that has the
    # class shares is worth more than one of more rows with the same bias.
    if len(some) < usable.sum() and not found.has_shares:
        whole, teachers, transition = fits.extend(
            found, unseen, given, weights, fitting.groups, fitting.rng
        )
    if corrected is not None:
        whole, teachers, transition = fits.checked(
            whole, found, corrected, trusted[some], sample, teachers, transition
        )
    fitting.progress(STAGE, STEPS - 1, STEPS)
    audit = CodedAudit.joined(store.each(AuditRows(teachers, whole.model, transition)))
    audit = _flagged(audit, given, weights, whole).settled(trusted)
    if teachers[0] is teachers[1]:  # It has seen the sample, whose own audit is held out.
        audit = audit.replaced(some, whole.audit)
    fitting.progress(STAGE, STEPS, STEPS)
    return replace(
        whole, audit=audit, summary=replace(whole.summary, flips=transition.astype(float))
    )


def _audit_votes(
    fitting: "Fitting", survey: Survey, ballots: Ballots, found: ClassSearch
) -> CodedAudit:
    """Learn the annotators afresh in each run of rows, so that one run's votes are held at once."""
    logits = logits_of(found.model, fitting.features) - found.balance[:, None]
    proba, usable = probabilities(logits), (ballots.given != BLANK) & (fitting.weights > 0)
    for rows in survey.runs(usable, len(survey.searched)):
        weights, own = fitting.weights[rows] / fitting.weights[rows].mean(), logits[:, rows]
        noise = ballots.take(rows).explain(own, np.arange(len(rows)), weights)
        proba[:, rows] = posterior(own, noise.likelihood())
    return audit_rows(proba, ballots.given, np.ones(len(usable), bool))


def _flagged(audit: CodedAudit, given: Ints, weights: Floats, found: ClassSearch) -> CodedAudit:
    """Flag by one threshold for all rows, and only where the sample showed enough to judge by."""
    labelled = given != BLANK
    sizes = np.bincount(given[labelled], minlength=found.teacher.problem.classes)
    judged = labelled & (weights > 0) & (sizes > FEWEST_ROWS_OF_CLASS)[given]
    judged &= found.audit.judged.any()
    top = audit.top_classes, audit.top_probabilities
    return CodedAudit.of(given, audit.p_wrong, judged, *top, found.teacher.is_rich)
