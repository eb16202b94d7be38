"""A DataFrame with categories or gaps as a matrix, coded as the command codes a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Matrix
from redistill.errors import InputError
from redistill.input_types import InputTypes
from redistill.inputs.categories import CATEGORY, CategoryEncoder
from redistill.inputs.numbers import NumberEncoder
from redistill.inputs.protocol import EncodeOptions, ModelChoice
from redistill.inputs.vectors import side_by_side


@dataclass(frozen=True, eq=False)
class FrameCoding:
    """The states of the two encoders. Columns are known by their place."""

    is_category: Bools
    categories: dict[str, Any]
    numbers: dict[str, Any] | None

    @classmethod
    def of(cls, X: Any) -> "FrameCoding | None":
        """Return None for what is a matrix of numbers already."""
        if not isinstance(X, pd.DataFrame) or X.empty:
            return None
        is_category = np.array([not _is_amount(column) for _, column in X.items()])
        has_times = any(map(_is_time, (column for _, column in X.items())))
        if not (is_category.any() or has_times or X.isna().any(axis=None)):
            return None
        words, amounts = _columns(X, is_category)
        return cls(
            is_category,
            CATEGORY.fit_encoder(words, ModelChoice()).state(),
            NumberEncoder.fit(amounts).state() if amounts else None,
        )

    @property
    def types(self) -> InputTypes:
        encoders: list[Any] = [CategoryEncoder(**self.categories)]
        if self.numbers is not None:
            encoders.append(NumberEncoder.from_state(self.numbers))
        return InputTypes.of_blocks([(one.layout, one.width) for one in encoders])

    def __call__(self, X: Any) -> Matrix:
        frame = pd.DataFrame(X)
        if frame.shape[1] != len(self.is_category) or frame.empty:
            raise InputError(
                f"X has shape {frame.shape}. Pass rows of the {len(self.is_category)} columns that "
                "the model was fitted to."
            )
        words, amounts = _columns(frame, self.is_category)
        parts = [CategoryEncoder(**self.categories).encode(words, EncodeOptions())] if words else []
        if self.numbers is not None:
            parts.append(NumberEncoder.from_state(self.numbers).encode(amounts, EncodeOptions()))
        return side_by_side([part.features for part in parts])


def _is_time(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column).startswith(("date", "timedelta"))


def _is_amount(column: pd.Series) -> bool:
    held = pd.api.types.infer_dtype(column)
    return held not in ("string", "categorical", "mixed", "mixed-integer", "bytes")


def _columns(frame: pd.DataFrame, is_category: Bools) -> tuple[list[list[str]], list[Floats]]:
    columns = [column for _, column in frame.items()]
    return (
        [_words(columns[at]) for at in np.flatnonzero(is_category)],
        [_amounts(columns[at]) for at in np.flatnonzero(~is_category)],
    )


def _words(column: pd.Series) -> list[str]:
    """A gap turns a column of whole numbers into floats, which are still the same categories."""
    codes, levels = pd.factorize(column)
    names = [str(one).removesuffix(".0" * isinstance(one, float)) for one in levels]
    return np.array([*names, ""], object)[codes].tolist()


def _amounts(column: pd.Series) -> Floats:
    if pd.api.types.infer_dtype(column).startswith("date"):
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    amounts = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(amounts) & column.notna().to_numpy())):
        raise InputError(
            f"Column {column.name!r} of X holds {column.iloc[bad[0]]!r} in row {bad[0]} (counting "
            "from 0). Put a finite number there, or NaN."
        )
    return amounts
