"""Prodigy's `db-out`: a line for each decision, whose `answer` is accept, reject or ignore."""

from typing import Any

from redistill.tables.edits import cells_or_blanks, only_as_csv
from redistill.tables.names import counted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import (
    ANYONE,
    Export,
    NewCells,
    Question,
    Vote,
    as_answer,
    labels_in,
    line_question,
    objects_in,
    parsed,
)

_ANSWERS = {"accept", "reject", "ignore"}
_BOOKKEEPING = {
    *("answer", "accept", "options", "config", "meta", "score", "priority", "flagged", "html"),
    *("tokens", "spans", "versions", "sessions", "default", "view_id", "path"),
}


def examples(stored: Table) -> Export | None:
    columns = stored.columns
    if "answer" not in columns or not {"_input_hash", "_task_hash"} & columns.keys():
        return None
    answers = [cell.strip().casefold() for cell in stored.cells("answer")]
    if not _ANSWERS.intersection(answers):
        return None
    named = [cells_or_blanks(stored, name) for name in ("_annotator_id", "_session_id")]
    annotators = [one or other or ANYONE for one, other in zip(*named, strict=True)]
    keys = cells_or_blanks(stored, "_input_hash")
    labels = set(cells_or_blanks(stored, "label")) - {""}
    unused = len(answers) - answers.count("accept")
    if "accept" in columns:
        question = _choice(stored, answers, annotators)
    elif len(labels) == 1:
        question, unused = _yes_or_no(labels.pop(), answers, annotators), answers.count("ignore")
    else:
        question = _suggestion(stored, answers, annotators, keys)
    return Export(
        "an export of Prodigy",
        stored,
        {"label": question},
        {name for name in columns if name[0] == "_" or name.partition(".")[0] in _BOOKKEEPING},
        keys=keys,
        notes=[f"Rejected or ignored, so not given: {counted(unused, 'label')}."] * bool(unused),
    )


def _choice(stored: Table, answers: list[str], annotators: list[str]) -> Question:
    """`accept` lists the ids of the options that were chosen."""
    lines = zip(stored.cells("accept"), answers, strict=True)
    chosen = [as_answer(labels_in(cell)) * (answer == "accept") for cell, answer in lines]
    options, asked = (cells_or_blanks(stored, name) for name in ("options", "label"))
    is_binary = [
        bool(label) and not cell and stored.dialect.rules.reads_more_shapes
        for label, cell in zip(asked, stored.cells("accept"), strict=True)
    ]
    chosen = [asked[at] if is_binary[at] and one else one for at, one in enumerate(chosen)]

    def write(line: int, labels: list[str]) -> dict[str, Any]:
        if is_binary[line] and len(labels) == 1:
            return {"label": labels[0], "answer": "accept"}
        ids = {cell_text(one.get("id")): one.get("id") for one in objects_in(parsed(options[line]))}
        return {"accept": [ids.get(label, label) for label in labels], "answer": "accept"}

    return line_question(chosen, annotators, write, takes_lists=True)


def _yes_or_no(label: str, answers: list[str], annotators: list[str]) -> Question:
    """Where every line asks about one label, a rejection is the other class."""
    classes = {"accept": label, "reject": f"not {label}"}

    def write(line: int, labels: list[str]) -> dict[str, Any]:
        if labels[0] == classes["reject"]:
            return {"answer": "reject"}
        return {"label": labels[0], "answer": "accept"}

    return line_question([classes.get(answer, "") for answer in answers], annotators, write)


def _suggestion(
    stored: Table, answers: list[str], annotators: list[str], keys: list[str]
) -> Question:
    """Each line suggests a label. Those that one annotator accepts for an item are one answer."""
    asked = cells_or_blanks(stored, "label")
    accepted: dict[tuple[Any, str], list[int]] = {}
    for line, (key, who) in enumerate(zip(keys, annotators, strict=True)):
        if answers[line] == "accept" and asked[line]:
            accepted.setdefault((key or line, who), []).append(line)
    votes: list[list[Vote]] = [[] for _ in asked]
    for (_, who), lines in accepted.items():
        votes[lines[0]].append(Vote(who, as_answer(list({asked[line] for line in lines}))))

    def write(lines: list[int], labels: list[str]) -> NewCells:
        if set(labels) <= {asked[line] for line in lines}:
            return {
                (line, "answer"): "accept" if asked[line] in labels else "reject"
                for line in lines
                if asked[line] in labels or answers[line] == "accept"
            }
        if len(labels) > 1:
            raise only_as_csv(
                stored.name, f"data row {lines[0] + 1} gets a label that none asks of"
            )
        chosen = [line for line in lines if answers[line] == "accept"] or lines[:1]
        new = {"label": labels[0], "answer": "accept"}
        return {(line, column): cell for line in chosen for column, cell in new.items()}

    return Question(votes, write, takes_lists=True)
