"""How many rows a search can hold within a memory budget.

docs/method.md lists the figures, and `benchmarks.scale` checks them.
"""

import re
from dataclasses import dataclass

from redistill.errors import InputError
from redistill.parallel import MOST_WORKERS

BYTES_A_WORKER = 250_000_000
UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
USUAL_MEMORY = 8 * UNITS["g"]  # For the sample, when no budget is named.
MOST_ROWS = 100_000  # Beyond this, a search learns little more.
ROWS_OF_LARGE_SEARCH = 50_000
FEWEST_ROWS = 3000
FEWEST_ROWS_PER_CLASS = 10


class BudgetError(InputError):
    """The memory allowed is too little. `needed` bytes would do."""

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


def parse_size(size: float | str) -> int:
    """Return the bytes in a number of them, or in text such as `500MB`, `2 GiB` or `1.5g`."""
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) ?([kmgt]?)(i?)b?", str(size).strip().lower())
    if found is None or float(found[1]) <= 0:
        raise InputError(f"The memory size {size!r} cannot be read. Write it like 500MB or 2GB.")
    unit = 1024 ** list(UNITS).index(found[2]) if found[3] else UNITS[found[2]]
    return int(float(found[1]) * unit)


def format_size(size: float) -> str:
    """Round up, so that the text read back is enough."""
    if size > UNITS["g"]:
        return f"{-(-size // 10**8) / 10:g}GB"
    return f"{-(-size // UNITS['m']):g}MB"


@dataclass(frozen=True)
class Costs:
    """In bytes."""

    fixed: int
    of_row: int  # For each of all rows.
    of_searched_row: int
    fewest_rows: int
    large_search: int = ROWS_OF_LARGE_SEARCH
    of_worker: int = BYTES_A_WORKER

    @classmethod
    def of_classes(
        cls, rows: int, width: int, columns: int, classes: int, *, every_class: bool = False
    ) -> "Costs":
        """With `every_class`, as for votes or several labels, each row holds a number for each.

        A sparse row is as large as `width` dense features, but a model has weights for all
        `columns`, and its solver holds dozens of copies of them.
        """
        landmarks = min(rows, 1536)
        fixed = 50_000_000 + 80 * landmarks**2 + 160 * classes * max(landmarks, width)
        of_sparse_model = 240 * classes * max(columns - max(landmarks, width), 0)
        fixed += 24 * min(width, 2048) * width + of_sparse_model
        searched = 12 * width + 2 * landmarks + 48 * classes + 500
        return cls(
            fixed,
            150 + 48 * classes * every_class,
            searched,
            max(FEWEST_ROWS, FEWEST_ROWS_PER_CLASS * classes),
            of_worker=BYTES_A_WORKER + of_sparse_model,
        )

    @classmethod
    def of_targets(cls, rows: int, width: int) -> "Costs":
        features = min(rows, 1500) + min(width, 3000)
        return cls(
            100_000_000 + 130 * features**2, 120, 24 * width + 24 * features, FEWEST_ROWS, 10_000
        )

    def workers(self, memory: int | str | None) -> int:
        """Each thread holds a Gram matrix or a solver, for which a small budget has no room."""
        return MOST_WORKERS if memory is None else max(parse_size(memory) // self.of_worker, 1)

    def least(self, rows: int) -> int:
        """Return the bytes that the smallest search on a sample of `rows` needs."""
        return self.fixed + self.of_row * rows + self.of_searched_row * min(rows, self.fewest_rows)

    def require_whole(self, rows: int, memory: float | str | None) -> None:
        """Refuse a budget that cannot hold a search on every row."""
        needed = self.fixed + (self.of_row + self.of_searched_row) * rows
        if memory is not None and parse_size(memory) < needed:
            raise BudgetError(
                f"Your own estimator is fitted in memory, and {rows:,} rows need "
                f"{format_size(needed)}. Allow that, or use fewer.",
                needed,
            )

    def searched_rows(self, rows: int, memory: float | str | None) -> int:
        """Return how many rows to search on. If that is all of them, no sample is needed."""
        kept = self.fixed + self.of_row * rows
        budget = kept + USUAL_MEMORY if memory is None else parse_size(memory)
        needed = self.least(rows)
        if memory is not None and budget < needed:
            raise BudgetError(
                f"A memory budget of {format_size(budget)} is too small for a model of these "
                f"{rows:,} rows. Allow {format_size(needed)} or more.",
                needed,
            )
        room = max((budget - kept) // self.of_searched_row, self.fewest_rows)
        return (
            rows
            if rows <= min(room, MOST_ROWS)
            else min(room, max(self.large_search, self.fewest_rows))
        )
