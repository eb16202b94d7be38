"""The run's tables: the record of its rows, and the views of it for people."""

import numpy as np
import pandas as pd

from redistill.arrays import Ints
from redistill.noise.audit import CHECKED, Audit
from redistill.readers import Dataset
from redistill.runs.findings import Findings
from redistill.runs.spreadsheet import LONGEST_CELL

LABEL_COLUMNS = ["id", "given", "suggested", "p_wrong", "flagged", "status"]


def ranking(audit: Audit) -> Ints:
    """Return the rows' indices, likeliest error first, without those that are checked already."""
    order = np.argsort(-audit.p_wrong, kind="stable")
    return order[audit.status[order] != CHECKED]


def rows_table(findings: Findings) -> pd.DataFrame:
    """Return one line for each fitted row, in the source's order."""
    dataset, audit, classes = findings.dataset, findings.audit, findings.classes
    table = pd.DataFrame(
        {
            "id": dataset.ids,
            "position": dataset.positions,
            "hash": dataset.hashes,
            "given": audit.given,
            "suggested": audit.suggested,
            "p_wrong": np.asarray(audit.p_wrong, dtype=np.float64),
            "flagged": audit.flagged,
            "status": audit.status,
        }
    )
    if classes is not None:
        table["top_classes"] = np.array(classes.names, dtype=object)[classes.top_classes].tolist()
        table["top_probabilities"] = classes.top_probabilities.tolist()
    return table


def ranked_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the audit's columns of a rows table, likeliest error first and checked rows last."""
    return rows[LABEL_COLUMNS].iloc[np.lexsort((-rows.p_wrong, rows.status == CHECKED))]


def labels_table(rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return the ranked labels with their texts beside them, to be checked in a spreadsheet."""
    table = ranked_labels(rows).round({"p_wrong": 6})
    for name, kind in dataset.schema.kinds.items():
        if kind == "text":
            texts = dataset.inputs[name]
            heading = f"input {name}" if name in LABEL_COLUMNS else name
            table[heading] = [texts[row][:LONGEST_CELL] for row in table.index]
    return table


def skipped_table(findings: Findings) -> pd.DataFrame:
    lines = [(row.id, row.reason, "training") for row in findings.dataset.skipped]
    lines += [(row.id, row.reason, "test") for row in findings.test_skipped]
    return pd.DataFrame(lines, columns=["id", "reason", "set"])
