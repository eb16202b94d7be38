"""A fit with four labels in five left blank, against one on the labelled rows alone."""

from pathlib import Path

import numpy as np

import redistill
from benchmarks.cases import case_for
from benchmarks.measuring import Scores

BLANK_SHARE = 0.8


def with_blanks(data: Path, name: str, develop: int | None) -> Scores:
    case = case_for(data, name, develop)
    blank = np.random.default_rng(develop or 0).random(len(case.x)) < BLANK_SHARE
    fits = {
        "labelled rows alone": (case.x[~blank], case.given[~blank]),
        "with the blank rows": (case.x, np.where(blank, np.nan, case.given)),
    }
    scores = {}
    for who, (x, y) in fits.items():
        model = redistill.Classifier(random_state=0).fit(x, y)
        scores[who] = {
            "accuracy": model.score(case.x_test, case.y_test),
            "suggestions": model.score(case.x[blank], case.true[blank]),
        }
    return scores
