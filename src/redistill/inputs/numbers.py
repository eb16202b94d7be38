"""Numbers, as features of unit variance that no wild value or empty cell can upset."""

import math
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Floats, Ints
from redistill.input_types import NativeColumns
from redistill.inputs.cells import CellReader, Column
from redistill.inputs.protocol import ColumnEncoder, Encoded, EncodeOptions, InputKind, ModelChoice
from redistill.progress import Progress
from redistill.tables.names import UNNAMED, name_words
from redistill.tables.numbers import are_numbers, evident_mark, parse_number
from redistill.tables.table import is_numeric

_NORMAL_CENTRAL_RANGE = 3.29  # From the 5th to the 95th percentile, in standard deviations.
_STORED = ("skewed", "log_units", "gappy", "medians", "spreads", "scales")
LINEAR_REACH = 4.0
_SKEWED = 0.5  # Kelly's measure: the upper tail is three times the lower.
# These name an id only if the values agree: there are musical keys and refractive indices.
_WEAK_ID_WORDS = {"index", "idx", "key", "row", "no", "nr", "num", "number", "#", "ref", "code"}
_TIME_WORDS = {"year", "time", "timestamp", "date", "epoch", "at"}


class NumberKind(InputKind):
    """Values are a float64 array of shape (n_samples,), with NaN where a cell is empty."""

    name, title = "number", "Numbers"

    def __init__(self, encoder: "type[NumberEncoder]") -> None:
        self._encoder = encoder

    def detect(self, column: Column) -> str | None:
        """Whole numbers may also be ids, or codes with leading zeros."""
        sample = column.sample
        if not (is_numeric(column.values) or are_numbers(sample)):
            return None
        if not all(re.fullmatch(r"\d+(\.0)?", cell) for cell in sample):
            return self.name
        (distinct, filled), is_one_length = column.counts, len(set(map(len, sample))) == 1
        is_padded = is_one_length and any(re.match(r"0\d{3}", cell) for cell in sample)
        is_time = not _TIME_WORDS.isdisjoint(name_words(column.name))
        if distinct < 0.98 * filled or filled < len(column.table) / 2 or is_time:
            return "category" if is_padded else self.name
        is_named = column.name.startswith(UNNAMED) or column.last_word in _WEAK_ID_WORDS
        is_account_number = is_one_length and len(sample[0]) >= 9 and filled >= 20
        if is_named or is_padded or is_account_number:
            return "id"
        whole = np.array([parse_number(cell, ".") for cell in column.table.cells(column.name)])
        return "id" if _are_serial(whole[np.isfinite(whole)]) else self.name

    def read(self, cells: CellReader, column: str, spelling: str | None) -> Floats:
        values = cells.table.columns[column]
        is_plain = is_numeric(values) or _points_are_decimal(cells)
        if not is_plain or (parsed := _plain_numbers(values)) is None:
            distinct, rows = cells.distinct(column)
            mark = cells.spellings[column] = _decimal_mark(cells, column, distinct, spelling)
            numbers = np.array([parse_number(cell, mark) for cell in distinct])
            cells.report_strays(column, "number", distinct, rows, numbers)
            parsed = numbers[rows]
        return np.where(np.isfinite(parsed), parsed + 0.0, np.nan)

    def digest(self, values: Floats, unreadable: dict[int, str], progress: Progress) -> Floats:
        return values

    def fit_encoder(self, columns: Sequence[Floats], choice: ModelChoice) -> ColumnEncoder:
        return self._encoder.fit(columns)

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        return self._encoder.from_state(state)

    def preview(self, value: float) -> str:
        return "" if math.isnan(value) else f"{value:.10g}"


@dataclass(frozen=True, eq=False)
class NumberEncoder:
    """Each column standardised, with values far from the bulk drawn in by a logarithm.

    A skewed column is given both as it is and on a log scale, since either may be the one that
    matters. A column with empty cells also gets an indicator, and its median in their place.
    """

    name: ClassVar[str] = "number"

    skewed: Ints  # The columns that get a log scale too.
    log_units: Floats  # For each of those, the value below which that scale is linear.
    with_nan: Ints  # The columns that get an indicator.
    medians: Floats  # This and the rest: (n_columns + n_skewed,), with the log scales last.
    spreads: Floats
    scales: Floats

    @classmethod
    def fit(cls, columns: Sequence[Floats]) -> Self:
        columns = cls._expand(columns)
        with_nan = [index for index, column in enumerate(columns) if np.isnan(column).any()]
        skewed = [index for index, column in enumerate(columns) if _is_skewed(_present(column))]
        units = [np.quantile(columns[index][columns[index] > 0], 0.1) for index in skewed]
        series = _with_log_scales(columns, skewed, units)
        medians, spreads, scales = np.array([_standardisation(values) for values in series]).T
        scales[[*skewed, *range(len(columns), len(series))]] /= np.sqrt(2)
        scales[: len(columns)] *= cls._weights(len(columns))
        indices = (np.array(chosen, dtype=np.int64) for chosen in (skewed, with_nan))
        return cls(next(indices), np.array(units), next(indices), medians, spreads, scales)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(*(state[name] for name in _STORED))

    @property
    def width(self) -> int:
        return len(self.medians) + len(self.with_nan)

    @property
    def layout(self) -> NativeColumns:
        """A tree has no use for the log scales, which only repeat the order of their columns."""
        marks = range(len(self.medians), self.width)
        numbers = [*range(len(self.medians) - len(self.skewed)), *marks]
        return NativeColumns.of(numbers, gaps=zip(self.with_nan, marks, strict=True))

    def state(self) -> dict[str, Any]:
        return dict(zip(_STORED, astuple(self), strict=True))

    def encode(self, columns: Sequence[Floats], options: EncodeOptions) -> Encoded:
        columns = self._expand(columns)
        series = _with_log_scales(columns, self.skewed, self.log_units)
        features = np.empty((self.width, len(series[0])), dtype=np.float32)
        for index, values in enumerate(series):
            scores = _robust_scores(values, self.medians[index], self.spreads[index])
            features[index] = scores * self.scales[index]
        for index, column in enumerate(self.with_nan, start=len(series)):
            features[index] = np.isnan(columns[column])
        return Encoded(np.ascontiguousarray(features.T))

    @staticmethod
    def _expand(columns: Sequence[Floats]) -> Sequence[Floats]:
        return columns

    @staticmethod
    def _weights(count: int) -> Floats:
        return np.ones(count)


