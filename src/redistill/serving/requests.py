"""From a request's JSON to rows that a run can predict. No part of one is ever a path."""

import base64
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from redistill.data import Schema
from redistill.errors import InputError
from redistill.inputs import PICTURE, TEXT
from redistill.tables.names import quoted

MOST_INPUTS, MOST_BYTES = 1000, 32 * 2**20
TEXTS, PICTURES, FEATURES, ROWS = "texts", "pictures", "features", "rows"
TOKENS, PROBABILITIES = "tokens", "probabilities"
SPARE_COLUMNS = 300  # That a row may have besides those of the model.
_MARKS = b",", b"[", b"{"
_DATA_URI = re.compile(r"data:[^,]{0,100},")


class TooMany(InputError):
    """A request that should be sent in parts."""


@dataclass(frozen=True)
class Inputs:
    """What one run takes."""

    schema: Schema
    width: int | None  # Of its embeddings, if it was fitted on some.

    @cached_property
    def keys(self) -> list[str]:
        """Under which a request may hold its list, the usual one first."""
        if self.schema.is_embedded:
            return [FEATURES]
        if self.schema.has_tokens:
            return [TEXTS, TOKENS]
        kinds = list(self.schema.kinds.values())
        return [*[TEXTS] * (kinds == [TEXT.name]), *[PICTURES] * (kinds == [PICTURE.name]), ROWS]

    def require_few_values(self, body: bytes) -> None:
        """Count the marks outside strings, since parsing takes twenty times a body's size."""
        most = MOST_INPUTS * (2 * max(self.width or 0, len(self.schema.kinds)) + SPARE_COLUMNS)
        if sum(map(body.count, _MARKS)) <= most:
            return
        codes = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
        outside = codes[~np.logical_xor.accumulate(codes == ord('"'))].tobytes()
        if sum(map(outside.count, _MARKS)) > most:
            raise TooMany(f"The request has too many values. Send up to {MOST_INPUTS:,} inputs.")

    def read(self, body: Any) -> tuple[Any, bool]:
        """Return the data to predict, and whether probabilities are wanted."""
        named = set(body) - {PROBABILITIES} if isinstance(body, dict) else set()
        if len(named) != 1 or (key := named.pop()) not in self.keys:
            raise InputError(
                f"Send a JSON object with a list under {' or '.join(map(repr, self.keys))}, and no "
                f"other key but {PROBABILITIES!r}. /openapi.json has an example."
            )
        if not isinstance(items := body[key], list):
            raise InputError(f"{key!r} must be a list, even of one.")
        if len(items) > MOST_INPUTS:
            raise TooMany(f"{key!r} has {len(items):,} items. Send up to {MOST_INPUTS:,} at once.")
        if not isinstance(wanted := body.get(PROBABILITIES, False), bool):
            raise InputError(f"{PROBABILITIES!r} must be true or false.")
        read = {TEXTS: _text, PICTURES: _picture, FEATURES: self._vector, ROWS: self._row}
        values = [
            (read | {TOKENS: _tokens})[key](item, f"{key}[{at}]") for at, item in enumerate(items)
        ]
        return np.array(values) if key == FEATURES else values, wanted

    def _row(self, item: Any, place: str) -> dict[str, Any]:
        """Only the run's own columns are passed on."""
        kinds = self.schema.input_kinds
        if lacking := [name for name in kinds if not isinstance(item, dict) or name not in item]:
            raise InputError(
                f"{place} has no {quoted(lacking)}, which the model needs. Send an object with a "
                "key for each column, and null for a value that is unknown."
            )
        return {
            name: (_picture_cell if kind.in_files else _cell)(item[name], f"{place}[{name!r}]")
            for name, kind in kinds.items()
        }

    def _vector(self, item: Any, place: str) -> list[float]:
        is_sized = isinstance(item, list) and len(item) == self.width
        if not (is_sized and all(type(one) in (int, float) and abs(one) < 1e30 for one in item)):
            raise InputError(f"{place} must be a list of {self.width:,} finite numbers.")
        return [float(one) for one in item]


def _text(item: Any, place: str) -> str:
    if not isinstance(item, str):
        raise InputError(f"{place} must be a string.")
    return item


def _tokens(item: Any, place: str) -> list[str]:
    if not (isinstance(item, list) and all(isinstance(token, str) for token in item)):
        raise InputError(f"{place} must be a list of strings, one for each token.")
    return item


def _cell(item: Any, place: str) -> Any:
    if isinstance(item, list | dict):
        raise InputError(f"{place} must be a string, a number, true, false or null.")
    return item


def _picture(item: Any, place: str) -> bytes:
    try:
        start = _DATA_URI.match(item)
        return base64.b64decode("".join(item[start.end() if start else 0 :].split()), validate=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{place} must be a picture's file in base64. A path or an address is not opened."
        ) from error


def _picture_cell(item: Any, place: str) -> str:
    return f"data:image/any;base64,{base64.b64encode(_picture(item, place)).decode()}"
