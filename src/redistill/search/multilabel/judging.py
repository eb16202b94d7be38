"""From a multi-label search to its audit, its figures, and what the checked rows show."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from redistill.arrays import Bools, Floats, Labels
from redistill.noise.audit import statuses
from redistill.noise.evidence import BLANK
from redistill.noise.judge import conflicting
from redistill.noise.label_sets import LabelSets
from redistill.noise.rates import Rates, fit_rates
from redistill.search.duplicates import identical_rows
from redistill.search.multilabel.comparison import average_precisions, compare_rankings
from redistill.search.multilabel.record import MultiLabelAudit, MultiLabelSearch
from redistill.search.multilabel.search import Found
from redistill.search.problem import FEWEST_ROWS_OF_CLASS, Problem
from redistill.search.summary import Checks, Estimate
from redistill.search.verdict import FEWEST_ROWS, Verdict


def judge_label_sets(
    problem: Problem[LabelSets], found: Found, sets: LabelSets, sampled: Bools, classes: Labels
) -> tuple[MultiLabelAudit, MultiLabelSearch, Verdict]:
    """`sets` holds the labels of the caller's rows."""
    chances, judged = sets.shares(slice(None)), np.zeros(len(sampled), bool)
    missed: Floats = np.zeros(len(classes))
    spurious = missed
    if found.opinion is not None:
        rates, posterior = _posterior(problem, found.opinion)
        missed, spurious, judged = rates.missed, rates.spurious, problem.origin >= 0
        chances[:, judged] = posterior[:, problem.origin[judged]]
    if len(blank := np.flatnonzero(np.isnan(chances[0]))):
        chances[:, blank] = expit(found.predictor.logits(problem.features[blank]))
    chances = np.where(sets.is_checked, sets.checks, chances).astype(float)

    by_label, suggested = np.nan_to_num(np.abs(chances - sets.marks)), chances > 0.5
    flagged = (by_label > 0.5).any(axis=0) & ~sets.is_checked
    answers = np.unique(replace(sets, checks=sets.marks).patterns(), return_inverse=True)[1]
    conflicts = conflicting(
        identical_rows(problem.features), np.where(sets.is_labelled, answers, BLANK)
    )
    audit = MultiLabelAudit(
        sets.marks.T.astype(np.int8) if sets.is_labelled.all() else sets.marks.T,
        suggested.T.astype(np.int8),
        1 - np.prod(1 - by_label, axis=0),
        flagged,
        statuses(judged, flagged, conflicts, sets.is_checked),
        p_wrong_by_label=by_label.T,
        classes=classes,
    )
    doubt = np.minimum(chances, 1 - chances).max(axis=0)
    checks, verdict = _from_checks(problem, found, sets, sampled)
    rate = checks.noise_rate if checks else None
    search = MultiLabelSearch(
        found.method,
        found.settings,
        rate.value if rate else float(audit.p_wrong[sets.is_labelled].mean()),
        missed.astype(float),
        spurious.astype(float),
        _precisions(problem, found.logits),
        _precisions(problem, found.plain_logits),
        np.column_stack([1 - doubt, doubt]),
        checks,
    )
    return audit, search, verdict


def _posterior(problem: Problem[LabelSets], opinion: Floats) -> tuple[Rates, Floats]:
    """Judge each label by the model's opinion, and by how many others the row has.

    A row with no label has probably lost one, and one with more than expected has gained one.
    """
    sets, weights, marks = problem.evidence, problem.weights, problem.targets()
    rates = fit_rates(opinion[None], sets, weights)
    unchecked = replace(sets, checks=np.full_like(sets.checks, np.nan))
    expected = expit(opinion)
    surprises = expit(opinion + rates.log_odds(unchecked)) - expected
    shortfall = surprises - surprises.sum(axis=0)
    rivals = [shortfall.clip(-1, 0), shortfall.clip(0, 1), expected - expected.sum(axis=0)]
    members = np.stack([opinion, *rivals])
    # The rates stay as the features showed them. Free, they would call every second label spurious.
    rates = fit_rates(members, sets, weights, keeping=rates)
    # Two labels that each speak against the other are not both wrong. The likelier is spared.
    is_spared = (marks == 1) & (opinion == np.where(marks == 1, opinion, -np.inf).max(axis=0))
    members[1, is_spared] = 0
    chances = expit(rates.logits(members) + rates.log_odds(sets))
    # Nor can a row have lost more labels than it was expected to have.
    lost = (chances * (marks == 0)).sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    chances /= np.where(marks == 0, np.maximum(lost, 1), 1)
    counts = marks.sum(axis=1)
    rare = np.minimum(counts, len(problem) - counts) <= FEWEST_ROWS_OF_CLASS
    chances[rare] = marks[rare]
    return rates, chances


def _precisions(problem: Problem[LabelSets], logits: Floats | None) -> Floats:
    if logits is None:
        return np.full(problem.classes, np.nan)
    return average_precisions(problem.targets().T, logits.T, problem.weights[None])[0]


def _from_checks(
    problem: Problem[LabelSets], found: Found, sets: LabelSets, sampled: Bools
) -> tuple[Checks | None, Verdict]:
    if not sets.is_checked.any():
        return None, found.verdict
    changed = sets.is_checked & sets.is_labelled & (sets.checks != sets.marks).any(axis=0)
    drawn = np.flatnonzero(sampled & (problem.origin >= 0))
    labelled = drawn[sets.is_labelled[drawn]]
    rate = Estimate.of(changed[labelled]) if len(labelled) >= FEWEST_ROWS else None
    checks = Checks(int(sets.is_checked.sum()), len(drawn), int(changed.sum()), rate)
    if len(drawn) < FEWEST_ROWS or found.logits is None or found.plain_logits is None:
        return checks, found.verdict
    truth = sets.checks[:, drawn].T
    ours, plain = (one[:, problem.origin[drawn]].T for one in (found.logits, found.plain_logits))
    accuracy, plain_accuracy = (
        Estimate.of(((one > 0) == truth).all(axis=1)) for one in (ours, plain)
    )
    return (
        replace(checks, accuracy=accuracy, plain_accuracy=plain_accuracy),
        compare_rankings(truth, ours, plain, basis="checked rows"),
    )
