"""Sources too large to hold: the labels are read whole, and the inputs piece by piece."""

from redistill.data.large.arrays import ArrayStore
from redistill.data.large.later import open_test, open_unlabelled
from redistill.data.large.packed import Digests, Texts
from redistill.data.large.pieces import Batch, Piece, Store
from redistill.data.large.shard import Shard
from redistill.data.large.shards import DIALECT, Shards, evenly, is_parquet, shard_paths
from redistill.data.large.sheets import Sheet
from redistill.data.large.streamed import Streamed, hash_batch
from redistill.data.large.training import open_training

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
