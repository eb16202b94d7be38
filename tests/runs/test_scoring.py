import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from redistill.runs.scoring import judge_classes, score_classes


@pytest.mark.parametrize(
    ("scoring", "oracle"),
    [("accuracy", accuracy_score), ("balanced_accuracy", balanced_accuracy_score)],
)
def test_scores_and_gain_match_scikit_learn(scoring, oracle):
    rng = np.random.default_rng(0)
    labels, ours, plain = rng.choice(["a", "b", "c"], (3, 200), p=[0.7, 0.2, 0.1]).astype(object)

    scores = score_classes(labels, ours, plain)
    verdict = judge_classes(labels, ours, plain, scoring=scoring)

    assert scores[scoring] == pytest.approx(oracle(labels, ours))
    assert scores[f"plain_{scoring}"] == pytest.approx(oracle(labels, plain))
    assert verdict.gain == pytest.approx(oracle(labels, ours) - oracle(labels, plain))
    assert verdict.basis == "test set"
