"""The peers that turn votes into one label for each row: crowd-kit's, and Snorkel's label model.

They come with `pip install crowd-kit snorkel`. Each has its defaults.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from redistill.arrays import Floats

CROWD_KIT = (
    "MajorityVote",
    "Wawa",
    "ZeroBasedSkill",
    "OneCoinDawidSkene",
    "DawidSkene",
    "GLAD",
    "MACE",
    "MMSR",
)
SNORKEL = "Snorkel"
SNORKEL_EPOCHS = 500  # As in its tutorial. The default of 100 stops short.


def aggregate(name: str, votes: Floats, classes: int) -> list[int]:
    """Return each row's class, from (rows, annotators) votes with NaN for an abstention."""
    if name == SNORKEL:
        from snorkel.labeling.model import LabelModel

        cast, model = np.nan_to_num(votes, nan=-1).astype(int), LabelModel(classes, verbose=False)
        model.fit(cast, n_epochs=SNORKEL_EPOCHS, seed=0, progress_bar=False)
        return model.predict(cast, tie_break_policy="random").tolist()
    from crowdkit import aggregation

    rows, workers = np.nonzero(~np.isnan(votes))
    long = pd.DataFrame(
        {"task": rows, "worker": workers, "label": votes[rows, workers].astype(int)}
    )
    # scikit-learn now asks for its tags of any estimator that it is to check.
    tagged = type(name, (getattr(aggregation, name), BaseEstimator), {})
    return tagged().fit_predict(long).sort_index().astype(int).tolist()
