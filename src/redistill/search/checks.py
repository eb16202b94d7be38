"""What checked rows add to a finished search: a correction, estimates and a firmer verdict."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Bools, Ints
from redistill.noise.evidence import BLANK, Evidence
from redistill.search.correction import Corrected
from redistill.search.findings import Findings
from redistill.search.problem import Problem
from redistill.search.summary import Checks, Estimate
from redistill.search.verdict import FEWEST_ROWS, compare_hits


def with_checks(
    problem: Problem[Evidence],
    found: Findings,
    corrected: Corrected,
    trusted: Ints,
    sampled: Bools,
    *,
    balanced: bool,
) -> Findings:
    """`trusted` holds the checked class of each of the caller's rows, or −1."""
    judgement, verdict = corrected.judgement.settled(trusted), found.verdict
    labelled = judgement.given != BLANK
    changed = (trusted >= 0) & labelled & (trusted != judgement.given)
    drawn = np.flatnonzero(sampled & (problem.origin >= 0))
    rate = (
        Estimate.of(changed[drawn][labelled[drawn]])
        if labelled[drawn].sum() >= FEWEST_ROWS
        else None
    )
    accuracies = []
    if len(drawn) >= FEWEST_ROWS:
        truth, rows = trusted[drawn], problem.origin[drawn]
        models = corrected.predicted, found.plain_predicted(), found.predicted
        right = [predicted[rows] == truth for predicted in models]
        accuracies = [Estimate.of(outcomes) for outcomes in right]
        verdict = compare_hits(
            1.0 * right[0],
            1.0 * right[1],
            basis="checked rows",
            metric="balanced accuracy" if balanced else "accuracy",
            weights=1 / np.bincount(truth)[truth] if balanced else None,
        )
        verdict = replace(verdict, plain=found.verdict.plain)
    is_new = corrected.predictor is not found.predictor
    summary = replace(
        found.summary.rejudged(judgement),
        method=found.summary.method + (", corrected by the checked rows" if is_new else ""),
        noise_rate=rate.value if rate else judgement.noise_rate,
        checks=Checks(int((trusted >= 0).sum()), len(drawn), int(changed.sum()), rate, *accuracies),
    )
    return replace(
        found, predictor=corrected.predictor, judgement=judgement, verdict=verdict, summary=summary
    )
