from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import audit_rows
from redistill.figures.result import FitResult
from redistill.figures.summary import Summary
from redistill.tasks import Outcome
from redistill.tasks.classes import Classes, ClassView, score_classes

GIVEN, P_WRONG = np.array([0, 0, 1, 1, 1]), np.array([0.1, 0.3, 0.9, 0.8, 0.1])


def figures():
    proba = np.where(np.arange(2)[:, None] == GIVEN, 1 - P_WRONG, P_WRONG)
    coded = audit_rows(proba, GIVEN, np.ones(5, bool))
    audit = coded.named(np.array(["a", "b"]), np.zeros(5, bool))
    summary = Summary.of(coded, 2, (0, 1), LabelKind("judged"))
    result = FitResult(SimpleNamespace(classes=["a", "b"]), None, audit, None, summary)
    return ClassView(Classes(["a", "b"], {})).figures(Outcome(None, result, audit))


def test_flips_are_what_the_posterior_adds_up_to():
    found = figures()["flips"]

    share = pytest.approx(1.8 / 3.4)
    assert found["pairs"] == [{"true": "a", "given": "b", "flagged": 2, "share": share}]
    assert found["cells"] == [(0, 0, 0.4706), (0, 1, 0.5294), (1, 0, 0.25), (1, 1, 0.75)]


def test_noise_is_the_mean_chance_of_error():
    first, second = figures()["by_class"]

    assert (first["rows"], first["flagged"], second["rows"], second["flagged"]) == (2, 0, 3, 2)
    assert [first["noise"], second["noise"]] == pytest.approx([0.2, 0.6])


@pytest.mark.parametrize(
    ("scoring", "oracle"),
    [("accuracy", accuracy_score), ("balanced_accuracy", balanced_accuracy_score)],
)
def test_scores_and_gain_match_scikit_learn(scoring, oracle):
    rng = np.random.default_rng(0)
    labels, ours, plain = rng.choice(["a", "b", "c"], (3, 200), p=[0.7, 0.2, 0.1]).astype(object)

    scores, verdict = score_classes(labels, ours, plain, scoring)

    assert scores[scoring] == pytest.approx(oracle(labels, ours))
    assert scores[f"plain_{scoring}"] == pytest.approx(oracle(labels, plain))
    assert verdict.gain == pytest.approx(oracle(labels, ours) - oracle(labels, plain))
    assert verdict.basis == "test set"
