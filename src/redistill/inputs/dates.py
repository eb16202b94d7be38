"""Dates and times, as a trend and as their place in the day, the week and the year."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import ClassVar

import numpy as np

from redistill.arrays import Floats
from redistill.inputs.cells import CellReader, Column
from redistill.inputs.numbers import NumberEncoder, NumberKind
from redistill.tables.dates import (
    are_dates,
    are_dates_in_words,
    are_serials,
    depends_on_order,
    evident_order,
    parse_dates,
)

_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "at"}
CYCLES_IN_DAYS = (1.0, 7.0, 365.2425)
_CYCLE_WEIGHT = 0.4  # The six cyclic features together then count as much as the date itself.


class DateKind(NumberKind):
    """Values are days since 1970: float64 of shape (n_samples,), with NaN where empty."""

    name, title = "date", "Dates"

    def detect(self, column: Column) -> str | None:
        is_serial = column.last_word in _DATE_WORDS and are_serials(column.sample)
        is_date = is_serial or are_dates(column.sample)
        is_new = column.table.dialect.rules.reads_more_shapes
        return self.name if is_date or (is_new and are_dates_in_words(column.sample)) else None

    def read(self, cells: CellReader, column: str, spelling: str | None) -> Floats:
        distinct, rows = cells.distinct(column)
        order = evident_order(distinct) or spelling
        if order is None and (doubtful := next(filter(depends_on_order, distinct), None)):
            order = "month"
            cells.warnings.append(
                f"{cells.table.name}, column {column!r}: {doubtful!r} can be read in two ways, "
                "and was read with the month first. If that is wrong, write dates as 2024-12-31."
            )
        if order is not None:
            cells.spellings[column] = order
        days = parse_dates(
            distinct, order or "month", in_words=cells.table.dialect.rules.reads_more_shapes
        )
        cells.report_strays(column, "date", distinct, rows, days)
        return days[rows]

    def preview(self, value: float) -> str:
        if math.isnan(value):
            return ""
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(value * 86_400))
        return moment.isoformat(" ").removesuffix(" 00:00:00")


class DateEncoder(NumberEncoder):
    """Each date as a number, and as its place in the day, the week and the year."""

    name: ClassVar[str] = "date"

    @staticmethod
    def _expand(columns: Sequence[Floats]) -> Sequence[Floats]:
        series = []
        for days in columns:
            angles = [2 * np.pi * np.nan_to_num(days % cycle) / cycle for cycle in CYCLES_IN_DAYS]
            # Rounding keeps a cycle that never varies from being scaled up from its float error.
            series += [days, *(wave(a).round(6) for a in angles for wave in (np.sin, np.cos))]
        return series

    @staticmethod
    def _weights(count: int) -> Floats:
        return np.resize([1.0, *[_CYCLE_WEIGHT] * (2 * len(CYCLES_IN_DAYS))], count)


DATE = DateKind(DateEncoder)
