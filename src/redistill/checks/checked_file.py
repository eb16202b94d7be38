"""Reading `--checked`: a table of ids and trusted labels, such as a queue that was filled in."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from redistill.checks.decisions import DROP, LABEL, Decision, chance_of
from redistill.checks.row_keys import RowFinder, RowKey, seen_of
from redistill.data import Dataset, Schema, Table, read_table
from redistill.data.label_cells import plain_labels
from redistill.errors import InputError
from redistill.figures.questions import RANDOM, UNSURE
from redistill.inputs.cells import clean_text
from redistill.storage.reading_rules import ReadingRules
from redistill.tables.edits import cells_or_blanks
from redistill.tables.names import counted, quoted
from redistill.tables.numbers import is_missing
from redistill.tables.spreadsheet import from_text
from redistill.tables.table import text_array
from redistill.tables.tools.export import Items
from redistill.tasks import cells_for

ROW_ID = "row_id"  # Label Studio's CSV export has its own `id`.
_YES = {"true", "yes", "y", "x", "1", "1.0", "wahr", "vrai", "verdadero"}
_NO = {"", "[]", "false", "no", "n", "0", "0.0", "falsch", "faux", "falso"}
_FINGERPRINT = re.compile(r"([0-9a-f]{32})-(\d{1,9})-(\d{1,9})")


@dataclass(frozen=True)
class Line:
    place: str  # For messages.
    id: str
    label: str | None
    drop: bool
    sampled: bool
    reason: str
    given: str | None  # None if the file has no such column.
    fingerprint: str
    chance: str
    reviewer: str
    seen: Mapping[str, str] | None  # Of the inputs that the file has.

    @classmethod
    def all_of(cls, table: Table, schema: Schema, reviewer: str) -> list["Line"]:
        return list(_lines(table, schema, reviewer))

    @property
    def hash(self) -> str:
        """That of its row's content, if it has a fingerprint."""
        return self.fingerprint[:32] * bool(_FINGERPRINT.fullmatch(self.fingerprint))

    @property
    def why(self) -> str:
        return RANDOM if self.sampled else self.reason if self.reason != RANDOM else ""

    @property
    def is_answered(self) -> bool:
        return self.label is not None or self.drop


def fingerprint(key: RowKey) -> str:
    """Name a row by its content, in a form that a spreadsheet will not take for a number."""
    return f"{key.hash}-{key.copy}-{key.copies}"


def read_checked(source: Any, dataset: Dataset) -> Table:
    schema = dataset.schema
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["id", "label"], dtype=object)
    expect = [schema.id, schema.label, "checked"]
    is_escaped = any(from_text(name) != name for name in schema.classes)
    rules = ReadingRules(unescapes_cells=not is_escaped)  # A class may be spelt `'+ve`.
    return _as_queue(read_table(source, expect=expect, rules=rules), dataset)


def decisions_of(lines: list[Line], finder: RowFinder) -> tuple[list[Decision], list[str]]:
    """Return a decision for each row and reviewer, and the ids of the rows that are not found."""
    decisions: dict[tuple[int, str], Decision] = {}
    lost, cells = [], cells_for(finder.dataset.schema)
    for line, position in zip(lines, _positions(lines, finder), strict=True):
        if position is None:
            lost.append(line.id)
        elif line.label and (why := cells.misfit(line.label, finder.dataset, position)):
            raise InputError(f"{line.place}: {quoted([line.label])} {why}")
        else:
            decision, key = _decision(line, finder.key(position)), (position, line.reviewer)
            decisions[key] = _merged(decisions.get(key, decision), decision, line)
    return list(decisions.values()), lost


def _as_queue(table: Table, dataset: Dataset) -> Table:
    """Name a tool's answers `label`. It numbers items itself, so ids come from the data in them."""
    if not isinstance(table, Items) or table.export.tagged:
        return table
    columns, asked = dict(table.columns), list(table.export.questions.keys() - {"drop"})
    if len(asked) == 1:
        columns["label"] = columns[asked[0]]
    elif not asked and "drop" in table.export.questions:
        columns.setdefault("label", text_array([""] * len(table)))
    if ROW_ID in columns:
        columns["id"] = columns[ROW_ID]
    elif not dataset.origin.streamed and "id" not in table.export.names.values():
        texts = {c: cells for n, cells in dataset.texts.items() if (c := table.match(n))}
        ids = dict(zip(zip(*texts.values(), strict=True), dataset.ids, strict=False))
        asked_of = zip(*(map(clean_text, table.cells(column)) for column in texts), strict=True)
        if texts:
            columns["id"] = text_array(ids.get(own, own[0]) for own in asked_of)
    return replace(table, columns=columns)


