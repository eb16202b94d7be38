"""What changed between two runs or audits: their figures, with intervals, and their rows."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from math import hypot
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from redistill.errors import InputError
from redistill.figures.audit import CHECKED
from redistill.intervals import Estimate
from redistill.report.numerals import percent
from redistill.runs import manifest
from redistill.runs.folder import reading
from redistill.runs.formats import read_inputs
from redistill.runs.history import accuracy_of
from redistill.tables.names import quoted

MENDED, NEWLY_FLAGGED, REPREDICTED = KINDS = "mended", "newly flagged", "predicted differently"
MOST_SHARES = 8


@dataclass(frozen=True)
class Change:
    """A share before and after. `basis` says what the interval of its change rests on."""

    name: str
    before: Estimate
    after: Estimate
    low: float
    high: float
    basis: str

    @classmethod
    def of(
        cls, name: str, old: Estimate, new: Estimate, basis: str, *, is_range: bool = False
    ) -> "Change":
        """Join two 95% intervals by Newcombe's method. A range has no middle to work from."""
        if is_range:
            return cls(name, old, new, new.low - old.high, new.high - old.low, basis)
        below = hypot(new.value - new.low, old.high - old.value)
        above = hypot(new.high - new.value, old.value - old.low)
        return cls(
            name, old, new, new.value - old.value - below, new.value - old.value + above, basis
        )

    def __str__(self) -> str:
        way = "rose" if self.low > 0 else "fell" if self.high < 0 else "no change is shown"
        ends = (
            f"{percent(one.value)} ({percent(one.low, 0)} to {percent(one.high, 0)})"
            for one in (self.before, self.after)
        )
        return (
            f"{self.name}: {way}, from {' to '.join(ends)}. The change is {100 * self.low:+.1f} to "
            f"{100 * self.high:+.1f} points, by {self.basis}."
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """`rows` has a line for each of the `KINDS` of change that a `matched` row went through."""

    changes: list[Change]
    shares: list[Change]
    rows: pd.DataFrame
    matched: int

    @classmethod
    def of(cls, before: Path, after: Path) -> "Comparison":
        (old, old_rows, old_ids), (new, new_rows, new_ids) = map(_read, (before, after))
        if old["task"] != new["task"]:
            raise InputError(
                f"{before} is a {old['task']} and {after} a {new['task']}. Pass two of one task."
            )
        pairs = _matched(old_rows, new_rows, "id" if old_ids and new_ids else "hash")
        shares = sorted(_shares(old, new), key=lambda one: -abs(one.after.value - one.before.value))
        return cls(list(_figures(old, new)), shares, _changed(pairs), len(pairs))

    def to_json(self) -> dict[str, Any]:
        return {
            "changes": [asdict(one) for one in self.changes],
            "class_shares": [asdict(one) for one in self.shares],
            "matched": self.matched,
            "rows": {kind: self.rows.id[self.rows.change == kind].tolist() for kind in KINDS},
        }

    def __str__(self) -> str:
        lines = [*map(str, self.changes), *map(str, self.shares[:MOST_SHARES])]
        if not any("ccuracy" in one.name for one in self.changes):
            lines.insert(1, "Accuracy: unknown, as the two were not both tested, nor both checked.")
        lines.append(f"\nRows in both: {self.matched:,}.")
        for kind, ids in self.to_json()["rows"].items():
            lines.append(
                f"{kind.capitalize()}: {len(ids):,}" + (f" ({quoted(ids)})." if ids else ".")
            )
        return "\n".join(lines)


def _read(folder: Path) -> tuple[dict[str, Any], pd.DataFrame, bool]:
    with reading(folder):
        stored = manifest.read_manifest(folder)
        manifest.require_intact(folder, stored, manifest.ROWS)
        try:
            summary = manifest.read_json(folder / manifest.SUMMARY)
        except (OSError, ValueError):
            raise InputError(f"{folder} has lost its {manifest.SUMMARY}. Fit it again.") from None
        rows = pd.read_parquet(folder / manifest.ROWS)
        has_ids = read_inputs(folder, stored)[0].id is not None
    if "predicted" not in rows:  # A run that stores none is compared by its likeliest classes.
        tops = rows.top_classes if summary["by_class"] else None
        rows["predicted"] = None if tops is None else tops.str[0]
    return (
        summary,
        rows[["id", "hash", "given", "suggested", "flagged", "status", "predicted"]],
        has_ids,
    )


def _figures(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    rates = [
        Estimate(one["noise_rate"] or 0, *(one.get("noise_range") or (0, 1))) for one in (old, new)
    ]
    checks = [one["checks"] or {} for one in (old, new)]
    is_measured = all(one.get("noise_rate") and not one.get("unmeasured") for one in checks)
    basis = "checked rows (95% interval)" if is_measured else "the ranges that each allows"
    yield Change.of("Wrong labels", rates[0], rates[1], basis, is_range=not is_measured)
    for source, basis in (("test", "the test sets"), ("checks", "checked rows")):
        first, second = (accuracy_of(one, source) for one in (old, new))
        if first and second:
            yield Change.of("Accuracy", first, second, f"{basis} (95% interval)")
            return


def _shares(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    """Compare the true shares if both have measured them, and otherwise the given ones."""
    is_measured = bool(old.get("class_shares") and new.get("class_shares"))

    def shares(summary: Mapping[str, Any]) -> tuple[dict[str, Estimate], Estimate]:
        rows = summary["rows"] - summary["unlabelled"]
        if is_measured:
            own = {
                c["name"]: Estimate(c["value"], c["low"], c["high"])
                for c in summary["class_shares"]
            }
        else:
            classes = summary["by_class"] or summary["by_label"] or []
            own = {c["name"]: Estimate.wilson(min(c["rows"] / rows, 1), rows) for c in classes}
        return own, Estimate.wilson(0, rows)

    (first, absent), (second, gone) = shares(old), shares(new)
    basis = f"{'checked rows' if is_measured else 'the given labels'} (95% interval)"
    for name in sorted({*first, *second}):
        yield Change.of(f"Share of {name}", first.get(name, absent), second.get(name, gone), basis)


def _matched(old: pd.DataFrame, new: pd.DataFrame, key: str) -> pd.DataFrame:
    """Copies are paired in their order."""
    old, new = (rows.assign(copy=rows.groupby(key).cumcount()) for rows in (old, new))
    return new.merge(old, on=[key, "copy"], suffixes=("", "_before"))


def _changed(pairs: pd.DataFrame) -> pd.DataFrame:
    """A row is mended if its label was doubted or corrected, and is now another that is not."""
    was_wrong = pairs.flagged_before | (
        (pairs.status_before == CHECKED) & (pairs.suggested_before != pairs.given_before)
    )
    is_other = pairs.given.notna() & (pairs.given != pairs.given_before)
    is_predicted = pairs.predicted.notna() & pairs.predicted_before.notna()
    differs = pairs.predicted != pairs.predicted_before
    if pairs.predicted.dtype.kind == pairs.predicted_before.dtype.kind == "f":
        differs = np.abs(pairs.predicted - pairs.predicted_before) > pairs.predicted.std() / 2
    marks = (
        was_wrong & is_other & ~pairs.flagged,
        pairs.flagged & ~pairs.flagged_before,
        is_predicted & differs,
    )
    frames = [pairs[own].assign(change=kind) for kind, own in zip(KINDS, marks, strict=True)]
    columns = ["id", "change", "given_before", "given", "predicted_before", "predicted"]
    return pd.concat(frames, ignore_index=True)[columns]
