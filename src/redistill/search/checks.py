"""What checked rows add to a finished search: a correction, estimates and a firmer verdict."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Bools, Ints
from redistill.progress import Progress
from redistill.search.classification import Findings
from redistill.search.correction import Corrector
from redistill.search.probes import Probes
from redistill.search.problem import Problem
from redistill.search.summary import Checks, Estimate, mean_by_class
from redistill.search.verdict import FEWEST_ROWS, compare_hits


def learn_from_checks(
    problem: Problem,
    found: Findings,
    trusted: Ints,
    sampled: Bools,
    *,
    balanced: bool,
    progress: Progress,
) -> Findings:
    """`trusted` holds the checked class of each of the caller's rows, or −1."""
    corrected = Corrector(problem, found).correct(trusted, balanced=balanced, progress=progress)
    judgement, verdict = corrected.judgement.settled(trusted), found.verdict
    changed = (trusted >= 0) & (trusted != judgement.given)
    drawn = np.flatnonzero(sampled & (problem.origin >= 0))
    estimates = []
    if len(drawn) >= FEWEST_ROWS:
        emphasis = problem.balanced_weights() if balanced else problem.weights
        probes = Probes(problem, found.geometry.scaling, emphasis)
        plain = probes.plain_of_every_row(float(found.summary.settings["penalty"]))
        truth, rows = trusted[drawn], problem.origin[drawn]
        right = [one[rows] == truth for one in (corrected.predicted, plain, found.predicted)]
        estimates = [Estimate.of(outcomes) for outcomes in (changed[drawn], *right)]
        verdict = compare_hits(
            1.0 * right[0],
            1.0 * right[1],
            basis="checked rows",
            metric="balanced accuracy" if balanced else "accuracy",
            weights=1 / np.bincount(truth)[truth] if balanced else None,
        )
    is_new = corrected.predictor is not found.predictor
    summary = replace(
        found.summary,
        method=found.summary.method + (", corrected by the checked rows" if is_new else ""),
        noise_rate=estimates[0].value if estimates else float(judgement.p_wrong.mean()),
        class_noise=np.nan_to_num(
            mean_by_class(judgement.p_wrong, judgement.given, problem.classes)
        ),
        top_classes=judgement.top_classes,
        top_probabilities=judgement.top_probabilities,
        checks=Checks(int((trusted >= 0).sum()), len(drawn), int(changed.sum()), *estimates),
    )
    return replace(
        found, predictor=corrected.predictor, judgement=judgement, verdict=verdict, summary=summary
    )
