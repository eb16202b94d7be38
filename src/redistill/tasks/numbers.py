"""A numeric target."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels, Matrix, evenly
from redistill.data import Draft, SchemaOptions, Table
from redistill.data.infer_schema import Parsed
from redistill.data.labels import are_amounts
from redistill.errors import InputError
from redistill.estimators.budget import Costs
from redistill.figures.audit import CHECKED, Audit
from redistill.figures.result import FitResult
from redistill.inputs import NUMBER, ValueReader
from redistill.regression.figures import compare_errors
from redistill.regression.posterior import TargetEvidence
from redistill.regression.search import judge_targets
from redistill.tables.edits import decimal_mark
from redistill.tables.names import quoted
from redistill.tables.numbers import evident_mark, is_missing, parse_number
from redistill.tables.table import cell_text
from redistill.tasks.task import (
    Beliefs,
    Earlier,
    LabelCells,
    LabelFit,
    LabelView,
    Outcome,
    Scores,
    in_words,
    sample_of,
)

MOST_POINTS = 1500
FEW_CODES, RARE = 10, 4


def _are_counts(cells: Sequence[str]) -> bool:
    """Counts thin out towards their largest values, as the codes of classes do not."""
    tally = Counter(cell.strip() for cell in cells if not is_missing(cell))
    fewest = FEW_CODES // 2 if tally.keys() & {"0", "0.0"} else FEW_CODES
    if len(tally) <= fewest or not all(re.fullmatch(r"(0|[1-9]\d*)(\.0+)?", c) for c in tally):
        return False
    rows = [tally[cell] for cell in sorted(tally, key=float)]
    if len(rows) <= FEW_CODES and np.diff(rows[np.argmax(rows) :]).max(initial=0) > RARE:
        return False
    return rows[-1] <= RARE and np.mean(rows[-len(rows) // 4 :]).item() < np.mean(rows) / 3


class Numbers(LabelCells):
    name = option = "regression"
    form = "number"
    unread = "is not a number, or can be read as two. Write it as 1234.5."

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        is_guessed = options.task is None and (are_amounts(cells, column) or _are_counts(cells))
        return {} if is_guessed or options.task == cls.option else None

    def parse(self, table: Table, column: str) -> Parsed:
        reader = ValueReader(table, np.arange(len(table)), {})
        targets = reader.read(column, NUMBER.name)
        rows = np.flatnonzero(np.isnan(targets)).tolist()
        rejected = {
            row: f"the target {quoted([cell])} is not a number"
            for row, cell in zip(rows, table.take(rows).cells(column), strict=True)
            if not is_missing(cell)
        }
        return Parsed(targets, rejected, warnings=reader.warnings)

    def spelt(self, typed: Sequence[str]) -> list[str]:
        """A comma is read only where some of the answers show what it stands for."""
        mark = evident_mark(typed)
        targets = (parse_number(c, mark or ".") if mark or "," not in c else np.nan for c in typed)
        return [cell_text(target) if np.isfinite(target) else "" for target in targets]

    def value(self, spelt: str) -> float:
        return float(spelt or "nan")

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        if np.ptp(draft.labels[draft.is_labelled]) == 0:
            raise InputError(
                f"{draft.name}, column {draft.schema.label!r}, has one value only, so there is "
                "nothing to learn."
            )
        return []

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        cure = " (if these are classes, pass --task classification)" * (options.task is None)
        column = draft.schema.label
        draft.notes.append(f"Label: {column!r}, a number to predict by regression{cure}.")
        super().describe(draft, options)

    def formatter(self, sample: Table, column: str) -> tuple[Callable[[Any], str], bool]:
        mark = decimal_mark(sample, column)
        return lambda target: cell_text(target).replace(".", mark), False


class NumberFit(LabelFit):
    def estimator(self, scoring: str) -> Any:
        from redistill.estimators.regressor import Regressor

        if scoring != "accuracy":
            raise InputError(
                f"--scoring {scoring} is for classes, but the label is read as a numeric "
                "target. Drop --scoring, or pass --task classification."
            )
        return Regressor()

    def costs(self, rows: int, width: int, columns: int) -> Costs:
        return Costs.of_targets(rows, width)

    def predict(self, estimator: Any, features: Matrix) -> dict[str, Labels]:
        predicted = estimator.predict(features)
        columns = {"predicted": predicted, "confidence": np.full(len(predicted), np.nan)}
        scatter = estimator.search_ and estimator.search_.scatter
        return columns if scatter is None else columns | {"scatter": scatter.predict(features)}

    def score(self, result: FitResult, features: Matrix, labels: Labels, scoring: str) -> Scores:
        from sklearn.metrics import root_mean_squared_error

        ours, plain = result.model.predict(features), result.plain.predict(features)
        scores = {
            "rows": len(labels),
            "rmse": float(root_mean_squared_error(labels, ours)),
            "plain_rmse": float(root_mean_squared_error(labels, plain)),
        }
        return scores, compare_errors(labels, ours, plain, basis="test set")

    def noise_of(self, lines: pd.DataFrame, model: Any) -> Floats:
        """Return the search's `usual`. Earlier formats have only targets and their predictions."""
        if (search := model.estimator.search_) and search.usual is not None:
            return search.usual
        lines = lines[lines.given.notna() & (lines.status != CHECKED)]
        return lines[["given", "suggested"]].to_numpy(float)[evenly(len(lines), MOST_POINTS)].T

    def judge_batch(
        self, predicted: Floats, arguments: dict[str, Any], earlier: Earlier
    ) -> FitResult:
        given = np.asarray(arguments["y"], float)
        checked = np.asarray(arguments.get("checked", given * np.nan), float)
        evidence = TargetEvidence.of(given, checked, None, earlier.kind)
        return judge_targets(predicted, evidence, sample_of(arguments), earlier.noise)