def _lines(table: Table, schema: Schema, reviewer: str) -> Iterator[Line]:
    def cells(*names: str | None, needed: bool = False) -> list[str]:
        column = next(filter(None, (table.match(name) for name in names if name)), None)
        if column is None and needed:
            raise InputError(
                f"{table.name} needs the columns 'id' and 'label' to be used as --checked. "
                f"Its columns are {quoted(table.columns, most=20)}."
            )
        return [cell.strip() for cell in table.cells(column)] if column else [""] * len(table)

    def classes(typed: list[str]) -> list[str]:
        typed = [cell if cell in known else from_text(cell) for cell in typed]
        if schema.rules.plain_labels and cells_for(schema).form == "class":
            plain = plain_labels(Counter(typed), (), schema.classes)
            typed = [
                c if c in known or c in plain.withheld else plain.labels.get(c, c) for c in typed
            ]
        return cells_for(schema).spelt(typed)

    known, answers = set(schema.classes), cells("label", "checked", schema.label, needed=True)
    shown = {
        name: map(from_text, cells(f"input {name}", name))
        for name, kind in schema.input_kinds.items()
        if kind.shown_as in ("text", "value")
        and table.match("fingerprint")
        and (table.match(name) or table.match(f"input {name}"))
    }
    seen: list[Mapping[str, str] | None] = [
        seen_of(zip(shown, own, strict=True)) for own in zip(*shown.values(), strict=True)
    ]
    takes_none = cells_for(schema).blank_is_label
    columns = zip(
        cells("id", schema.id, needed=True),
        # A cell that holds the empty set, such as [], is an answer too.
        [
            label if label or (cell and takes_none) or _is_unread(cell, schema) else None
            for cell, label in zip(answers, classes(answers), strict=True)
        ],
        *(cells("drop"), cells("sampled"), cells("reason")),
        classes(cells("given")) if table.match("given") else [None] * len(table),
        cells("fingerprint"),
        # Clearing `sampled` is enough to say that the rows were not taken as they came.
        cells("chance" if any(cells("sampled")) else None),
        [name or reviewer for name in cells("reviewer")],
        seen or [None] * len(table),
        strict=True,
    )
    for number, (name, label, drop, sampled, *rest) in enumerate(columns, start=1):
        place = f"{table.name}, data row {number}"
        if label == "" and not cells_for(schema).blank_is_label:
            raise InputError(f"{place}: {quoted([answers[number - 1]])} {cells_for(schema).unread}")
        marks = _is_marked(drop, "drop", place), _is_marked(sampled, "sampled", place)
        yield Line(place, name, label, *marks, *rest)


def _is_unread(cell: str, schema: Schema) -> bool:
    return not schema.classes and not is_missing(cell)


def marks_in(table: Table, name: str) -> list[bool]:
    cells = enumerate(cells_or_blanks(table, table.match(name) or name), start=1)
    return [_is_marked(cell.strip(), name, f"{table.name}, data row {at}") for at, cell in cells]


def _is_marked(cell: str, column: str, place: str) -> bool:
    if cell.casefold() not in _YES | _NO:
        raise InputError(f"{place}: {column!r} is {quoted([cell])}. Write yes, no or nothing.")
    return cell.casefold() in _YES


def _positions(lines: list[Line], finder: RowFinder) -> Iterator[int | None]:
    """Yield None for a row that was edited, or that the fit leaves out."""
    dataset = finder.dataset
    named: dict[str, list[int | None]] = {row.id: [None] for row in dataset.skipped}
    wanted = {name for line in lines for name in (line.id, from_text(line.id))}
    for row, name in enumerate(dataset.ids):
        if name in wanted:
            named.setdefault(name, []).append(int(dataset.positions[row]))
    for line in lines:
        if parts := _FINGERPRINT.fullmatch(line.fingerprint):
            copies = int(parts[2]), int(parts[3])
            name, given = from_text(line.id), line.given or ""
            # The file's other columns are not known, so the names must differ from today's.
            seen = line.seen and {**line.seen, "": ""}
            yield finder.find(
                RowKey(name, parts[1], given, *copies, dataset.schema.label, seen=seen)
            )
            continue
        found = named.get(line.id) or named.get(from_text(line.id), [])
        if len(found) != 1:
            raise InputError(
                f"{line.place}: {'several rows have' if found else 'no row has'} the id "
                f"{quoted([line.id])}. Use the ids of labels.csv, such as {quoted(dataset.ids, 2)}"
                ", or a queue from `redistill review RUN --queue FILE`."
            )
        yield found[0]


def _decision(line: Line, key: RowKey) -> Decision:
    if line.fingerprint and line.given is not None and key.copies == 1:
        key = replace(key, given=line.given)  # The source may have been corrected since.
    action, label = (DROP, None) if line.drop else (LABEL, line.label)
    is_drawn = line.reason in (RANDOM, UNSURE) and line.why and line.chance
    named: dict[str, Any] = {"reviewer": line.reviewer, "has_fingerprint": bool(line.hash)}
    return Decision(
        action, key, label, line.why, chance=_chance(line) if is_drawn else None, **named
    )


def _chance(line: Line) -> float:
    try:
        return chance_of(line.chance.replace(",", "."))
    except ValueError:
        raise InputError(
            f"{line.place}: 'chance' is {quoted([line.chance])}. Restore the number that the "
            "queue had there, or delete the column."
        ) from None


def _merged(earlier: Decision, decision: Decision, line: Line) -> Decision:
    if earlier.label != decision.label:
        raise InputError(
            f"{line.place}: the id {quoted([line.id])} has another answer further up. Keep one."
        )
    return earlier if earlier.reason == RANDOM else decision


def warnings_of(name: str, lines: list[Line], lost: list[str]) -> list[str]:
    warnings = []
    if lost:
        warnings.append(
            f"{name}: {counted(len(lost), 'answer')} not used, as the row was edited, removed or "
            f"left out of the fit: {quoted(lost)}."
        )
    marks = "".join(
        "x" if line.is_answered else " " for line in lines if line.sampled or line.chance
    )
    if gaps := marks.rstrip().count(" "):
        warnings.append(
            f"{name}: {counted(gaps, 'sampled row')} passed over. An empty label is not taken as "
            "right, so the estimates are fair only if you filled in right and wrong rows alike."
        )
    return warnings
