"""A fit's findings as the files of a run, all but its report."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from redistill.data.large import Digests
from redistill.inputs import cache_folder
from redistill.runs.checks.decisions import to_lines
from redistill.runs.documents import write_json
from redistill.runs.findings import Findings
from redistill.runs.large.tables import write_tables
from redistill.runs.manifest import (
    ANNOTATORS,
    CHECKED,
    INPUTS,
    LABELS,
    MODEL,
    ROWS,
    SKIPPED,
    SUMMARY,
    write_manifest,
)
from redistill.runs.tables import labels_table, rows_table, skipped_table
from redistill.tables.spreadsheet import write_csv


def write_files(folder: Path, findings: Findings, summary: Mapping[str, Any]) -> None:
    """Fill an empty folder."""
    dataset = findings.dataset
    (folder / MODEL).mkdir()
    findings.model.save(folder / MODEL)
    write_json(
        folder / MODEL / INPUTS,
        {"schema": dataset.schema.to_json(), "class_values": findings.class_values},
    )
    if isinstance(dataset.hashes, Digests):
        write_tables(folder, findings)
    else:
        rows = rows_table(findings)
        rows.to_parquet(folder / ROWS, index=False)
        write_csv(folder / LABELS, labels_table(rows, dataset))
    write_csv(folder / SKIPPED, skipped_table(findings))
    if findings.annotators is None:
        (folder / ANNOTATORS).touch()
    else:
        write_csv(folder / ANNOTATORS, findings.annotators.round(4))
    (folder / CHECKED).write_bytes(to_lines(findings.imported))
    write_json(folder / SUMMARY, summary)
    write_manifest(
        folder,
        {
            "model": findings.model.kind,
            "options": findings.options,
            "source": asdict(dataset.source),
            "features": {"cache": cache_folder(), "encoders": findings.encoders},
        },
    )
