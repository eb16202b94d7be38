"""What checked rows add to a finished search: a correction, estimates and a firmer verdict."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Bools, Ints
from redistill.intervals import Estimate
from redistill.noise.evidence import BLANK
from redistill.search.classes import ClassSearch
from redistill.search.correction import Corrected
from redistill.search.summary import Checks
from redistill.search.verdict import FEWEST_ROWS, compare_hits


def with_checks(
    found: ClassSearch, corrected: Corrected, trusted: Ints, sampled: Bools
) -> ClassSearch:
    """`trusted` holds the checked class of each of the caller's rows, or −1."""
    problem, balanced = found.teacher.problem, found.teacher.balanced
    audit, verdict = corrected.audit.settled(trusted), found.verdict
    labelled = audit.given != BLANK
    changed = (trusted >= 0) & labelled & (trusted != audit.given)
    drawn = np.flatnonzero(sampled & (problem.origin >= 0))
    rate = (
        Estimate.of(changed[drawn][labelled[drawn]])
        if labelled[drawn].sum() >= FEWEST_ROWS
        else None
    )
    accuracies = []
    if len(drawn) >= FEWEST_ROWS:
        truth, rows = trusted[drawn], problem.origin[drawn]
        models = corrected.predicted, found.plain_predicted, found.predicted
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
    is_new = corrected.model is not found.model
    summary = replace(
        found.summary,
        method=found.summary.method + (", corrected by the checked rows" if is_new else ""),
        checks=Checks(int((trusted >= 0).sum()), len(drawn), int(changed.sum()), rate, *accuracies),
    )
    return replace(found, model=corrected.model, audit=audit, verdict=verdict, summary=summary)
