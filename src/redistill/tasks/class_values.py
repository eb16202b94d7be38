"""Classes are text in a run. Those from a DataFrame's numbers or flags are given back as such."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Labels
from redistill.data import Dataset, read_table
from redistill.tables.frames import is_frame
from redistill.tables.table import is_numeric

NUMERIC_KINDS = ("boolean", "integer", "floating")


def values_in_frame(data: Any, dataset: Dataset) -> dict[str, bool | float] | None:
    """Return the value behind each class name, or None if the labels were text all along."""
    if not is_frame(data):
        return None
    if not isinstance(data, pd.DataFrame) or len(data) != len(dataset) + len(dataset.skipped):
        labels = read_table(data).columns.get(dataset.schema.label or "")
        return extended({}, dataset) if labels is not None and is_numeric(labels) else None
    headers = [str(header).strip() for header in data.columns]
    if dataset.schema.label not in headers:
        return None
    rows = dataset.is_labelled
    values = data.iloc[dataset.positions[rows], headers.index(dataset.schema.label)].tolist()
    if not are_numeric(values):
        return None
    return extended(dict(zip(dataset.as_read[rows].tolist(), values, strict=True)), dataset)


def are_numeric(values: Any) -> bool:
    return pd.api.types.infer_dtype(values) in NUMERIC_KINDS


def extended(
    found: Mapping[str, bool | float] | None, dataset: Dataset
) -> dict[str, bool | float] | None:
    """Add the classes that only a checked or a dropped row has. A word makes them all text."""
    if found is None:
        return None
    try:
        others = {
            name: json.loads(name.lower()) for name in dataset.schema.classes if name not in found
        }
    except ValueError:
        return None
    return {**found, **others} if all(isinstance(v, int | float) for v in others.values()) else None


def restore(names: Labels, values: Mapping[str, bool | float] | None) -> Labels:
    """Return class names as the values that they were fitted from. None stays None."""
    return names if values is None else np.array([values.get(name) for name in names])
