"""The run's tables: the record of its rows, and the views of it for people."""

from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.data.label_sets import lacking
from redistill.data.votes import in_words
from redistill.noise.audit import CHECKED
from redistill.runs.findings import ClassFindings, Findings, LabelFindings
from redistill.tables.spreadsheet import LONGEST_CELL

LABEL_COLUMNS = ["id", "given", "suggested", "p_wrong", "flagged", "status"]
FORM_COLUMNS = ["confidence", "votes", "add", "remove"]  # Each only where it applies.
OTHER_LABELS = 4


def ranking(findings: Findings) -> Ints:
    """Return the labelled rows' indices, likeliest error first, without those that are checked."""
    audit = findings.audit
    order = np.argsort(-audit.p_wrong, kind="stable")
    return order[((audit.status != CHECKED) & findings.dataset.is_labelled)[order]]


def rows_table(findings: Findings, *, with_confidence: bool = False) -> pd.DataFrame:
    """Return one line for each fitted row, in the source's order."""
    dataset, audit = findings.dataset, findings.audit
    table = pd.DataFrame(
        {
            "id": dataset.ids,
            "position": dataset.positions,
            "hash": dataset.hashes,
            "given": pd.Series(audit.given).where(dataset.is_labelled),
            "suggested": audit.suggested,
            "p_wrong": np.asarray(audit.p_wrong, dtype=np.float64),
            "flagged": audit.flagged,
            "status": audit.status,
        }
    )
    if findings.classes is not None:
        table = table.assign(**_class_columns(findings, findings.classes, with_confidence))
    if findings.labels is not None:
        table = table.assign(**_set_columns(findings, findings.labels))
    if dataset.votes is not None:
        table["votes"] = [in_words(votes) for votes in dataset.votes]
    return table


def ranked_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the audit's columns: likeliest error first, then unlabelled and checked rows."""
    order = np.lexsort((-rows.p_wrong, rows.given.isna(), rows.status == CHECKED))
    return rows[[*LABEL_COLUMNS, *(name for name in FORM_COLUMNS if name in rows)]].iloc[order]


def labels_table(rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return the ranked labels with their texts beside them, to be checked in a spreadsheet."""
    table = ranked_labels(rows).round({"p_wrong": 6, "confidence": 6})
    for name, texts in dataset.texts.items():
        heading = f"input {name}" if name in table else name
        table[heading] = [texts[row][:LONGEST_CELL] for row in table.index]
    return table


def skipped_table(findings: Findings) -> pd.DataFrame:
    lines = [(row.id, row.reason, "training") for row in findings.dataset.skipped]
    lines += [(row.id, row.reason, "test") for row in findings.test_skipped]
    return pd.DataFrame(lines, columns=["id", "reason", "set"])


def _class_columns(
    findings: Findings, classes: ClassFindings, with_confidence: bool
) -> dict[str, Any]:
    dataset, audit = findings.dataset, findings.audit
    names = np.array(classes.names, dtype=object)[classes.top_classes]
    columns = {
        "top_classes": names.tolist(),
        "top_probabilities": classes.top_probabilities.tolist(),
    }
    if dataset.votes is None and dataset.is_labelled.all() and not with_confidence:
        return columns
    listed = (classes.top_probabilities * (names == audit.suggested[:, None])).max(axis=1)
    is_kept = audit.suggested == audit.given
    return columns | {"confidence": np.where(is_kept, 1 - audit.p_wrong, listed)}


def _set_columns(findings: Findings, labels: LabelFindings) -> dict[str, Any]:
    """List each row's given and likely labels, and the likeliest few of the others."""
    separator, audit = findings.dataset.schema.separator or "", findings.audit
    pairs = list(zip(audit.given, audit.suggested, strict=True))
    names, chances = [], []
    for given, row in zip(labels.given, labels.chances, strict=True):
        order = np.argsort(-row, kind="stable")
        is_other = ~(given | (row > 0.5))[order]
        listed = order[~is_other | (is_other.cumsum() <= OTHER_LABELS)]
        names.append([labels.names[at] for at in listed])
        chances.append(row[listed].tolist())
    return {
        "add": [separator.join(lacking(given, ours, separator)) for given, ours in pairs],
        "remove": [separator.join(lacking(ours, given, separator)) for given, ours in pairs],
        "top_classes": names,
        "top_probabilities": chances,
    }
