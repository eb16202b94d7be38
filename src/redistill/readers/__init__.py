"""Tables, picture folders and arrays, each read into one `Dataset` record."""

from redistill.readers.dataset import Dataset, Skipped, Source
from redistill.readers.folders import split_folders
from redistill.readers.formats import read_table
from redistill.readers.later import read_test, read_unlabelled
from redistill.readers.schema import Schema
from redistill.readers.table import Dialect, Table
from redistill.readers.training import read_training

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
