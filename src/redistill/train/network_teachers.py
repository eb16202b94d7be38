"""The run of a network that learnt the posterior. Its teachers' probabilities judge the labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from redistill.arrays import Floats
from redistill.data import Dataset
from redistill.progress import Observer
from redistill.runs.checked import Kept
from redistill.runs.held_out import PROBABILITIES, StoredPredictions, keys_of
from redistill.runs.judging import judged
from redistill.runs.network import NetworkModel
from redistill.runs.options import FitOptions
from redistill.runs.record import FittedRun


def checked_labels(dataset: Dataset, ledger: Kept | None) -> dict[int, str]:
    """Return the trusted label of each checked row, by its place in `dataset`."""
    if ledger is None or not ledger.labels():
        return {}
    places = pd.Index(dataset.positions).get_indexer(pd.Index(list(ledger.labels())))
    pairs = zip(places.tolist(), ledger.labels().values(), strict=True)
    return {row: label for row, label in sorted(pairs) if row >= 0}


def judged_by_teachers(
    dataset: Dataset,
    model: NetworkModel,
    held_out: Floats,
    ledger: Kept | None,
    seed: int,
    observer: Observer,
) -> FittedRun:
    """Keep what the teachers show of the labels, and nothing that would pass for the network's.

    The network has learnt every checked row, so no check can measure its accuracy.
    """
    held = StoredPredictions(PROBABILITIES, model.design.classes, keys_of(dataset), held_out)
    run = judged(dataset, held, ledger, FitOptions(seed=seed), observer)
    unknown = run.result.details.recall * np.nan
    details = replace(run.result.details, recall=unknown, plain_recall=unknown, agreement=None)
    if details.checks is not None:
        unmeasured = dict.fromkeys(("accuracy", "plain_accuracy", "unchecked_accuracy"))
        details = replace(details, checks=replace(details.checks, thresholds=[], **unmeasured))
    return replace(
        run,
        result=replace(run.result, details=details),
        model=replace(model, teachers=held),
        predicted=None,
    )
