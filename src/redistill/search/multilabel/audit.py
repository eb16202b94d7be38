"""From a multi-label search to its audit, its figures, and what the checked rows show."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.candidates.base import Scorer
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK
from redistill.evidence.rates import Rates, fit_rates
from redistill.figures.audit import Audit, conflicting, statuses
from redistill.figures.noise_range import UNKNOWN, range_of_label_sets
from redistill.figures.rankings import METRIC, average_precisions, compare_rankings
from redistill.figures.result import FitResult
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import FEWEST_ROWS, Verdict, no_signal
from redistill.folds.problem import FEWEST_ROWS_OF_CLASS, Problem
from redistill.folds.survey import runs_of
from redistill.intervals import Sample
from redistill.search.multilabel.correction import correct_label_sets
from redistill.search.multilabel.search import ManyLabels
from redistill.search.selection import Selection
from redistill.teachers.label_sets import LabelSetTeacher


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiLabelAudit(Audit):
    """`given` and `suggested` are (rows, labels) matrices of 0 and 1.

    `p_wrong` is the chance that any of a row's labels is missing or spurious. A row that came
    with no answer is NaN in `given`.

    Attributes:
        p_wrong_by_label: The same chance for each label of each row.
        classes: The label of each column.
    """

    p_wrong_by_label: Floats
    classes: Labels

    @property
    def soft_targets(self) -> Floats:
        """(rows, labels): the chance that each applies. A row with no answer gets `suggested`."""
        proba = np.abs(self.given - self.p_wrong_by_label)
        return np.where(np.isnan(proba), self.suggested, proba)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows with the likeliest error first, and the labels to `add` and `remove`."""
        given, suggested = self.given == 1, self.suggested == 1
        marks = {
            "given": given,
            "suggested": suggested,
            "add": suggested & ~given,
            "remove": given & ~suggested,
        }
        columns = {name: [self.classes[row].tolist() for row in one] for name, one in marks.items()}
        rest = {name: getattr(self, name) for name in ("p_wrong", "flagged", "status")}
        frame = pd.DataFrame(columns | rest, index=self.index)
        return frame.iloc[np.argsort(-self.p_wrong, kind="stable")]


@dataclass(frozen=True, eq=False)
class MultiLabelSearch:
    """Arrays have one entry for each label, unless they say otherwise.

    Attributes:
        method: The model that was kept, in words.
        settings: What the search chose.
        noise_rate: The estimated share of rows with a missed or spurious label.
        missed: The chance that a true label is left off.
        spurious: The chance that a false one is given.
        average_precision: Ours, held out, against the given labels; NaN if it was never given.
        plain_average_precision: The plain model's.
        top_probabilities: (rows, 2): the chances of the two answers for a row's least sure label.
        checks: What the checked rows show. A row counts as right if all its labels are.
        noise_range: What `noise_rate` may be: by random checks, its 95% interval.
    """

    method: str
    settings: dict[str, float | int | str]
    noise_rate: float
    missed: Floats
    spurious: Floats
    average_precision: Floats
    plain_average_precision: Floats
    top_probabilities: Floats
    checks: Checks | None = None
    noise_range: tuple[float, float] | None = None


