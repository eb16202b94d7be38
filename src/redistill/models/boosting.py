"""Boosting one model for each split side by side, so that all stop at the same round."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock, get_ident
from typing import Any, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.errors import InputError
from redistill.input_types import NativeColumns
from redistill.parallel import cores, each

# From the (n_outputs, n) scores of some rows: each row's loss, its gradient, and its curvature.
Objective: TypeAlias = Callable[[Floats, Ints], tuple[Floats, Floats, Floats]]

FEWEST_ROWS = 200
SHARED_ROWS = 3000  # With fewer, a round is over before another thread wakes.
MOST_ROUNDS = 1500
PATIENCE = 15
LEARNING_RATE = 0.07
COLUMN_SHARE = 0.6
SMOOTHING = 20.0
BINS, ALL_BINS, ROWS_PER_BIN = (48, 255), 5100, 40  # In a column, and in a table of few rows.
# Few leaves suit a table whose columns add up, and many suit one whose columns interact.
SHAPES: dict[str, dict[str, Any]] = {
    "shallow": {"num_leaves": 6, "min_data_in_leaf": 10, "lambda_l2": 1},
    "deep": {"num_leaves": 48, "min_data_in_leaf": 10, "lambda_l2": 5},
}
# LightGBM takes its number of threads, for the whole process, from the latest call to name any.
_QUIET = {"verbose": -1, "num_threads": 1}
_SETTINGS = _QUIET | {
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_cat_to_onehot": 8,
    "objective": "none",
    "metric": "None",
    "deterministic": True,
    "force_col_wise": True,
}


@dataclass(frozen=True, eq=False)
class Trees:
    """The mean of some boosters, each held as LightGBM's own text."""

    columns: NativeColumns
    boosters: list[str]
    offsets: Floats  # (n_outputs,): where boosting began.

    @cached_property
    def _loaded(self) -> list[Any]:
        return [_lightgbm().Booster(model_str=text) for text in self.boosters]

    def scores(self, features: Matrix) -> Floats:
        """Return (n_outputs, n_samples)."""
        if not features.shape[0]:
            return np.zeros((len(self.offsets), 0))
        table = self.columns(features)
        each = [one.predict(table, raw_score=True, num_threads=1) for one in self._loaded]
        return np.mean(each, axis=0).reshape(len(table), -1).T + self.offsets[:, None]


