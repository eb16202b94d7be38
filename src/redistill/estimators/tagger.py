"""The estimator of a run on tagged sentences. Its model gives each token's chance of each tag."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from redistill.arrays import Floats, Labels
from redistill.estimators import validation
from redistill.estimators.models import ClassModel
from redistill.evidence.tags import Sentences
from redistill.figures.tags import Tagged
from redistill.folds.duplicates import joined
from redistill.input_types import TypedRows
from redistill.linear.devices import checked_device
from redistill.parallel import cores
from redistill.progress import silent
from redistill.search.tags import TagFitting


class Tagger(BaseEstimator):
    def __init__(
        self,
        tags: Sequence[str] = (),
        device: str | None = None,
        random_state: int = 0,
        memory: None = None,
        label_kind: str | None = None,
    ) -> None:
        """A run gives every estimator the last two. Tags are always judged, and held in memory."""
        self.memory, self.label_kind = memory, label_kind
        self.tags, self.device, self.random_state = tags, device, random_state

    def fit(self, X: TypedRows, **arguments: Any) -> Self:
        """The rows are `ItemFeatures`, and the arguments those of `fitting_of`."""
        fitting = fitting_of(self.tags, arguments, self.random_state, checked_device(self.device))
        with cores():
            result = fitting.fit(X.rows.matrix)
        self.classes_, self.n_features_in_ = np.array(self.tags, object), X.rows.matrix.shape[1]
        self._model, self.plain_ = (
            ClassModel(one, self.classes_, False, self.n_features_in_)
            for one in (result.model, result.plain)
        )
        self.audit_, self.verdict_, self.search_ = result.audit, result.verdict, result.details
        return self

    def predict_proba(self, tokens: Floats) -> Floats:
        return self._model.predict_proba(tokens)


def fitting_of(
    tags: Sequence[str], arguments: Mapping[str, Any], seed: int = 0, device: str | None = None
) -> TagFitting:
    """`arguments` has each sentence's `words`, and the rest as for `Classifier.fit`."""
    sentences, get = Sentences(arguments["words"], tags), arguments.get
    checked: Labels = get("checked", np.full(len(sentences.words), None))
    sample = validation.checked_sample(get("sampled"), pd.notna(checked))
    tagged = Tagged(sentences, sentences.codes(arguments["y"]), sentences.codes(checked), sample)
    copies = np.unique([" ".join(words) for words in sentences.words], return_inverse=True)[1]
    groups = validation.checked_groups(get("groups"), len(copies))
    rng, progress = validation.generator(seed), get("progress") or silent
    return TagFitting(
        tagged, copies if groups is None else joined(copies, groups), rng, progress, device
    )
