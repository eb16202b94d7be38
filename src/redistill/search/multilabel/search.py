"""The search for rows that have any number of labels."""

from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.candidates.sigmoids import SIGMOID_CANDIDATES
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.rates import fit_rates
from redistill.figures.rankings import compare_rankings
from redistill.figures.verdict import Verdict
from redistill.folds.problem import Problem
from redistill.progress import Progress
from redistill.search.selection import CrossFit, Selection, search
from redistill.teachers.label_sets import LabelSetTeacher


class ManyLabels:
    """Weighs candidates label by label, along with each label's missed and spurious rates.

    Attributes:
        oof_logits: The blend's, of the true labels: (n_labels, n_samples).
    """

    def __init__(self, problem: Problem[LabelSets], fits: list[CrossFit]) -> None:
        self.problem = problem
        members = np.stack([fit.oof_logits for fit in fits if not fit.candidate.is_plain])
        self.rates = fit_rates(members, problem.evidence, problem.weights)
        self.oof_logits = self.rates.logits(members)

    def weigh(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        problem, rates = self.problem, self.rates
        if len(rows) < len(problem):
            sets = problem.evidence.take(rows)
            rates = fit_rates(members[..., rows], sets, problem.weights[rows])
        return rates.shares, rates.offsets

    weigh_plain = weigh  # There is one plain model, so it is never asked.

    def kept(self, sizes: Floats) -> Floats:
        return sizes  # The offsets count on every member.

    def comparable(self, logits: Floats) -> Floats:
        """Rows are ranked against each other, across the halves."""
        logits = logits - logits.mean(axis=1, keepdims=True)
        return logits / np.maximum(logits.std(axis=1, keepdims=True), 1e-9)

    def compare(self, ours: Floats, plain: Floats) -> Verdict:
        problem = self.problem
        return compare_rankings(
            problem.targets().T,
            ours.T,
            plain.T,
            basis="given labels",
            weights=problem.weights,
            groups=problem.cv_groups,
        )

    def gives_way(self, verdict: Verdict) -> bool:
        """Rankings cannot show that missed labels leave the plain model's threshold too high."""
        return verdict.outcome == "worse"


def search_label_sets(teacher: LabelSetTeacher, progress: Progress) -> Selection[ManyLabels]:
    problem = teacher.problem
    return search(
        teacher,
        SIGMOID_CANDIDATES,
        partial(ManyLabels, problem),
        splits=problem.fifths(),
        checked=False,
        progress=progress,
    )
