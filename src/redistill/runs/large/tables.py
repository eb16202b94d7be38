"""A large run's record and labels, written a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from redistill.arrays import Ints
from redistill.noise.audit import CHECKED, Audit
from redistill.runs.findings import Findings
from redistill.runs.large.spool import spooled_csv
from redistill.runs.manifest import LABELS, ROWS
from redistill.runs.tables import ranked_labels, rows_table

BATCH_ROWS = 2**15


def write_tables(folder: Path, findings: Findings) -> None:
    """`labels.csv` has no column of texts, as their order there is not the disk's."""
    audit, is_labelled = findings.audit, findings.dataset.is_labelled
    has_blanks = not is_labelled.all()

    def batches(findings: Findings, order: Ints) -> Iterator[pd.DataFrame]:
        for start in range(0, len(order), BATCH_ROWS):
            part = part_of(findings, order[start : start + BATCH_ROWS])
            yield rows_table(part, with_confidence=has_blanks)

    _write_parquet(folder / ROWS, batches(findings, np.arange(len(is_labelled))))
    ranking = np.lexsort((-audit.p_wrong, ~is_labelled, audit.status == CHECKED))
    # The likeliest classes are slow to spell, and only a blank row's confidence needs them.
    ranked = batches(findings if has_blanks else replace(findings, classes=None), ranking)
    labels = (ranked_labels(rows).round({"p_wrong": 6, "confidence": 6}) for rows in ranked)
    with spooled_csv(labels) as table:
        table.write(folder / LABELS)


def part_of(findings: Findings, rows: Ints) -> Findings:
    """Return the findings about some rows, as a small run would hold them."""
    audit, classes = findings.audit, findings.classes
    columns = {name: one[rows] for name, one in vars(audit).items() if one is not None}
    return replace(
        findings,
        dataset=replace(findings.dataset, inputs={}, captions={}).take(rows).unpacked(),
        audit=Audit(**columns),
        classes=classes
        and replace(
            classes,
            top_classes=classes.top_classes[rows],
            top_probabilities=classes.top_probabilities[rows],
        ),
    )


def _write_parquet(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    first = pa.Table.from_pandas(next(frames), preserve_index=False).replace_schema_metadata()
    # A batch in which no row has a label would give that column no type.
    given = first.schema.field("suggested").with_name("given")
    schema = first.schema.set(first.schema.get_field_index("given"), given)
    with parquet.ParquetWriter(path, schema) as writer:
        writer.write_table(first.cast(schema))
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, preserve_index=False).cast(schema))
