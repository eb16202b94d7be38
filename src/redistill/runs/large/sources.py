"""Telling the sources that can be streamed from those that are read whole."""

from os import PathLike
from typing import Any

from redistill.data.large import is_parquet, shard_paths
from redistill.tables.formats import as_path


def is_shards(data: Any) -> bool:
    """Whether `data` is the path of a folder of Parquet files."""
    return (path := as_path(data)) is not None and path.is_dir() and bool(shard_paths(path))


def is_streamable(data: Any, features: Any) -> bool:
    if features is not None:
        return isinstance(features, str | PathLike)
    return is_shards(data) or ((path := as_path(data)) is not None and is_parquet(path))


def files_of_inputs(*sources: tuple[Any, Any]) -> list[Any]:
    """Return the files that workers would read, for each pair of data and features."""
    return [
        as_path(features or data) for data, features in sources if is_streamable(data, features)
    ]
