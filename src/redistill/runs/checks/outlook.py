"""What a first round of checks would settle, for a run that has none."""

import numpy as np

from redistill.arrays import Bools
from redistill.search.questions import RANDOM, next_questions
from redistill.search.verdict import Z_95

FIRST_CHECKS = 100
_MOST_ROWS_TRIED = 100_000


def outlook(is_labelled: Bools) -> dict[str, float]:
    """Return the checks, how many would be random, and the widest margin of a share among those."""
    rows = min(len(is_labelled), _MOST_ROWS_TRIED)
    checks = min(FIRST_CHECKS, rows)
    if checks == rows:
        return {"checks": checks, "sampled": checks, "margin": 0.0}
    nobody, draw = np.zeros(rows, dtype=bool), np.linspace(0, 1, rows)
    questions = next_questions(
        np.zeros((rows, 1)), draw=draw, asked=nobody, sampled=nobody, count=checks
    )
    sampled = sum(question.reason == RANDOM for question in questions)
    # Wilson's interval, at the share of one half where it is widest.
    margin = Z_95 / 2 / (sampled * is_labelled.mean() + Z_95**2) ** 0.5
    return {"checks": checks, "sampled": sampled, "margin": margin}
