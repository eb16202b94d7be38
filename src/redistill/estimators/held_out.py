"""Another model's held-out probabilities, in the place of a teacher."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from redistill.arrays import Floats
from redistill.estimators import validation
from redistill.estimators.known import known_labels
from redistill.figures.result import FitResult
from redistill.input_types import InputTypes
from redistill.models.probabilities import GivenProbabilities
from redistill.progress import silent
from redistill.search.fitting import Fitting
from redistill.search.given import Named

LOOKS_FITTED = (
    "The probabilities agree with the labels even in their closest calls, as if the model "
    "had seen these rows, which hides wrong labels. Unless the labels are all but "
    "perfect, pass held-out probabilities, as from cross_val_predict."
)


def judge_probabilities(
    proba: Floats,
    classes: Any,
    arguments: dict[str, Any],
    *,
    is_only_rich: bool,
    annotators: bool,
    scoring: str,
    random_state: int,
    class_shares: Any = None,
    label_kind: str | None = None,
) -> FitResult:
    """Read (n_samples, n_classes) probabilities as a teacher's, and compare them with that reading.

    `arguments` are those of `Classifier.fit`, and the options those of `Classifier`.
    `is_only_rich` says that the inputs are known to be texts, pictures or embeddings alone.
    """
    rows, get = len(proba), arguments.get
    known = {"shares": class_shares, "confidence": get("label_confidence"), "kind": label_kind}
    labels = known_labels(arguments["y"], get("checked"), rows, annotators=annotators, **known)
    labels = replace(labels, check_errors=get("check_errors"))
    table = pd.DataFrame(proba, columns=classes).reindex(columns=labels.classes, fill_value=0)
    proba = table.to_numpy(np.float32) + np.float32(1e-12)
    fitting = Fitting(
        proba / proba.sum(axis=1, keepdims=True),
        InputTypes(None, is_only_rich, is_only_rich=is_only_rich),
        np.ones(rows),
        validation.checked_groups(get("groups"), rows),
        validation.checked_sample(get("sampled"), labels.is_checked).erring(get("check_errors")),
        validation.generator(random_state),
        get("progress") or silent,
        has_copies=False,
    )
    result = fitting.one_class(labels, lambda problem, _: GivenProbabilities(problem), scoring)
    return replace(result, model=Named(labels.classes))


def label_logits(proba: Floats) -> Floats:
    """From (n_labels, n_samples) chances that each label is given, to logits that it applies.

    A given label's chance runs only from its spurious rate to one less its missed rate.
    """
    spans = np.maximum(np.ptp(proba, axis=1, keepdims=True), 1e-6)
    shares = (proba - proba.min(axis=1, keepdims=True)) / spans
    return np.asarray(logit(shares.clip(1e-4, 1 - 1e-4)), np.float32)
