"""Consensus labels from votes, and the model that each consensus trains."""

from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import redistill
from benchmarks.cases import Case, case_for
from benchmarks.measuring import Scores
from redistill.arrays import Floats, Ints

SEEDS = 5
CS = np.geomspace(0.003, 1, 6)


def dawid_skene(votes: Floats, classes: int) -> Ints:
    """Run their EM from the vote shares, with lightly smoothed counts."""
    cast = (votes[..., None] == np.arange(classes)).astype(float)  # (rows, annotators, labels)
    belief = cast.sum(axis=1) / cast.sum(axis=(1, 2))[:, None]
    for _ in range(100):
        flips = np.einsum("nc,nal->acl", belief, cast) + 0.01
        logs = np.einsum("nal,acl->nc", cast, np.log(flips / flips.sum(axis=2, keepdims=True)))
        belief = np.exp(logs - logs.max(axis=1, keepdims=True)) * belief.mean(axis=0)
        belief /= belief.sum(axis=1, keepdims=True)
    return belief.argmax(axis=1)


def crowdlab(case: Case, votes: Floats, model: BaseEstimator) -> Ints:
    """Refit once on the first consensus, as its authors advise."""
    consensus = case.given
    for _ in range(2):
        held_out = cross_val_predict(model, case.x, consensus, method="predict_proba")
        found = get_label_quality_multiannotator(pd.DataFrame(votes), held_out, verbose=False)
        consensus = found["label_quality"]["consensus_label"].to_numpy(int)
    return consensus


def from_votes(data: Path, name: str, develop: int | None) -> Scores:
    """Each peer is counted at its best of logistic regression and a forest."""
    case, long = case_for(data, name, develop), pd.read_csv(data / name.split("/")[0] / "votes.csv")
    names, long["label"] = np.unique(long["label"], return_inverse=True)
    wide = long.pivot_table("label", "id", "annotator", aggfunc="first").loc[case.rows + 1]
    votes = wide.dropna(axis=1, how="all").to_numpy(float)
    models = [
        make_pipeline(StandardScaler(), LogisticRegressionCV(Cs=CS, scoring="accuracy")),
        RandomForestClassifier(random_state=0),
    ]

    def scored(consensus: list[Ints]) -> dict[str, float]:
        fits = (clone(model).fit(case.x, one) for model in models for one in consensus)
        return {
            "consensus": max(float((one == case.true).mean()) for one in consensus),
            "accuracy": max(fit.score(case.x_test, case.y_test) for fit in fits),
        }

    ours = [
        redistill.Classifier(annotators=True, random_state=seed).fit(case.x, votes)
        for seed in range(SEEDS)
    ]
    return {
        "majority vote": scored([case.given]),
        "majority, ties to the agreeable": scored([ours[0].audit_.given.astype(int)]),
        "Dawid-Skene": scored([dawid_skene(votes, len(names))]),
        "CROWDLAB": scored([crowdlab(case, votes, model) for model in models]),
        "redistill": {
            "consensus": np.mean([one.audit_.suggested == case.true for one in ours]),
            "accuracy": np.mean([one.score(case.x_test, case.y_test) for one in ours]),
        },
    }
