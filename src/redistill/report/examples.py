"""The rows that a report shows: flagged ones, and a few of each class, voter and problem."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from redistill.arrays import Ints, evenly
from redistill.data import Dataset
from redistill.data.packed import Texts
from redistill.figures.audit import CHECKED
from redistill.parallel import blocks
from redistill.runs.manifest import to_plain
from redistill.runs.problems import KINDS, LEAK, MOST_SHOWN, places_among
from redistill.runs.reasons import SIMILAR_ROWS, Reasons
from redistill.runs.record import FittedRun
from redistill.tables.names import counted
from redistill.tasks.task import Group

FEWEST_LISTED, MOST_IN_SUMMARY, MOST_OF_A_GROUP = 12, 96, 12
# The most flagged rows, and the most in all. They keep the page to a few megabytes.
OF_LINES, OF_PICTURES = (400, 1200), (192, 600)
LONGEST_TEXT, LONGEST_WHOLE_TEXT = 600, 10_000
MOST_COLUMNS, MOST_WHOLE_COLUMNS = 20, 200
MOST_CELLS = 80_000
_MOST_GROUPED = 50_000
_TASK_REMARKS = ("votes", "labels")  # Every row has these keys, whatever its task.
LONGEST_SHOWN = 300


@dataclass(frozen=True, eq=False)
class Examples:
    rows: list[dict[str, Any]]  # Each with its `picture`, and the numbers of its `groups`.
    listed: int  # These first rows are the likeliest errors. The others only stand for a group.
    groups: dict[Group, int]  # Numbered from 0.
    counts: dict[int, str]  # By those numbers: how many of its rows are here, in words.

    @cached_property
    def places(self) -> dict[str, int]:
        """Of each id among the rows, unless it is several rows'."""
        counts = Counter(row["id"] for row in self.rows)
        return {row["id"]: at for at, row in enumerate(self.rows) if counts[row["id"]] == 1}


def likeliest_errors(run: FittedRun) -> list[dict[str, Any]]:
    """Return the summary's `errors`."""
    rows = _listed(run, _ranked(run), MOST_IN_SUMMARY)
    described = _describe(run, rows, LONGEST_TEXT, MOST_COLUMNS)
    return [{key: row[key] for key in row if key != "picture"} for row in described]


