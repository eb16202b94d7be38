"""The whole job for rows that have one class each: the search, the checks and the blanks."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Bools, Ints
from redistill.noise.evidence import BLANK, Evidence
from redistill.noise.posterior import probabilities
from redistill.progress import Progress
from redistill.search.checks import with_checks
from redistill.search.classification import search
from redistill.search.correction import Corrector
from redistill.search.findings import Findings
from redistill.search.own_model import Learner, search_with
from redistill.search.problem import Problem


def fit_one_class(
    problem: Problem[Evidence],
    given: Ints,
    trusted: Ints,
    sampled: Bools,
    *,
    learner: Learner | None,
    balanced: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Findings:
    """`given` and `trusted` hold the first and the checked class of each of the caller's rows."""
    if learner is None:
        found = search(problem, given, balanced=balanced, rng=rng, progress=progress)
    else:
        found = search_with(learner, problem, given, balanced=balanced, rng=rng, progress=progress)
    if (trusted != BLANK).any():
        seen = problem
        if learner is not None and not learner.is_numeric:  # Its opinion is all that we can read.
            seen = replace(problem, features=found.logits.T, order=np.arange(len(problem)))
        corrected = Corrector(seen, found).correct(trusted, balanced=balanced, progress=progress)
        found = with_checks(problem, found, corrected, trusted, sampled, balanced=balanced)
    judgement, blank = found.judgement, np.flatnonzero((given == BLANK) & (trusted == BLANK))
    if len(blank):
        inputs = problem.features[blank] if learner is None else learner.take(blank)
        judgement = judgement.suggesting(blank, probabilities(found.predictor.logits(inputs)))
    summary = replace(found.summary.rejudged(judgement), noise_rate=found.summary.noise_rate)
    return replace(found, judgement=judgement, summary=summary)