class Table:
    """Rows to fit trees to, decoded and binned once for every fit."""

    def __init__(self, columns: NativeColumns, values: Floats, weights: Floats) -> None:
        self.columns, self.weights = columns, weights
        # Every node tries each bin as a split. On a wide, short table that is most of the work.
        most = int(np.clip(max(ALL_BINS // len(columns), len(values) // ROWS_PER_BIN), *BINS))
        bins = [BINS[1] if at in columns.categorical else most for at in range(values.shape[1])]
        params = _QUIET | {"feature_pre_filter": False, "max_bin_by_feature": bins}
        self.binned = _lightgbm().Dataset(
            values, np.zeros(len(values)), categorical_feature=columns.categorical, params=params
        )
        self.binned.construct()
        # LightGBM splits on no category with fewer rows than this, in the sample that a tree sees.
        codes = (np.unique(values[:, at], return_counts=True)[1] for at in columns.categorical)
        sizes = [np.median(np.repeat(counts, counts)) for counts in codes]
        self.smoothing = min([SMOOTHING, *(size / 3 for size in sizes if size >= 6)])

    @classmethod
    def of(
        cls, columns: NativeColumns | None, features: Matrix, order: Ints, weights: Floats
    ) -> "Table | None":
        """Take the rows `order` of `features`, if they are a table with something to split."""
        if columns is None or len(order) < FEWEST_ROWS:
            return None
        table = cls(columns, columns(features)[order], weights)
        bins = map(table.binned.feature_num_bin, range(table.binned.num_feature()))
        return table if max(bins) > 1 else None


def boost(
    table: Table,
    folds: Sequence[tuple[Ints, Objective]],
    offsets: Floats,
    shape: str,
    *,
    haste: float = 1.0,
) -> tuple[Trees, Floats]:
    """Fit a booster without each fold's rows, by that fold's objective.

    Args:
        haste: A factor on the learning rate.

    Returns:
        Their mean, and the (n_outputs, n) scores of the folds' rows, in that order.
    """
    settings = _SETTINGS | SHAPES[shape]
    settings |= {
        "learning_rate": haste * LEARNING_RATE,
        "num_class": len(offsets),
        "cat_smooth": table.smoothing,
    }
    # Columns are drawn class by class, so with several the model would depend on their names.
    settings["feature_fraction"] = COLUMN_SHARE if len(offsets) == 1 else 1.0
    runs = [
        _Run(table, held, objective, offsets, settings | {"seed": seed})
        for seed, (held, objective) in enumerate(folds)
    ]
    is_large = len(table.weights) * len(offsets) >= SHARED_ROWS
    least, best = np.inf, 0
    scores: Sequence[Floats] = []
    quiet: set[int] = set()

    def step(run: _Run) -> None:
        if (thread := get_ident()) not in quiet:  # Each thread has a log level, which this sets.
            _lightgbm().Dataset(np.zeros((2, 1)), params=_QUIET).construct()
            quiet.add(thread)
        run.step()

    done, patience = 0, math.ceil(PATIENCE / haste)
    with cores():
        # These rounds are due whatever they show, so no thread need wait at the end of each.
        while due := min(best + patience, MOST_ROUNDS) - done:
            list(each(step, runs * due, is_worth_it=is_large))
            for _ in range(due):
                losses, unseen = zip(*(run.rounds.popleft() for run in runs), strict=True)
                done += 1
                if sum(losses) < least:
                    least, best, scores = sum(losses), done, unseen
    texts = [run.booster.model_to_string(num_iteration=run.kept[best - 1]) for run in runs]
    return Trees(table.columns, texts, offsets), np.hstack(scores)


class _Run:
    def __init__(
        self,
        table: Table,
        held: Ints,
        objective: Objective,
        offsets: Floats,
        settings: dict[str, Any],
    ) -> None:
        self.held, self.objective, self.offsets = held, objective, offsets[:, None]
        self.seen = np.setdiff1d(np.arange(len(table.weights)), held)
        self.seen_weights, self.held_weights = table.weights[self.seen], table.weights[held]
        self.rounds = deque[tuple[float, Floats]]()  # The held rows' summed loss, and their scores.
        self.kept: list[int] = []  # After each round. LightGBM discards one that finds no split.
        self._lock = Lock()
        self.booster = _lightgbm().Booster(settings, table.binned.subset(self.seen.tolist()))
        self.booster.add_valid(table.binned.subset(held.tolist()), "held")

    def step(self) -> None:
        """Add a round of trees, and its outcome to `rounds`."""
        with self._lock:
            self.booster.update(fobj=self._derivatives)
            self.kept.append(self.booster.current_iteration())
            self.booster.eval_valid(self._held_loss)

    def _derivatives(self, raw: Floats, _: Any) -> tuple[Floats, ...]:
        scores = raw.reshape(len(self.seen), -1).T + self.offsets
        pair = self.objective(scores, self.seen)[1:]
        return tuple((one * self.seen_weights).T.reshape(raw.shape) for one in pair)

    def _held_loss(self, raw: Floats, _: Any) -> tuple[str, float, bool]:
        scores = raw.reshape(len(self.held), -1).T + self.offsets
        loss = float(self.objective(scores, self.held)[0] @ self.held_weights)
        self.rounds.append((loss, scores.astype(np.float32)))
        return "loss", loss, False


def _lightgbm() -> Any:
    try:
        import lightgbm  # Only tables need it, and it is slow to import.
    except OSError as error:
        raise InputError(
            f"LightGBM cannot load the OpenMP library ({error}). Install that: brew install libomp "
            "on macOS, or apt install libgomp1 on Debian."
        ) from error
    return lightgbm
