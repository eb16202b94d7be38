"""Each aggregator's consensus of the votes, and logistic regression on that consensus."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from benchmarks.forms.aggregators import aggregate
from benchmarks.measuring import Scores
from benchmarks.real_errors.peers import WEIGHTINGS, tuned
from benchmarks.real_errors.sets import OURS, RealSet, features_of


def consensus_of(data: RealSet, aggregator: str) -> list[str]:
    votes = data.read("votes.csv")
    codes, classes = pd.factorize(votes["label"], sort=True)
    votes = votes.assign(id=votes["id"].astype(int), label=codes)
    wide = votes.pivot_table("label", "id", "annotator", aggfunc="last").to_numpy(float)
    with warnings.catch_warnings(action="ignore"):
        try:
            found = aggregate(aggregator, wide, len(classes))
        except ValueError as error:  # M-MSR's skills can come out as NaN.
            print(f"{aggregator} failed on {data.folder.name}: {error}. The majority stands in.")
            found = aggregate("MajorityVote", wide, len(classes))
    return classes[found].tolist()


def score_aggregators(data: RealSet, consensus: Mapping[str, Sequence[str]]) -> Scores:
    """A name is `aggregator | model`. C is tuned once, on the given labels."""
    (x, x_test), results = features_of(data, OURS), {}
    with warnings.catch_warnings(action="ignore"):
        for model, weighting in WEIGHTINGS.items():
            unfitted = tuned(x, data.train["label"], weighting)
            for name, labels in consensus.items():
                fitted = clone(unfitted) if len(set(labels)) > 1 else DummyClassifier()
                results[f"{name} | {model}"] = {
                    "consensus": float(np.mean(data.true == labels)),
                    "accuracy": fitted.fit(x, labels).score(x_test, data.test["label"]),
                }
    return results
