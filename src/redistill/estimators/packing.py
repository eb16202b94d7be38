"""Estimators and their records as JSON values, with numeric arrays set aside.

A value is a JSON scalar, a list, or an object whose `kind` says how to rebuild it. Only the
kinds named here are ever built. These names, and each record's fields, are the stored format.
"""

import math
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from redistill.errors import InputError
from redistill.estimators.class_model import ClassModel
from redistill.estimators.classifier import Classifier
from redistill.estimators.logistic import SelfDistilledLogistic
from redistill.estimators.regressor import Regressor
from redistill.estimators.ridge import SelfDistilledRidge
from redistill.linear.features import Kernel, Predictor, Scaling
from redistill.linear.lift import Lift
from redistill.linear.model import LinearModel
from redistill.noise.audit import Audit
from redistill.search.multilabel.record import MultiLabelAudit, MultiLabelSearch
from redistill.search.regression.columns import Columns
from redistill.search.regression.features import RidgeModel
from redistill.search.regression.kernel import BlendedLift
from redistill.search.regression.record import RegressionSearch
from redistill.search.summary import Checks, Estimate, Summary
from redistill.search.verdict import Verdict

ESTIMATORS: dict[str, type] = {
    "Classifier": Classifier,
    "Regressor": Regressor,
    "SelfDistilledLogistic": SelfDistilledLogistic,
    "SelfDistilledRidge": SelfDistilledRidge,
}
RECORDS: dict[str, type] = {
    "audit": Audit,
    "blended lift": BlendedLift,
    "checks": Checks,
    "class model": ClassModel,
    "columns": Columns,
    "estimate": Estimate,
    "kernel": Kernel,
    "lift": Lift,
    "linear model": LinearModel,
    "multi-label audit": MultiLabelAudit,
    "multi-label summary": MultiLabelSearch,
    "predictor": Predictor,
    "regression summary": RegressionSearch,
    "ridge model": RidgeModel,
    "scaling": Scaling,
    "summary": Summary,
    "verdict": Verdict,
}
_KINDS = {made: kind for kind, made in (ESTIMATORS | RECORDS).items()}


def pack(value: Any, arrays: dict[str, Any]) -> Any:
    """Describe `value`, adding its numeric arrays to `arrays`."""

    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: pack(item, arrays) for name, item in items.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "float", "text": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # Its state has moved on since the fit, so it could not repeat it.
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"kind": "tuple", "items": pack(list(value), arrays)}
    if isinstance(value, dict):
        return {"kind": "dict", "items": each(value)}
    if isinstance(value, np.ndarray):
        return _pack_array(value, arrays)
    if isinstance(value, pd.Index):
        return _pack_index(value, arrays)
    if isinstance(value, pd.DataFrame):
        columns = {name: column.to_numpy() for name, column in value.items()}
        return {"kind": "frame", "columns": each(columns), "index": pack(value.index, arrays)}
    if sparse.issparse(value):
        parts = [value.data, value.indices, value.indptr]
        return {"kind": "csr", "parts": pack(parts, arrays), "shape": list(value.shape)}
    kind = _KINDS.get(type(value))
    if kind in RECORDS:
        return {
            "kind": kind,
            "fields": each({f.name: getattr(value, f.name) for f in fields(value)}),
        }
    if kind in ESTIMATORS:
        options = value.get_params(deep=False)
        state = {name: item for name, item in vars(value).items() if name not in options}
        return {"kind": kind, "options": each(options), "state": each(state)}
    raise InputError(
        f"A {type(value).__name__} cannot be saved without pickle. redistill.save stores "
        f"{', '.join(ESTIMATORS)}, with labels that are text, numbers or booleans."
    )


def unpack(tree: Any, arrays: dict[str, Any]) -> Any:
    """Rebuild what `pack` described."""

    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: unpack(item, arrays) for name, item in items.items()}

    if isinstance(tree, list):
        return [unpack(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    match tree["kind"]:
        case "float":
            return float(tree["text"])
        case "tuple":
            return tuple(unpack(tree["items"], arrays))
        case "dict":
            return each(tree["items"])
        case "array":
            return arrays[tree["name"]].view(tree.get("view", arrays[tree["name"]].dtype))
        case "coded array":
            distinct = unpack(tree["distinct"], arrays)
            values = np.array(distinct, str) if tree["text"] else np.fromiter(distinct, object)
            return values[unpack(tree["codes"], arrays)]
        case "index":
            levels, names = unpack(tree["levels"], arrays), unpack(tree["names"], arrays)
            if len(levels) > 1:
                return pd.MultiIndex.from_arrays(levels, names=names)
            return pd.Index(levels[0], name=names[0])
        case "frame":
            return pd.DataFrame(each(tree["columns"]), index=unpack(tree["index"], arrays))
        case "csr":
            matrix = sparse.csr_array(tuple(unpack(tree["parts"], arrays)), tuple(tree["shape"]))
            matrix.check_format(full_check=True)
            return matrix
        case kind if kind in RECORDS:
            return RECORDS[kind](**each(tree["fields"]))
        case kind:
            estimator = ESTIMATORS[kind](**each(tree["options"]))
            vars(estimator).update(each(tree["state"]))
            return estimator


def _pack_array(array: Any, arrays: dict[str, Any]) -> dict[str, Any]:
    if array.dtype.kind in "biufmM":
        name, is_time = str(len(arrays)), array.dtype.kind in "mM"
        # safetensors scrambles an array that is not contiguous.
        arrays[name] = np.array(array.view(np.int64) if is_time else array, order="C")
        return {"kind": "array", "name": name} | ({"view": array.dtype.str} if is_time else {})
    codes, distinct = pd.factorize(array.astype(object), use_na_sentinel=False)
    return {
        "kind": "coded array",
        "text": array.dtype.kind == "U",
        "distinct": pack([None if pd.isna(one) else one for one in distinct.tolist()], arrays),
        "codes": pack(codes.astype(np.int32), arrays),
    }


def _pack_index(index: pd.Index, arrays: dict[str, Any]) -> dict[str, Any]:
    levels = []
    for level in range(index.nlevels):
        values = index.get_level_values(level).to_numpy()
        if values.dtype == object and not all(isinstance(one, str | int | float) for one in values):
            values = values.astype(str)  # Such as periods: a model is not refused over row names.
        levels.append(values)
    return {
        "kind": "index",
        "levels": pack(levels, arrays),
        "names": pack(list(index.names), arrays),
    }
