"""Saving and opening estimators. A record's fields are stored under their names."""

from dataclasses import fields
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from redistill.errors import InputError
from redistill.estimators.frame_coding import FrameCoding
from redistill.estimators.models import ClassModel, Predictor, TargetModel
from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import Audit, ClassAudit, with_soft_targets
from redistill.figures.label_sets import MultiLabelAudit, MultiLabelSearch
from redistill.figures.promise import Threshold
from redistill.figures.summary import Checks, Summary
from redistill.figures.verdict import Verdict
from redistill.input_types import NativeColumns
from redistill.intervals import Estimate
from redistill.linear.features import Kernel, LinearScorer, Scaling
from redistill.linear.model import LinearModel
from redistill.linear.nystroem import Nystroem
from redistill.models.base import Blend, Flipped, FlippedLabels
from redistill.models.boosting import Trees
from redistill.models.trees import TreeScorer
from redistill.regression.columns import Columns
from redistill.regression.features import RidgeModel
from redistill.regression.figures import RegressionSearch
from redistill.regression.kernel import BlendedNystroem
from redistill.regression.trees import RidgeAndTrees
from redistill.storage import codec, migrations

DESCRIPTION = "estimator.json"

# Each with its module, which is imported on demand so that a `Predictor` needs no scikit-learn.
ESTIMATORS = {
    "Classifier": "classifier",
    "Regressor": "regressor",
    "SelfDistilledLogistic": "logistic",
    "SelfDistilledRidge": "ridge",
    "Tagger": "tagger",
}
# The class of each stored kind. See `storage.migrations` before changing one, or its fields.
RECORDS: dict[str, type] = {
    "audit": Audit,
    "blend": Blend,
    "blended nystroem": BlendedNystroem,
    "checks": Checks,
    "class model": ClassModel,
    "columns": Columns,
    "estimate": Estimate,
    "flipped": Flipped,
    "flipped labels": FlippedLabels,
    "frame coding": FrameCoding,
    "kernel": Kernel,
    "label kind": LabelKind,
    "linear model": LinearModel,
    "linear scorer": LinearScorer,
    "multi-label audit": MultiLabelAudit,
    "multi-label summary": MultiLabelSearch,
    "native columns": NativeColumns,
    "nystroem": Nystroem,
    "regression summary": RegressionSearch,
    "ridge and trees": RidgeAndTrees,
    "ridge model": RidgeModel,
    "scaling": Scaling,
    "summary": Summary,
    "target model": TargetModel,
    "tree scorer": TreeScorer,
    "trees": Trees,
    "threshold": Threshold,
    "verdict": Verdict,
}


def save(model: Any, folder: str | PathLike[str]) -> None:
    """Store a fitted redistill estimator. An earlier one is replaced whole or not at all."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    if (own := getattr(model, "estimator", None)) is not None:
        raise InputError(
            f"This model holds your own {type(own).__name__}, which redistill cannot save without "
            "pickle. Store the whole model with skops.io.dump or, if you will trust the file, "
            "joblib.dump. model.audit_.to_frame() keeps the audit as a table."
        )
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to save the model in.")
    codec.save(model, folder / DESCRIPTION, _describe)


def load(folder: str | PathLike[str]) -> Any:
    """Open an estimator that `save` stored."""
    return _open(Path(folder).expanduser(), _build)


def load_predictor(folder: Path) -> Predictor:
    """Open a stored `Classifier` or `Regressor`, only to predict."""

    def build(kind: str, stored: dict[str, Any]) -> Any:
        if kind in ESTIMATORS:
            return Predictor(stored["_model"], stored.get("search_"), stored.get("checks_"))
        return _build(kind, stored)

    return _open(folder, build)


def _open(folder: Path, build: codec.Build) -> Any:
    if not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{folder} has no {DESCRIPTION}. Name a folder that redistill.save wrote, "
            "or open a run folder with redistill.Run.open."
        )
    model = codec.load(folder / DESCRIPTION, migrations.builders(build), noun="model")
    is_fitted = type(model).__name__ in ESTIMATORS and hasattr(model, "n_features_in_")
    if not (is_fitted or isinstance(model, Predictor)):
        raise InputError(
            f"The model in {folder} is damaged (it holds no fitted estimator). Restore it from a "
            "copy, or fit again."
        )
    return model


def _estimator(kind: str) -> type:
    return getattr(import_module(f"{__package__}.{ESTIMATORS[kind]}"), kind)


def _describe(value: Any) -> tuple[str, dict[str, Any]]:
    # What a `ClassAudit` adds is stored with the search.
    own_type = Audit if type(value) is ClassAudit else type(value)
    for kind, made in RECORDS.items():
        if own_type is made:
            return kind, {field.name: getattr(value, field.name) for field in fields(made)}
    for kind in ESTIMATORS:
        if type(value) is _estimator(kind):
            # A generator has moved on since the fit, so it could not repeat it.
            spent = np.random.RandomState | np.random.Generator
            return kind, {k: None if isinstance(v, spent) else v for k, v in vars(value).items()}
    raise InputError(
        f"A {type(value).__name__} cannot be saved without pickle. redistill.save stores "
        "its own estimators, with labels that are text, numbers or booleans."
    )


def _build(kind: str, stored: dict[str, Any]) -> Any:
    """Only the kinds that are listed are ever built. What is not stored takes its default."""
    if kind in ESTIMATORS:
        estimator = _estimator(kind)()
        vars(estimator).update(stored)
        if kind == "Classifier" and "audit_" in stored:
            estimator.audit_ = with_soft_targets(
                stored["audit_"], stored["classes_"], stored["search_"]
            )
        return estimator
    return RECORDS[kind](**stored)
