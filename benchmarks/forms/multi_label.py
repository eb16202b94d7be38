"""Several labels a row, with 30% of the true ones removed and as many false ones added."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.filter import find_label_issues
from cleanlab.multilabel_classification.rank import (
    get_label_quality_scores,
    get_label_quality_scores_per_class,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

import redistill
from benchmarks.cases import embeddings_of
from benchmarks.measuring import Scores
from redistill.arrays import Bools, Floats, Ints

RATE = 0.3
CS = (0.3, 1, 3, 10)


def swapped(true: Ints, rng: np.random.Generator) -> Ints:
    given, count = true.copy(), round(RATE * true.sum())
    for mark in (0, 1):
        given.flat[rng.choice(np.flatnonzero(true == mark), count, replace=False)] = 1 - mark
    return given


def with_swapped_labels(data: Path, name: str, develop: int | None) -> Scores:
    """The peers' C is the best on the test set, or for finding errors."""
    rng, (x, x_test) = np.random.default_rng(develop or 0), embeddings_of(data / name)
    marks, test_marks = (
        pd.read_csv(data / name / file)["label"].str.get_dummies("|")
        for file in ("train.csv", "test.csv")
    )
    true, y_test = (
        marks.to_numpy(),
        test_marks.reindex(columns=marks.columns, fill_value=0).to_numpy(),
    )
    if develop is not None:
        held, kept = np.split(rng.permutation(len(x)), [len(x) // 5])
        x, true, x_test, y_test = x[kept], true[kept], x[held], true[held]
    given = swapped(true, rng)
    wrong, lists = (given != true).any(axis=1), [np.flatnonzero(row).tolist() for row in given]

    def scored(model: Any, by_row: Floats, by_label: Floats, flagged: Bools) -> dict[str, float]:
        return {
            "mAP": average_precision_score(y_test, model.predict_proba(x_test)),
            "row AUROC": roc_auc_score(wrong, by_row),
            "label AUROC": roc_auc_score((given != true).ravel(), by_label.ravel()),
            "row F1": f1_score(wrong, flagged),
        }

    peers = []
    for c in CS:
        model = OneVsRestClassifier(LogisticRegression(C=c))
        held_out = cross_val_predict(model, x, given, method="predict_proba").astype(float)
        quality = get_label_quality_scores(lists, held_out)
        by_label = get_label_quality_scores_per_class(lists, held_out)
        flagged = find_label_issues(lists, held_out, n_jobs=1)
        peers.append(scored(model.fit(x, given), -quality, -by_label, flagged))
    ours = redistill.Classifier(label_kind="judged", random_state=0).fit(x, given)
    audit, search = ours.audit_, ours.search_
    return {
        "one-vs-rest and cleanlab": pd.DataFrame(peers).max().to_dict(),
        "redistill": scored(ours, audit.p_wrong, audit.p_wrong_by_label, audit.flagged)
        | {"missed": float(search.missed.mean()), "spurious": float(search.spurious.mean())},
        "as corrupted": {
            "missed": 1 - given[true == 1].mean(),
            "spurious": given[true == 0].mean(),
        },
    }