class NumberView(LabelView):
    plain = "ridge regression on the same features, tuned, and trusting every target"

    def figures(self, outcome: Outcome) -> dict[str, Any]:
        """The grossest errors and evenly spaced rows are shown, to keep the page small."""
        audit = outcome.audit
        rows = np.flatnonzero(outcome.dataset.is_labelled)
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS)).astype(int)]
        rows = np.union1d(rows, self.in_order_shown(audit, np.flatnonzero(audit.flagged))[:100])
        targets = {"given": audit.given, "expected": audit.suggested, "flagged": audit.flagged}
        ids = {"id": outcome.dataset.ids[rows].tolist()}
        return {"targets": ids | {name: one[rows] for name, one in targets.items()}}

    def in_order_shown(self, audit: Audit, ranked: Ints) -> Ints:
        """Among errors that are about as sure, the grossest comes first."""
        distances = np.abs(audit.given[ranked] - audit.suggested[ranked]).astype(float)
        return ranked[np.lexsort((-distances, -audit.p_wrong[ranked].round(2)))]

    def beliefs(self, plain: Beliefs, labels: Labels, lines: pd.DataFrame) -> Beliefs:
        """A row's two answers are its target and the expected one. A blank is in full doubt."""
        answers = [
            [*dict.fromkeys(filter(None, (cell_text(given), in_words(expected))))]
            for given, expected in zip(labels.tolist(), plain.suggested.tolist(), strict=True)
        ]
        doubt = np.where(np.isnan(labels), 0.5, plain.p_wrong)
        return replace(plain, top_classes=answers, top_probabilities=np.c_[1 - doubt, doubt])

    def propose(
        self, beliefs: Beliefs, row: int, written: Any, given: Any, threshold: float
    ) -> dict[str, Any] | None:
        p_wrong, expected = beliefs.p_wrong[row], beliefs.suggested[row]
        is_due = not np.isnan(expected) if given is None else p_wrong >= threshold
        # An expected target has no claim to sixteen digits.
        found = {"after": float(f"{expected:.7g}"), "p_wrong": None if given is None else p_wrong}
        return found if is_due else None
