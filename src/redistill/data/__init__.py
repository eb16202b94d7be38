"""Tables, shards, picture folders and arrays, each read into one `Dataset` record."""

from redistill.data.dataset import Dataset, Draft, Origin, Skipped
from redistill.data.schema import ReadOptions, Schema, SchemaOptions
from redistill.data.sources import Source
from redistill.tables.formats import read_table
from redistill.tables.table import Dialect, Table

__all__ = [
    "Dataset",
    "Dialect",
    "Draft",
    "Origin",
    "ReadOptions",
    "Schema",
    "SchemaOptions",
    "Skipped",
    "Source",
    "Table",
    "read_table",
]
