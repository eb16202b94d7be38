"""Label Studio's exports: JSON, with a task on each line, and CSV, TSV and JSON-MIN."""

import json
import re
from functools import partial
from typing import Any

from redistill.tables.edits import cells_or_blanks, is_number
from redistill.tables.names import quoted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import (
    ANYONE,
    Export,
    NewCells,
    Question,
    Vote,
    as_answer,
    line_question,
    objects_in,
    parsed,
    varying_columns,
    without_prefix,
)
from redistill.tables.tools.marked_spans import Marks, stretch_of
from redistill.tables.tools.nested import LEVELS, answer_in, inner_question

TOOL = "an export of Label Studio"
_TYPES = ("choices", "taxonomy", "rating", "number")  # Those that label a whole item.
_OF_PARTS = re.compile(
    r"\w*labels|textarea|relation|rectangle|polygon|ellipse|keypoint|brush|videorectangle|pairwise|"
    r"ranker|datetime"
)
_BOOKKEEPING = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}


def tasks(stored: Table) -> Export | None:
    column = next((c for c in ("annotations", "completions") if c in stored.columns), None)
    if column is None or not any(name.startswith("data.") for name in stored.columns):
        return None
    annotations = [objects_in(parsed(cell)) for cell in stored.cells(column)]
    if not all("result" in one for each in annotations for one in each):
        return None
    results = [r for each in annotations for one in each for r in objects_in(one["result"])]
    models = {cell_text(r.get("from_name")): r for r in reversed(results) if _answer(r) is not None}
    is_new = stored.dialect.rules.reads_more_shapes
    questions = {
        name: Question(
            [_votes(each, name, is_new and model["type"] == "choices") for each in annotations],
            partial(_write, annotations, column, model),
            takes_lists=True,
        )
        for name, model in sorted(models.items())
    }
    spans = None if questions else _spans(stored, column, annotations)
    questions |= spans.questions if spans else {}
    names = without_prefix(stored, "data.", questions)
    if "data.id" in stored.columns:  # The data's own id outranks the task's number.
        names |= {"id": "task id", "data.id": "id"}
    types = sorted({cell_text(result.get("type")) for result in results})
    is_known = all(kind in _TYPES or _OF_PARTS.fullmatch(kind) or not is_new for kind in types)
    read = quoted([*_TYPES, "labels"])
    refusal = f"Its results are of the type {quoted(types)}, and only {read} are read."
    refusal = refusal if types else "None of its tasks is annotated."
    return Export(
        TOOL,
        stored,
        questions,
        bookkeeping={names.get(c, c) for c in stored.columns if not c.startswith("data.")},
        id="id",
        names=names,
        refusal=None if questions and is_known else refusal,
        notes=spans.notes if spans else (),
        tagged=names.get(spans.tagged or "", spans.tagged) if spans else None,
    )


def lines(stored: Table) -> Export | None:
    """These formats mix the data with the answers, which show by differing between annotators."""
    if not {"annotation_id", "annotator", "id"} <= stored.columns.keys():
        return None
    keys, annotators = stored.cells("id"), stored.cells("annotator")
    nested = {name for name in stored.columns if name.endswith(".choices")}
    asked = {name.removesuffix(".choices") for name in (*varying_columns(stored, keys), *nested)}
    asked |= {
        c for c in stored.columns if any(x.startswith('{"choices"') for x in stored.sample(c))
    }
    names, inner, rivals = list(stored.columns), {}, []
    if stored.dialect.rules.reads_more_shapes:
        inner = {c: one for c in names if (one := inner_question(stored, c, annotators))}
        if names != sorted(names) and names[0] != "id":  # JSON-MIN. CSV sorts its columns.
            between = names[names.index("id") + 1 : names.index("annotator")]
            asked |= {name.removesuffix(".choices") for name in between}
        few = (c for c in names if 1 < len({*stored.cells(c)}) <= len(keys) / 3)
        rivals = [] if inner or asked - _BOOKKEEPING else [c for c in few if c not in _BOOKKEEPING]
    questions = {name: _flat(stored, name, annotators) for name in sorted(asked - _BOOKKEEPING)}
    about = _BOOKKEEPING | nested
    return Export(TOOL, stored, questions | inner, about, "id", keys, annotators, rivals=rivals)


