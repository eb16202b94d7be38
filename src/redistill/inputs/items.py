from collections.abc import Iterable, Mapping
from typing import Any

from redistill.errors import InputError
from redistill.inputs.pictures import _as_picture as as_picture  # noqa: F401
from redistill.tables.formats import read_lines


def plain_lines(path: Any, schema: Any) -> list[str] | None:
    return read_lines(path, *schema.kinds) if list(schema.kinds.values()) == ["text"] else None


def as_list(data: Any) -> list[Any]:
    if isinstance(data, Mapping | bytes) or hasattr(data, "getbands"):
        return [data]
    if hasattr(data, "isna"):
        return [None if gap else item for item, gap in zip(data, data.isna(), strict=True)]
    if not isinstance(data, Iterable):
        raise InputError(f"Data of type {type(data).__name__} cannot be read. Pass a list.")
    return list(data)
