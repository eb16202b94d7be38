"""The run of a network that learnt the posterior. Its teachers' probabilities judge the labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from redistill.arrays import Floats
from redistill.checks.ledger import Ledger
from redistill.data import Dataset
from redistill.progress import Observer
from redistill.runs.held_out import PROBABILITIES, StoredPredictions, keys_of
from redistill.runs.judging import judged
from redistill.runs.network import NetworkModel
from redistill.runs.options import FitOptions
from redistill.runs.record import FittedRun
from redistill.tasks import fit_for


def checked_labels(dataset: Dataset, ledger: Ledger | None) -> dict[int, str]:
    """Return the trusted label of each checked row, by its place in `dataset`."""
    if ledger is None or not ledger.labels():
        return {}
    arguments = fit_for(dataset.schema).fit_arguments(dataset, ledger.trusted(dataset, 0))
    return pd.Series(arguments["checked"]).dropna().to_dict()


def judged_by_teachers(
    dataset: Dataset,
    model: NetworkModel,
    held_out: Floats,
    ledger: Ledger | None,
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
        run, result=replace(run.result, details=details), model=replace(model, teachers=held)
    )
