from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from redistill.figures.audit import Audit
from redistill.figures.result import FitResult
from redistill.tasks import Outcome
from redistill.tasks.classes import Classes, ClassView, score_classes
from redistill.train.network_audit import NetworkDetails

P_WRONG = np.array([0.1, 0.3, 0.9, 0.8, 0.1])
AUDIT = Audit(
    given=np.array(list("aabbb")),
    suggested=np.array(list("abaab")),
    p_wrong=P_WRONG,
    flagged=P_WRONG > 0.5,
    status=np.where(P_WRONG > 0.5, "suspect", "ok"),
)
DETAILS = NetworkDetails(np.array([[0, 1]] * 4 + [[1, 0]]), np.tile([0.9, 0.1], (5, 1)))
RESULT = FitResult(SimpleNamespace(classes=["a", "b"]), None, AUDIT, None, DETAILS)


def figures():
    return ClassView(Classes(["a", "b"], {})).figures(Outcome(None, RESULT, AUDIT))


def test_without_estimates_flips_are_counted_from_the_flags():
    found = figures()["flips"]

    assert found["pairs"] == [{"true": "a", "given": "b", "flagged": 2, "share": 0.5}]
    assert found["cells"] == [(0, 0, 0.5), (0, 1, 0.5), (1, 1, 1.0)]


def test_without_estimates_noise_is_the_mean_chance_of_error():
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