def _spans(stored: Table, column: str, annotations: list[list[dict[str, Any]]]) -> Export | None:
    """An annotation with no span says that the text has no entity."""
    lists = [[r for one in each for r in objects_in(one["result"])] for each in annotations]
    first = next((r for own in lists for r in own if r.get("type") == "labels"), None)
    if not (first and stretch_of(first) and stored.dialect.rules.reads_tags):
        return None
    data = [name for name in stored.columns if name.startswith("data.")]
    named = [name for name in (f"data.{first.get('to_name')}", "data.text") if name in data]
    text = (named or sorted(data, key=lambda name: -stored.columns[name].nbytes))[0]
    marks = Marks(stored, text, lists)
    votes = [
        [Vote(ANYONE, marks.label(line, objects_in(one["result"]))) for one in _counted(each)]
        for line, each in enumerate(annotations)
    ]

    def write(lines: list[int], labels: list[str]) -> NewCells:
        own = json.loads(json.dumps(annotations[lines[0]]))
        own += [] if _counted(own) else [{"result": [], "was_cancelled": False}]
        for one in _counted(own):
            one["result"] = marks.spans(lines[0], objects_in(one["result"]), labels[0])
        return {(lines[0], column): own}

    question = {cell_text(first.get("from_name")): Question(votes, write)}
    return Export(TOOL, stored, question, notes=marks.notes, tagged=text)


def _flat(stored: Table, column: str, annotators: list[str]) -> Question:
    """One choice is written as it is, and several as an object, which a JSON reader flattens."""
    answers = []
    for cell, inner in zip(
        *(cells_or_blanks(stored, column + e) for e in ("", ".choices")), strict=True
    ):
        found = parsed(cell)
        choices = found.get("choices") if isinstance(found, dict) else parsed(inner)
        answers.append(as_answer(choices) if isinstance(choices, list) else cell)

    def write(line: int, labels: list[str]) -> dict[str, Any]:
        return {column: labels[0] if len(labels) == 1 else {"choices": labels}}

    return line_question(answers, annotators, write, takes_lists=True)


def _counted(annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A skipped task leaves a cancelled annotation, and a ground truth outranks the others."""
    kept = [one for one in annotations if not one.get("was_cancelled")]
    return [one for one in kept if one.get("ground_truth")] or kept


def _votes(annotations: list[dict[str, Any]], name: str, is_ticked: bool) -> list[Vote]:
    """Boxes of which none was ticked leave no result."""
    votes = []
    for annotation in _counted(annotations):
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        answers = [_answer(result) for result in _results(annotation, name)] or ["[]"] * is_ticked
        votes += [Vote(cell_text(who) or ANYONE, answer) for answer in answers if answer]
    return votes


def _results(annotation: dict[str, Any], name: Any) -> list[dict[str, Any]]:
    results = objects_in(annotation["result"])
    return [r for r in results if r.get("from_name") == name and _answer(r) is not None]


def _answer(result: dict[str, Any]) -> str | None:
    """Return None for a result that labels a region, or is of another type."""
    kind, value = result.get("type"), result.get("value")
    if kind not in _TYPES or not isinstance(value, dict) or value.keys() != {kind}:
        return None
    return answer_in(value[kind])


def _write(
    annotations: list[list[dict[str, Any]]],
    column: str,
    model: dict[str, Any],
    lines: list[int],
    labels: list[str],
) -> NewCells:
    """Change the task's results, or give it one like `model` if it has none."""
    kind, own = model["type"], json.loads(json.dumps(annotations[lines[0]]))
    value: Any = [label.split(LEVELS) for label in labels] if kind == "taxonomy" else labels
    if kind in ("rating", "number"):
        value = json.loads(labels[0]) if is_number(labels[0]) else labels[0]
    results = [r for one in _counted(own) for r in _results(one, model.get("from_name"))]
    if not results:
        results = [{key: model.get(key) for key in ("from_name", "to_name", "type")}]
        if not _counted(own):
            own.append({"result": [], "was_cancelled": False})
        _counted(own)[0]["result"] = [*objects_in(_counted(own)[0]["result"]), *results]
    for result in results:
        result["value"] = {kind: value}
    return {(lines[0], column): own}
