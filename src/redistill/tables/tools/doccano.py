"""doccano's export of a text classification: labels are a list in JSON, and `a#b` in CSV."""

from typing import Any

from redistill.tables.table import Table
from redistill.tables.tools.export import Export, as_answer, line_question, parsed

_TOOL = "an export of doccano"


def documents(stored: Table) -> Export | None:
    if not {"id", "text", "label", "Comments"} <= stored.columns.keys():
        return None
    cells = stored.cells("label")
    are_lists = all(isinstance(parsed(cell), list) for cell in cells)
    if are_lists and any(isinstance(one, list | dict) for cell in cells for one in parsed(cell)):
        refusal = "Its labels are of regions, which are not supported."
        return Export(_TOOL, stored, {}, refusal=refusal)
    # A name such as C# has nothing after its mark.
    sets = [
        parsed(cell) if are_lists else cell.split("#") if all(cell.split("#")) else [cell]
        for cell in cells
    ]

    def write(line: int, labels: list[str]) -> dict[str, Any]:
        return {"label": labels if are_lists else "#".join(labels)}

    # It writes an item that no one has annotated as one with no label.
    is_blank = [not any(own) and stored.dialect.rules.reads_more_shapes for own in sets]
    answers = ["" if blank else as_answer(own) for own, blank in zip(sets, is_blank, strict=True)]
    question = line_question(answers, None, write, takes_lists=True)
    return Export(_TOOL, stored, {"label": question}, {"Comments"}, "id")
