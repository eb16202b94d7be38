"""The summary's figures for each class and each pair of classes."""

from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels
from redistill.noise.audit import Audit
from redistill.runs.findings import ClassFindings

MOST_PAIRS = 10
MOST_CELLS = 4000
SMALLEST_SHARE = 0.005  # Rounds to 1%.


def by_class(audit: Audit, classes: ClassFindings) -> list[dict[str, Any]]:
    """Return one entry for each given label, in the order of the classes."""
    count = len(classes.names)
    given = _codes(audit.given, classes)
    rows = np.bincount(given, minlength=count)
    unknown = np.full(count, np.nan)
    mean_p_wrong = np.bincount(given, audit.p_wrong, count) / np.maximum(rows, 1)
    columns = {
        "name": classes.names,
        "rows": rows,
        "flagged": np.bincount(given[audit.flagged], minlength=count),
        "noise": mean_p_wrong if classes.noise is None else classes.noise,
        "recall": unknown if classes.recall is None else classes.recall,
        "plain_recall": unknown if classes.plain_recall is None else classes.plain_recall,
    }
    return [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]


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


def _counts(audit: Audit, classes: ClassFindings) -> Ints:
    """Count rows by their believed class and their given label."""
    given = _codes(audit.given, classes)
    believed = np.where(audit.flagged, _codes(audit.suggested, classes), given)
    counts = np.zeros((len(classes.names),) * 2, dtype=np.int64)
    np.add.at(counts, (believed, given), 1)
    return counts


def _largest(matrix: Floats | Ints, most: int, *, least: float) -> list[tuple[int, int]]:
    cells = np.argwhere(matrix >= least)
    order = np.argsort(-matrix[cells[:, 0], cells[:, 1]], kind="stable")[:most]
    return [(row, column) for row, column in cells[order].tolist()]


def _codes(labels: Labels, classes: ClassFindings) -> Ints:
    return pd.Index(classes.names).get_indexer(labels)
