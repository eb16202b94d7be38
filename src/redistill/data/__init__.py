"""Tables, picture folders and arrays, each read into one `Dataset` record."""

from redistill.data.dataset import Dataset, Skipped, Source
from redistill.data.folders import split_folders
from redistill.data.later import read_test, read_unlabelled
from redistill.data.schema import Schema
from redistill.data.training import read_training
from redistill.tables.formats import read_table
from redistill.tables.table import Dialect, Table

__all__ = [
    "Dataset",
    "Dialect",
    "Schema",
    "Skipped",
    "Source",
    "Table",
    "read_table",
    "read_test",
    "read_training",
    "read_unlabelled",
    "split_folders",
]
