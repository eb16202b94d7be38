"""A table of cells as they were typed, and how its file was written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """What a writer needs to save a table as it was found."""

    format: str  # "csv", "excel", "parquet", "jsonl", "json" or "frame"
    gzip: bool = False
    encoding: str | None = None
    bom: bool = False
    delimiter: str | None = None
    line_end: str | None = None
    sheet: str | None = None
    header_row: int = 0  # Records above the header: titles and empty rows.
