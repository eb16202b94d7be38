"""Any scikit-learn classifier, as something that learns soft targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array, has_fit_parameter

from redistill.arrays import Floats, Ints, Matrix
from redistill.errors import InputError
from redistill.evidence.posterior import probabilities
from redistill.input_types import InputTypes, TypedRows

HASHED_WORDS = 2048
LEAST_TARGET = 0.1  # A class with less gets no copy of the row.


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    estimator: Any  # None if its rows had one class, which many estimators refuse.
    seen: Ints  # The classes that it was shown.
    classes: int

    def __call__(self, inputs: Any) -> Floats:
        """Return class-major probabilities, with zero for a class that it never saw."""
        if self.estimator is None:
            found: Floats = np.ones((1, _length(inputs)))
        elif hasattr(self.estimator, "predict_proba"):
            found = self.estimator.predict_proba(inputs).T
        elif hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(inputs).T
            found = probabilities(np.stack([-margins, margins]) if margins.ndim == 1 else margins)
        else:
            found = self.estimator.predict(inputs) == np.arange(len(self.seen))[:, None]
        proba = np.zeros((self.classes, found.shape[1]), np.float32)
        proba[self.seen] = found
        return proba


@dataclass(frozen=True, eq=False)
class EstimatorLearner:
    """Passes soft targets as weighted copies of a row, or else as its likeliest class."""

    estimator: Any
    inputs: Any
    seed: int

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise InputError(
                f"estimator is {self.estimator!r}. Pass a scikit-learn classifier, "
                "such as RandomForestClassifier()."
            )

    @property
    def is_numeric(self) -> bool:
        return _as_numbers(self.inputs) is not None

    @property
    def words(self) -> Matrix | None:
        if not _are_texts(self.inputs):
            return None
        hasher = HashingVectorizer(n_features=HASHED_WORDS, dtype=np.float32)
        return sparse.csr_array(hasher.transform(self.inputs))

    def take(self, rows: Ints) -> Any:
        return _safe_indexing(self.inputs, rows)

    def fit(self, rows: Ints, targets: Floats, weights: Floats) -> FittedEstimator:
        estimator = clone(self.estimator)
        unseeded = (
            name
            for name, value in estimator.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        )
        estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        argument = _weight_argument(estimator)
        if argument is None:
            copies, labels, options = np.arange(len(rows)), targets.argmax(axis=0), {}
        else:
            kept = np.where(targets >= np.minimum(LEAST_TARGET, targets.max(axis=0)), targets, 0)
            copies, labels = np.nonzero(kept.T)
            shares = (kept[labels, copies] * (weights / kept.sum(axis=0))[copies]).astype(float)
            options = {} if np.allclose(shares, 1) else {argument: shares}
        seen, codes = np.unique(labels, return_inverse=True)
        if len(seen) == 1:
            return FittedEstimator(None, seen, len(targets))
        estimator.fit(self.take(rows[copies]), codes, **options)
        return FittedEstimator(estimator, seen, len(targets))


def indexable(X: Any) -> Any:
    """Return the caller's inputs in a form whose rows can be picked."""
    if sparse.issparse(X):
        return X.tocsr()
    return X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X)


def stand_in(inputs: Any) -> TypedRows:
    """Return numbers by which to find copies: the inputs, if they are finite numbers.

    Texts, categories and gaps are for the estimator to read, so such rows are only hashed.
    """
    if (features := _as_numbers(inputs)) is not None:
        return TypedRows(features, None)
    dense = inputs.toarray() if sparse.issparse(inputs) else inputs
    flat = dense.reshape(len(dense), -1) if isinstance(dense, np.ndarray) else dense
    hashes = pd.util.hash_pandas_object(pd.DataFrame(flat).astype(str), index=False)
    is_rich = _are_texts(inputs) or len(getattr(inputs, "shape", ())) > 2  # Or pictures.
    types = InputTypes(None, is_rich, is_only_rich=is_rich)
    return TypedRows(hashes.to_numpy().view(np.uint8).reshape(-1, 8).astype(np.float32), types)


def _are_texts(inputs: Any) -> bool:
    return len(getattr(inputs, "shape", ())) < 2 and all(isinstance(one, str) for one in inputs)


def _as_numbers(inputs: Any) -> Matrix | None:
    try:
        features = check_array(inputs, accept_sparse="csr", dtype=[np.float64, np.float32])
    except (ValueError, TypeError):
        return None
    return sparse.csr_array(features) if sparse.issparse(features) else features


def _weight_argument(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        argument = _weight_argument(last)
        return argument and f"{name}__{argument}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _length(inputs: Any) -> int:
    return inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