def examples(run: FittedRun) -> Examples:
    kinds = run.dataset.schema.input_kinds.values()
    has_pictures = run.pictures is not None or any(kind.shown_as == "picture" for kind in kinds)
    most_listed, most = OF_PICTURES if has_pictures else OF_LINES
    most = min(most, MOST_CELLS // min(max(len(kinds), 1), MOST_WHOLE_COLUMNS))
    most_listed = min(most_listed, most // 2)
    ranked = _ranked(run)
    listed = _listed(run, ranked, most_listed)
    rest = ranked[_MOST_GROUPED:]
    ranked = np.r_[ranked[:_MOST_GROUPED], rest[evenly(len(rest), _MOST_GROUPED)]]
    groups = run.view.groups(run, ranked) if len(ranked) else {}

    # The groups take turns, so that each has one row before any has two.
    turns = zip_longest(*(rows[:MOST_OF_A_GROUP].tolist() for rows in groups.values()))
    chosen = np.array(_distinct(chain(listed.tolist(), *turns))[:most], dtype=np.int64)
    shown = np.r_[listed, ranked[np.isin(ranked, chosen[len(listed) :])]]

    rows = _describe(run, shown, LONGEST_WHOLE_TEXT, MOST_WHOLE_COLUMNS)
    numbers: dict[Group, int] = {}
    own: dict[int, list[int]] = {row: [] for row in shown.tolist()}
    for group, members in groups.items():
        for row in own.keys() & members.tolist():
            own[row].append(numbers.setdefault(group, len(numbers)))
    rows = [row | {"groups": mine} for row, mine in zip(rows, own.values(), strict=True)]
    here, counts = Counter(chain(*own.values())), {}
    for group, number in numbers.items():
        total = "more" if len(rest) > _MOST_GROUPED else f"{len(groups[group]):,}"
        is_whole = total == f"{here[number]:,}"
        counts[number] = (
            counted(here[number], "row") if is_whole else f"{here[number]:,} of {total} rows"
        )
    return Examples(rows, len(listed), numbers, counts)


def shorten(text: str, longest: int = LONGEST_TEXT) -> str:
    return text if len(text) <= longest else text[:longest].rstrip() + "…"


def _distinct(rows: Iterable[int | None]) -> list[int]:
    return [row for row in dict.fromkeys(rows) if row is not None]


def _ranked(run: FittedRun) -> Ints:
    """Return the labelled rows that no one has checked, flagged and then doubtful ones first."""
    audit = run.audit
    order = np.lexsort((-audit.p_wrong, ~audit.flagged))
    has_signal = run.verdict is None or run.verdict.signal
    return order[((audit.status != CHECKED) & run.dataset.is_labelled & has_signal)[order]]


def _listed(run: FittedRun, ranked: Ints, most: int) -> Ints:
    """Return the flagged rows or, if there is none, the few most doubtful."""
    flagged = np.count_nonzero(run.audit.flagged[ranked])
    return run.view.in_order_shown(run.audit, ranked[: flagged or FEWEST_LISTED])[:most]


def _describe(run: FittedRun, rows: Ints, longest: int, most: int) -> list[dict[str, Any]]:
    ascending, places = np.unique(rows, return_inverse=True)
    shown, audit, view = run.dataset.take(ascending), run.audit, run.view
    kinds, texts, values = shown.schema.input_kinds, shown.texts, shown.shown_as("value")

    def picture(row: int, at: int) -> Any:
        own = (kinds[name].preview(cells[at]) for name, cells in shown.shown_as("picture").items())
        return next(own, None if run.pictures is None else run.pictures[row])

    reasons, similar = Reasons(run.dataset), _similar(run, ascending)

    def entries(row: int, at: int) -> dict[str, Any]:
        return {
            "id": shown.ids[at],
            "given": audit.given[row],
            "suggested": audit.suggested[row],
            "true": None if run.truth is None else run.truth[row],
            "p_wrong": audit.p_wrong[row],
            "flagged": audit.flagged[row],
            "status": audit.status[row],
            **dict.fromkeys(_TASK_REMARKS) | view.example(run, row),
            "why": reasons.of(
                audit.given[row], {n: own[at] for n, own in values.items()}, similar[at]
            ),
            "texts": {name: shorten(cells[at], longest) for name, cells in texts.items()},
            "columns": {
                name: shorten(str(kinds[name].preview(values[name][at])))
                for name in list(values)[:most]
            },
            "more_columns": max(len(values) - most, 0),
        }

    pairs = zip(rows.tolist(), places.tolist(), strict=True)
    return [to_plain(entries(row, at)) | {"picture": picture(row, at)} for row, at in pairs]


def _similar(run: FittedRun, rows: Ints) -> list[list[tuple[str, Any]]]:
    """Return the id and label of the labelled rows nearest to each, among those compared."""
    dataset, points, found = run.dataset, run.points, [list[tuple[str, Any]]() for _ in rows]
    if points is None or not len(rows):
        return found
    places = places_among(dataset.hashes[rows].keys, dataset.hashes[points.rows].keys)
    among = np.flatnonzero(dataset.is_labelled[points.rows])
    among = among[evenly(len(among), _MOST_GROUPED)]
    others, values = points.rows[among], points.values[among]
    squares = np.einsum("ij,ij->i", values, values)
    for block in blocks(len(rows), 128):
        distances = squares - 2 * points.values[places[block]] @ values.T
        for at, own in zip(range(len(rows))[block], distances, strict=True):
            near = np.argpartition(own, min(SIMILAR_ROWS, len(own) - 1))[: SIMILAR_ROWS + 1]
            ranked = others[near[np.argsort(own[near])]]
            found[at] = [
                (dataset.ids[one], dataset.labels[one])
                for one in ranked[ranked != rows[at]][:SIMILAR_ROWS]
                if places[at] >= 0
            ]
    return found


def problem_counts(run: FittedRun) -> dict[str, Any]:
    """Return the summary's `problems`."""
    counts = dict.fromkeys(KINDS, 0) | {found.kind: len(found.ids) for found in run.found_problems}
    return {"counts": counts, "compared": run.problems.compared}


def problem_examples(run: FittedRun) -> dict[str, list[dict[str, Any]]]:
    """Return a few of each kind, each as its `score` and its one or two `rows`."""
    examples, pictures = {}, dict(zip(run.dataset.ids, run.pictures or (), strict=False))
    for found in run.found_problems:
        rows = np.argsort(-found.scores, kind="stable")[:MOST_SHOWN]
        own = run.problems.test if found.kind == LEAK and run.problems.test else run.dataset
        sides = [_side(own, found.ids, found.positions, rows)]
        if found.other_ids[0]:
            sides.append(_side(run.dataset, found.other_ids, found.other_positions, rows))
        for side in (
            chain(*sides[found.kind == LEAK :]) if pictures and found.positions is not None else ()
        ):
            side["picture"] = pictures.get(side["id"])
        for side in sides[1] if run.batch and found.kind == LEAK else ():
            original = run.batch.originals.get(side["id"], {}) if run.batch else {}
            side.update(original, inputs=shorten(original.get("inputs", ""), LONGEST_SHOWN))
        pairs = zip(found.scores[rows].tolist(), *sides, strict=True)
        examples[found.kind] = [{"score": score, "rows": shown} for score, *shown in pairs]
    return examples


def _side(dataset: Dataset, ids: Texts, positions: Ints | None, rows: Ints) -> list[dict[str, Any]]:
    """A row that has since been dropped or moved is only named."""
    sides: list[dict[str, Any]] = [
        {"id": name, "label": None, "inputs": "", "picture": None} for name in ids[rows]
    ]
    if positions is None:
        return sides
    places = np.searchsorted(dataset.positions, positions[rows]).clip(max=len(dataset) - 1)
    ascending, places = np.unique(places, return_inverse=True)
    shown, kinds = dataset.take(ascending), dataset.schema.input_kinds
    texts, values, pictures = shown.texts, shown.shown_as("value"), shown.shown_as("picture")
    for side, at in zip(sides, places.tolist(), strict=True):
        if shown.ids[at] == side["id"]:
            parts = [cells[at] for cells in texts.values()]
            parts += [
                f"{name} {kinds[name].preview(cells[at])!s}" for name, cells in values.items()
            ]
            side["inputs"] = shorten(" · ".join(parts), LONGEST_SHOWN)
            side["label"] = shown.labels.tolist()[at] if shown.is_labelled[at] else None
            side["picture"] = next((kinds[n].preview(own[at]) for n, own in pictures.items()), None)
    return sides
