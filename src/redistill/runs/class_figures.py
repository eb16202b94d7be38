"""The summary's figures for each class and each pair of classes."""

from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels
from redistill.noise.audit import Audit
from redistill.runs.findings import ClassFindings, LabelFindings

MOST_PAIRS = 10
MOST_CELLS = 4000
SMALLEST_SHARE = 0.005  # Rounds to 1%.


def by_class(audit: Audit, classes: ClassFindings) -> list[dict[str, Any]]:
    """Return one entry for each given label, in the order of the classes."""
    count = len(classes.names)
    codes = _codes(audit.given, classes)
    given = codes[codes >= 0]
    rows = np.bincount(given, minlength=count)
    unknown = np.full(count, np.nan)
    mean_p_wrong = np.bincount(given, audit.p_wrong[codes >= 0], count) / np.maximum(rows, 1)
    columns = {
        "name": classes.names,
        "rows": rows,
        "flagged": np.bincount(codes[audit.flagged], minlength=count),
        "noise": mean_p_wrong if classes.noise is None else classes.noise,
        "recall": unknown if classes.recall is None else classes.recall,
        "plain_recall": unknown if classes.plain_recall is None else classes.plain_recall,
    }
    return _entries(columns)


def by_label(labels: LabelFindings) -> list[dict[str, Any]]:
    """Return one entry for each label, where a row may have several."""
    is_likely = labels.chances > 0.5
    columns = {
        "name": labels.names,
        "rows": labels.given.sum(axis=0),
        "add": (is_likely & ~labels.given).sum(axis=0),
        "remove": (labels.given & ~is_likely).sum(axis=0),
        "missed": labels.missed,
        "spurious": labels.spurious,
        "average_precision": labels.average_precision,
        "plain_average_precision": labels.plain_average_precision,
    }
    return _entries(columns)


def flips(audit: Audit, classes: ClassFindings) -> dict[str, Any]:
    """Return the larger cells of the flip matrix, and the pairs with the most flagged rows."""
    counts = _counts(audit, classes)
    matrix = classes.flips
    if matrix is None:
        matrix = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    np.fill_diagonal(counts, 0)
    return {
        "pairs": [
            {
                "true": classes.names[true],
                "given": classes.names[given],
                "flagged": counts[true, given],
                "share": matrix[true, given],
            }
            for true, given in _largest(counts, MOST_PAIRS, least=1)
        ],
        "cells": [
            (true, given, round(float(matrix[true, given]), 4))
            for true, given in sorted(_largest(matrix, MOST_CELLS, least=SMALLEST_SHARE))
        ],
    }


def _entries(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]


def _counts(audit: Audit, classes: ClassFindings) -> Ints:
    """Count rows by their believed class and their given label."""
    given = _codes(audit.given, classes)
    believed = np.where(audit.flagged, _codes(audit.suggested, classes), given)
    counts = np.zeros((len(classes.names),) * 2, dtype=np.int64)
    np.add.at(counts, (believed[given >= 0], given[given >= 0]), 1)
    return counts


def _largest(matrix: Floats | Ints, most: int, *, least: float) -> list[tuple[int, int]]:
    cells = np.argwhere(matrix >= least)
    order = np.argsort(-matrix[cells[:, 0], cells[:, 1]], kind="stable")[:most]
    return [(row, column) for row, column in cells[order].tolist()]


def _codes(labels: Labels, classes: ClassFindings) -> Ints:
    """A row without a label gets −1."""
    return pd.Index(classes.names).get_indexer(labels)
