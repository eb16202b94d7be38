"""A label that is spread over several columns, each of which says whether its class applies."""

from collections.abc import Iterable
from typing import Any

from redistill.errors import InputError
from redistill.tables.edits import only_as_csv
from redistill.tables.names import quoted
from redistill.tables.table import Table
from redistill.tables.tools.export import Export, as_answer, line_question

JOINT = " + "  # Between the columns' names, in that of their label.
ROBOFLOW = "_classes.csv"
_YES, _NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n", ""}


def indicators(stored: Table, expect: Iterable[str | None]) -> Export | None:
    """`expect` may have the name of such a label."""
    name, columns, is_new = (
        "label",
        list(stored.columns)[1:],
        stored.dialect.rules.reads_more_shapes,
    )
    if not (is_new and stored.path and stored.path.name == ROBOFLOW):
        name = next((one for one in map(str, expect) if JOINT in one and not stored.match(one)), "")
        if not any(map(stored.match, name.split(JOINT) if name else ())):
            return None
        columns = [stored.find(part, "--label") for part in name.split(JOINT)]
    cells = {column: [cell.strip() for cell in stored.cells(column)] for column in columns}
    spelt = {cell.casefold() in _YES: cell for own in cells.values() for cell in sorted({*own})}
    for column, own in cells.items():
        if odd := [row for row, cell in enumerate(own) if cell.casefold() not in _YES | _NO]:
            raise InputError(
                f"{stored.name}, data row {odd[0] + 1}: {column!r} is {quoted([own[odd[0]]])}. "
                "Columns of labels must each hold 1 or 0. For annotators' columns, use --votes."
            )
    answers = [
        as_answer([c for c, cell in zip(columns, row, strict=True) if cell.casefold() in _YES])
        if any(row) or not spelt.get(False)
        else ""
        for row in zip(*cells.values(), strict=True)
    ]

    def write(line: int, labels: list[str]) -> dict[str, Any]:
        if new := sorted({*labels} - {*columns}):
            raise only_as_csv(stored.name, f"it has no column {quoted(new)}")
        changed = (c for c in columns if (c in labels) != (cells[c][line].casefold() in _YES))
        return {column: spelt.get(column in labels, "0") for column in changed}

    question = line_question(answers, None, write, takes_lists=True)
    is_several = any(answer.startswith('["') for answer in answers)
    tool = "a table with a column for each class"
    return Export(tool, stored, {name: question}, columns, is_several=is_several)
