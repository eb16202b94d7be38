"""A batch's results from Mechanical Turk: a line for each worker's assignment on each HIT."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from redistill.tables.edits import cells_or_blanks, only_as_csv
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import (
    Export,
    Question,
    as_answer,
    labels_in,
    line_question,
    objects_in,
    parsed,
    without_prefix,
)

_ANSWER, _FORM = "Answer.", "Answer.taskAnswers"  # Newer templates give one form, as JSON.


def assignments(stored: Table) -> Export | None:
    columns = [name for name in stored.columns if name.startswith(_ANSWER)]
    if not columns or not {"HITId", "WorkerId"} <= stored.columns.keys():
        return None
    status, reject = (cells_or_blanks(stored, name) for name in ("AssignmentStatus", "Reject"))
    kept = [one != "Rejected" and not why.strip() for one, why in zip(status, reject, strict=True)]
    forms = _Forms(stored, columns, kept)
    questions = dict(forms.questions())
    names = without_prefix(stored, "Input.", questions)
    own = {names.get(name, name) for name in stored.columns if name.startswith("Input.")}
    rejected = kept.count(False)
    return Export(
        "a batch from Mechanical Turk",
        stored,
        questions,
        bookkeeping={name for name in stored.columns if not name.startswith("Input.")},
        id="id" if "id" in own else "HITId",
        keys=stored.cells("HITId"),
        names=names,
        notes=[f"Rejected, so not counted: {counted(rejected, 'assignment')}."] * bool(rejected),
    )


class _Forms:
    """What each worker filled in. A field is a column, or a path into the JSON form."""

    def __init__(self, stored: Table, columns: list[str], kept: list[bool]) -> None:
        self._stored, self._kept = stored, kept
        self._fields = {name: stored.cells(name) for name in columns if name != _FORM}
        self._forms = cells_or_blanks(stored, _FORM)
        for line, form in enumerate(self._forms):
            for name, holder, key in _leaves(parsed(form)):
                if name not in self._fields:
                    self._fields[name] = [""] * len(stored)
                self._fields[name][line] = cell_text(holder[key])

    def questions(self) -> Iterator[tuple[str, Question]]:
        """Radio buttons and check boxes give each option a field, which is true or false."""
        ask = partial(self._question, self._stored.cells("WorkerId"))
        groups: dict[str, dict[str, str]] = {}
        for name, cells in self._fields.items():
            group, _, option = name.removesuffix(".on").rpartition(".")
            if group and {cell.lower() for cell in cells} <= {"true", "false", ""}:
                groups.setdefault(group, {})[option] = name
        groups = {group: options for group, options in groups.items() if len(options) > 1}
        ticks = {name for options in groups.values() for name in options.values()}
        for name, cells in self._fields.items():
            lists = [isinstance(parsed(cell), list) for cell in cells if cell.strip()]
            if lists and all(lists) and name not in self._stored.columns:
                answers = [cell and as_answer(labels_in(cell)) for cell in cells]
                yield name, ask(answers, lambda labels, name=name: {name: labels}, True)
            elif name not in ticks and lists:
                yield name, ask(cells, lambda labels, name=name: {name: labels[0]}, False)
        for group, options in groups.items():
            ticked = [
                [option for option, name in options.items() if self._is_true(name, line)]
                for line in range(len(self._stored))
            ]
            yield group, ask(list(map(as_answer, ticked)), partial(self._ticks, options), True)

    def _question(self, workers: list[str], cells: list[str], new: Any, is_list: bool) -> Question:
        answers = [cell * is_kept for cell, is_kept in zip(cells, self._kept, strict=True)]
        return line_question(
            answers, workers, lambda at, labels: self._cells(at, new(labels)), takes_lists=is_list
        )

    def _is_true(self, name: str, line: int) -> bool:
        return self._fields[name][line].lower() == "true"

    def _ticks(self, options: dict[str, str], labels: list[str]) -> dict[str, Any]:
        if new := sorted(set(labels) - options.keys()):
            raise only_as_csv(self._stored.name, f"its form has no option {quoted(new)}")
        return {name: option in labels for option, name in options.items()}

    def _cells(self, line: int, new: dict[str, Any]) -> dict[str, Any]:
        if new.keys() <= self._stored.columns.keys():
            return {name: v if isinstance(v, str) else json.dumps(v) for name, v in new.items()}
        form = parsed(self._forms[line])
        places = {name: (holder, key) for name, holder, key in _leaves(form)}
        if not new.keys() <= places.keys():
            raise only_as_csv(self._stored.name, f"data row {line + 1} has no place for the label")
        for name, value in new.items():
            places[name][0][places[name][1]] = value
        return {_FORM: form}


def _leaves(value: Any, prefix: str = _ANSWER) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Yield the name of each field of a form, with the object that holds it and its key there."""
    for holder in [value] if isinstance(value, dict) else objects_in(value):
        for key, inner in holder.items():
            if isinstance(inner, dict):
                yield from _leaves(inner, f"{prefix}{key}.")
            else:
                yield prefix + key, holder, key
