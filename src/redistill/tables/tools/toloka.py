"""Toloka's results: a line for each worker's answer to each task."""

from dataclasses import replace

from redistill.tables.edits import cells_or_blanks
from redistill.tables.names import counted
from redistill.tables.table import Table
from redistill.tables.tools.export import Export, plain_question, without_prefix

_WORKER, _TASK = "ASSIGNMENT:worker_id", "ASSIGNMENT:task_id"


def assignments(stored: Table) -> Export | None:
    asked = [name for name in stored.columns if name.startswith("OUTPUT:")]
    inputs = [name for name in stored.columns if name.startswith("INPUT:")]
    is_new = stored.dialect.rules.reads_more_shapes
    if not (is_new and asked and inputs and _WORKER in stored.columns):
        return None
    kept = [one != "REJECTED" for one in cells_or_blanks(stored, "ASSIGNMENT:status")]
    questions = {name: plain_question(stored, name, stored.cells(_WORKER)) for name in asked}
    for name, one in questions.items():
        questions[name] = replace(one, votes=[[*v] * kept[at] for at, v in enumerate(one.votes)])
    rejected = kept.count(False)
    return Export(
        "an export of Toloka",
        stored,
        questions,
        stored.columns.keys() - {*inputs},
        keys=list(zip(*map(stored.cells, {_TASK} & {*stored.columns} or inputs), strict=True)),
        names=without_prefix(stored, "INPUT:"),
        notes=[f"Rejected, so not counted: {counted(rejected, 'answer')}."] * bool(rejected),
    )