def label_set_result(
    teacher: LabelSetTeacher,
    chosen: Selection[ManyLabels],
    sets: LabelSets,
    classes: Labels,
    *,
    origin: Ints,
    unseen_logits: Callable[[Scorer], Floats],
    weights: Floats,
    sample: Sample,
    identical: Ints,
) -> FitResult:
    """Audit the caller's rows, which have the labels `sets`.

    Args:
        origin: Each one's row in the problem, or −1.
        unseen_logits: Gives a model's logits of those at −1.
        identical: Equal for those with the same input.
    """
    problem, proba, judged = teacher.problem, sets.shares(slice(None)), np.zeros(len(origin), bool)
    unseen, logits = np.flatnonzero(origin < 0), np.zeros_like(proba)
    missed = spurious = np.zeros(len(classes), np.float32)
    oof_logits, model, method = None, chosen.kept.model, chosen.kept.method
    if chosen.criterion is not None:
        oof_logits = chosen.criterion.oof_logits
        rates, posterior = label_set_posterior(problem.evidence, problem.weights, oof_logits)
        missed, spurious, judged = rates.missed, rates.spurious, origin >= 0
        oof_logits = chosen.plain.held_out if chosen.kept is chosen.plain else oof_logits
        if (seen := problem.evidence).is_checked.any():
            marks = np.where(seen.is_labelled, seen.marks, seen.checks)
            unchecked = LabelSets(marks, np.full_like(marks, np.nan))
            default = label_set_posterior(unchecked, problem.weights, chosen.criterion.oof_logits)[
                1
            ]
            corrected = correct_label_sets(teacher, model, oof_logits, default)
            model, oof_logits, posterior = corrected.model, corrected.oof_logits, corrected.proba
            method += ", corrected by the checked rows"
        proba[:, judged] = posterior[:, origin[judged]]
    logits[:, unseen] = unseen_logits(model)
    if chosen.criterion is not None:
        outside = unseen[sets.is_labelled[unseen] & (weights[unseen] > 0)]
        for rows in runs_of(outside, identical, len(problem)):
            shares = weights[rows] / weights[rows].mean()
            proba[:, rows] = label_set_posterior(sets.take(rows), shares, logits[:, rows])[1]
            judged[rows] = True
    proba = np.where(np.isnan(proba), scipy.special.expit(logits), proba)
    proba = np.where(sets.is_checked, sets.checks, proba).astype(float)

    answers = np.unique(replace(sets, checks=sets.marks).patterns(), return_inverse=True)[1]
    conflicts = conflicting(identical, np.where(sets.is_labelled, answers, BLANK))
    audit = audit_sets(sets, proba, judged, conflicts, classes)
    doubt = np.minimum(proba, 1 - proba).max(axis=0)
    plain_logits = None if oof_logits is None else chosen.plain.held_out
    checks, verdict = measure_sets(oof_logits, plain_logits, sets, origin, sample)
    verdict = verdict or chosen.verdict or no_signal(len(problem), METRIC)
    estimate, bounds = float(audit.p_wrong[sets.is_labelled].mean()), UNKNOWN
    if oof_logits is not None:
        shown = float((audit.p_wrong * audit.flagged)[sets.is_labelled].mean())
        bounds = range_of_label_sets(shown, oof_logits, problem.targets(), problem.weights)
    figures = noise_figures(estimate, bounds, checks)
    search = MultiLabelSearch(
        method,
        teacher.settings,
        figures["noise_rate"],
        missed.astype(float),
        spurious.astype(float),
        _precisions(problem, oof_logits),
        _precisions(problem, plain_logits),
        np.column_stack([1 - doubt, doubt]),
        checks,
        figures["noise_range"],
    )
    return FitResult(model, chosen.plain.model, audit, verdict, search)


def audit_sets(
    sets: LabelSets, proba: Floats, judged: Bools, conflicts: Bools, classes: Labels
) -> MultiLabelAudit:
    """`proba` is (n_labels, n_samples): the chance that each label truly applies."""
    by_label, suggested = np.nan_to_num(np.abs(proba - sets.marks)), proba > 0.5
    flagged = (by_label > 0.5).any(axis=0) & ~sets.is_checked
    return MultiLabelAudit(
        sets.marks.T.astype(np.int8) if sets.is_labelled.all() else sets.marks.T,
        suggested.T.astype(np.int8),
        1 - np.prod(1 - by_label, axis=0),
        flagged,
        statuses(judged, flagged, conflicts, sets.is_checked),
        p_wrong_by_label=by_label.T,
        classes=classes,
    )