def _present(values: Floats) -> Floats:
    present = values[~np.isnan(values)]
    return present if len(present) else np.zeros(1)


def _is_skewed(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_lopsided = low >= 0 and high + low - 2 * middle > _SKEWED * (high - low)
    return bool(is_lopsided and len(np.unique(values)) > 10)


def _with_log_scales(columns: Sequence[Floats], skewed: Any, units: Any) -> list[Floats]:
    logs = (np.arcsinh(columns[index] / unit) for index, unit in zip(skewed, units, strict=True))
    return [*columns, *logs]


def _standardisation(values: Floats) -> tuple[float, float, float]:
    """Return the median, a robust spread, and the factor that then gives unit variance."""
    present = _present(values)
    low, median, high = np.quantile(present, [0.05, 0.5, 0.95])
    departures = np.abs(present[present != median] - median)
    if not len(departures):
        return median, 1.0, 0.0
    spread = (high - low) / _NORMAL_CENTRAL_RANGE if high > low else np.median(departures)
    return median, spread, 1 / _robust_scores(present, median, spread).std()


def _robust_scores(values: Floats, median: float, spread: float) -> Floats:
    with np.errstate(over="ignore"):
        scores = np.nan_to_num((values - median) / spread)
    excess = np.maximum(np.abs(scores) - LINEAR_REACH, 0)
    # Twice a logarithm: even 1e300 lands within a few deviations of the linear range.
    return scores.clip(-LINEAR_REACH, LINEAR_REACH) + np.sign(scores) * np.log1p(np.log1p(excess))


def _decimal_mark(cells: CellReader, column: str, distinct: list[str], earlier: str | None) -> str:
    dialect = cells.table.dialect
    # A workbook's true numbers have points, whatever its cells of text have.
    is_mixed = dialect.format != "csv" and cells.decimal_mark == ","
    if mark := evident_mark(distinct) or (None if is_mixed else cells.decimal_mark):
        return mark
    doubtful = next(
        (c for c in distinct if abs(parse_number(c, ".") - parse_number(c, ",")) > 0), None
    )
    if earlier or doubtful is None:
        return earlier or "."
    mark = "," if (is_mixed or dialect.delimiter == ";") and "," in doubtful else "."
    cells.warnings.append(
        f"{cells.table.name}, column {column!r}: {doubtful!r} can be read in two ways, and "
        f"was read as {parse_number(doubtful, mark):g}. If that is wrong, save the numbers "
        "with a decimal point and no thousands separator."
    )
    return mark


def _points_are_decimal(cells: CellReader) -> bool:
    """Whether 1.234 may be taken at face value without a look at its neighbours."""
    delimiter = cells.table.dialect.delimiter
    if delimiter == ",":
        return True
    return cells.decimal_mark == "." or (cells.decimal_mark is None and delimiter != ";")


def _plain_numbers(values: pa.Array) -> Floats | None:
    """The quick way, for a column in which every cell is empty or written as Python would."""
    if not is_numeric(values):
        values = pc.utf8_trim_whitespace(values)
        values = pc.if_else(pc.equal(values, ""), None, values)
    try:
        return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _are_serial(whole: Floats) -> bool:
    """Tell serial numbers from measurements, which would coincide far more often by chance."""
    count = len(whole)
    if count >= 3 and np.array_equal(whole, whole[0] + np.arange(count)):
        return True
    low, high = np.quantile(whole, [0.05, 0.95])
    expected_repeats = (0.9 * count) ** 2 / (2 * (high - low + 1))
    return bool(expected_repeats > 8 + 3 * (count - len(np.unique(whole))))


NUMBER = NumberKind(NumberEncoder)
