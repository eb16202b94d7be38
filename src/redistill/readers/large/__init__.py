"""Sources too large to hold: the labels are read whole, and the inputs piece by piece."""

from redistill.readers.large.arrays import ArrayStore
from redistill.readers.large.later import open_test, open_unlabelled
from redistill.readers.large.packed import Digests, Texts
from redistill.readers.large.pieces import Batch, Piece, Store
from redistill.readers.large.shard import Shard
from redistill.readers.large.shards import DIALECT, Shards, evenly, is_parquet, shard_paths
from redistill.readers.large.sheets import Sheet
from redistill.readers.large.streamed import Streamed, hash_batch
from redistill.readers.large.training import open_training

__all__ = [
    "DIALECT",
    "ArrayStore",
    "Batch",
    "Digests",
    "Piece",
    "Shard",
    "Shards",
    "Sheet",
    "Store",
    "Streamed",
    "Texts",
    "evenly",
    "hash_batch",
    "is_parquet",
    "open_test",
    "open_training",
    "open_unlabelled",
    "shard_paths",
]