def label_set_posterior(
    sets: LabelSets, weights: Floats, oof_logits: Floats
) -> tuple[Rates, Floats]:
    """Judge each label by its out-of-fold logit, and by how many others the row has.

    A row with no label has probably lost one, and one with more than expected has gained one.
    """
    marks = sets.shares(slice(None))
    rates = fit_rates(oof_logits[None], sets, weights).as_shown(oof_logits[None], sets, weights)
    unchecked = replace(sets, checks=np.full_like(sets.checks, np.nan))
    expected = scipy.special.expit(oof_logits)
    surprises = scipy.special.expit(oof_logits + rates.log_odds(unchecked)) - expected
    shortfall = surprises - surprises.sum(axis=0)
    rivals = [shortfall.clip(-1, 0), shortfall.clip(0, 1), expected - expected.sum(axis=0)]
    members = np.stack([oof_logits, *rivals])
    # The rates stay as the features showed them. Free, they would call every second label spurious.
    rates = fit_rates(members, sets, weights, keeping=rates)
    # Two labels that each speak against the other are not both wrong. The likelier is spared.
    is_spared = (marks == 1) & (oof_logits == np.where(marks == 1, oof_logits, -np.inf).max(axis=0))
    members[1, is_spared] = 0
    proba = scipy.special.expit(rates.logits(members) + rates.log_odds(sets))
    # Nor can a row have lost more labels than it was expected to have.
    lost = (proba * (marks == 0)).sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    proba /= np.where(marks == 0, np.maximum(lost, 1), 1)
    counts = marks.sum(axis=1)
    rare = np.minimum(counts, len(weights) - counts) <= FEWEST_ROWS_OF_CLASS
    proba[rare] = marks[rare]
    # The rates that are reported are those that these probabilities add up to.
    has, lacks = (one * weights * sets.is_labelled for one in (proba, 1 - proba))
    missed, spurious = (
        (side * (sets.marks == mark)).sum(axis=1) / (side.sum(axis=1) + 1e-9)
        for side, mark in ((has, 0), (lacks, 1))
    )
    return replace(rates, missed=missed, spurious=spurious), proba


def _precisions(problem: Problem[LabelSets], logits: Floats | None) -> Floats:
    if logits is None:
        return np.full(problem.classes, np.nan)
    return average_precisions(problem.targets().T, logits.T, problem.weights[None])[0]


def measure_sets(
    logits: Floats | None,
    plain_logits: Floats | None,
    sets: LabelSets,
    origin: Ints,
    sample: Sample,
) -> tuple[Checks | None, Verdict | None]:
    if not sets.is_checked.any():
        return None, None
    changed = sets.is_checked & sets.is_labelled & (sets.checks != sets.marks).any(axis=0)
    doubt = np.zeros(len(origin))
    if logits is not None:  # The chance that a held-out opinion gives to any other set of labels.
        misses = np.abs(scipy.special.expit(logits[:, origin]) - np.nan_to_num(sets.marks))
        doubt = 1 - np.prod(1 - misses, axis=0)
    sample = sample.within(origin >= 0)
    sample = replace(sample, is_finite=bool((origin >= 0)[sets.is_labelled].all()))
    labelled = sample.within(sets.is_labelled)
    rate = labelled.share(changed, doubt) if len(labelled) >= FEWEST_ROWS else None
    checks = Checks(int(sets.is_checked.sum()), len(sample), int(changed.sum()), rate)
    if len(sample) < FEWEST_ROWS or logits is None or plain_logits is None:
        return checks, None
    ours, plain = logits[:, origin], plain_logits[:, origin]
    accuracy, plain_accuracy = (
        replace(sample, is_finite=False).share(
            ((one > 0) == sets.checks).all(axis=0), scipy.special.expit(np.abs(one)).prod(axis=0)
        )
        for one in (ours, plain)
    )
    drawn = (one[:, sample.rows].T for one in (sets.checks, ours, plain))
    return (
        replace(checks, accuracy=accuracy, plain_accuracy=plain_accuracy),
        compare_rankings(*drawn, basis="checked rows", weights=sample.weights),
    )
