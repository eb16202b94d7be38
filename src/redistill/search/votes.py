"""Votes in long form, for crowds too large to give each annotator a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from redistill.arrays import Ints, Labels


@dataclass(frozen=True, eq=False)
class Votes:
    """Three aligned arrays, with one entry for each vote."""

    rows: Ints
    annotators: Ints  # Places in `names`.
    labels: Labels
    names: Sequence[Any]
    count: int  # Of rows, with votes or without.
