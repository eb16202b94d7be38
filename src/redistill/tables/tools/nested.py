"""A label that lies inside a cell's JSON, and is written back there: Argilla's, or a chat's."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from redistill.tables.edits import cells_or_blanks, is_number, only_as_csv
from redistill.tables.table import Table, cell_text, is_text
from redistill.tables.tools.export import (
    ANYONE,
    Export,
    NewCells,
    Question,
    Vote,
    as_answer,
    objects_in,
    parsed,
    without_prefix,
)

LEVELS = " > "  # Between the steps of a path in a taxonomy.
_KEYS = ("label", "value", "rating", "number", "taxonomy", "name")
_WHO = ("user_id", "user", "annotator")
_OF_ARGILLA = ("responses", "suggestions", "metadata", "vectors", "status", "_server_id")
_USERS, _MODELS = ("user", "human"), ("assistant", "gpt", "model")


def answer_in(value: Any) -> str:
    if not isinstance(value, list):
        return cell_text(value)
    return as_answer([LEVELS.join(map(str, x)) if isinstance(x, list) else x for x in value])


def like(old: Any, labels: Sequence[str]) -> Any:
    """Return labels in the type of an earlier answer. A text keeps the spaces around it."""
    if isinstance(old, list):
        is_path = any(isinstance(one, list) for one in old)
        return [x.split(LEVELS) if is_path else like([*old, ""][0], [x]) for x in labels]
    if isinstance(old, str):
        return old.replace(old.strip(), labels[0]) if old.strip() else labels[0]
    if isinstance(old, bool) and labels[0] in ("True", "False"):
        return labels[0] == "True"
    return parsed(f"[{labels[0]}]")[0] if is_number(labels[0]) else labels[0]


def inner_question(stored: Table, column: str, annotators: Sequence[str] = ()) -> Question | None:
    """Return the question, if each cell is a list of objects that hold an answer under one key."""
    sample = stored.sample(column, 9) if is_text(stored.columns[column]) else []
    if not any(cell.startswith("[{") for cell in sample):
        return None
    cells = stored.cells(column)
    lists = [objects_in(parsed(cell)) for cell in cells]
    every = [one for own in lists for one in own]
    key = next((key for key in _KEYS if every and all(key in one for one in every)), None)
    is_mixed = any(cells[at].strip("[] ") for at, own in enumerate(lists) if not own)
    if key is None or is_mixed or any({"start", "start_offset"} & one.keys() for one in every):
        return None

    def vote(line: int, one: dict[str, Any]) -> Vote:
        who = next((cell_text(one[name]) for name in _WHO if name in one), "")
        return Vote(who or (annotators[line] if annotators else ANYONE), answer_in(one[key]))

    def write(lines: list[int], labels: list[str]) -> NewCells:
        new = {key: like(every[0][key], labels)}
        answered = [line for line in lines if lists[line]] or lines[:1]
        return {(line, column): [one | new for one in lists[line] or [{}]] for line in answered}

    votes = [
        [vote(line, one) for one in own if one.get("status") not in ("discarded", "draft")]
        for line, own in enumerate(lists)
    ]
    return Question(votes, write, takes_lists=isinstance(every[0][key], list))


def argilla(stored: Table) -> Export | None:
    """The nested form has `responses.NAME`, and the flat one `NAME.responses`."""
    nested = [name for name in stored.columns if name.startswith("responses.")]
    flat = [name for name in stored.columns if name.endswith(".responses")]
    if not (stored.dialect.rules.reads_more_shapes and (nested or flat)):
        return None
    found = {name.removeprefix("responses."): inner_question(stored, name) for name in nested}
    found |= {name.removesuffix(".responses"): _listed_question(stored, name) for name in flat}
    if not (questions := {name: one for name, one in found.items() if one}):
        return None
    names = without_prefix(stored, "fields.", questions)
    about = {name for name in stored.columns if name.partition(".")[0] in (*found, *_OF_ARGILLA)}
    return Export("an export of Argilla", stored, questions, about, "id", names=names)


def _listed_question(stored: Table, column: str) -> Question:
    lists = [parsed(cell) or [] for cell in stored.cells(column)]
    users = [parsed(cell) or repeat(ANYONE) for cell in cells_or_blanks(stored, f"{column}.users")]
    model = next((own[0] for own in lists if own), "")
    votes = [
        [Vote(cell_text(who), answer_in(one)) for who, one in zip(*pair, strict=False)]
        for pair in zip(users, lists, strict=True)
    ]

    def write(lines: list[int], labels: list[str]) -> NewCells:
        if not lists[lines[0]]:
            raise only_as_csv(stored.name, f"data row {lines[0] + 1} has no response to change")
        return {(lines[0], column): [like(model, labels)] * len(lists[lines[0]])}

    return Question(votes, write, takes_lists=isinstance(model, list))


def records(stored: Table) -> Export | None:
    """Any table with one answer a row in such a cell. Several are votes, which --votes reads."""
    if not stored.dialect.rules.reads_more_shapes:
        return None
    found = {name: inner_question(stored, name) for name in stored.columns}
    questions = {
        name: Question(
            [[Vote(ANYONE, x.label) for x in own] for own in one.votes], one.write, one.takes_lists
        )
        for name, one in found.items()
        if one and max(map(len, one.votes)) == 1
        if name.casefold().startswith(("annot", "label")) or '"user_id"' in stored.sample(name)[0]
    }
    tool, about = "a table with its labels in objects", {f"{name}-suggestion" for name in questions}
    return Export(tool, stored, questions, about) if questions else None


def chats(stored: Table) -> Export | None:
    """The text is the user's last turn, and the label the assistant's reply to it."""
    column = next((name for name in ("messages", "conversations") if name in stored.columns), None)
    if column is None or not stored.dialect.rules.reads_more_shapes or "label" in stored.columns:
        return None
    turns = [objects_in(parsed(cell)) for cell in stored.cells(column)]
    is_openai = any("role" in own[0] for own in turns if own)
    role, key = ("role", "content") if is_openai else ("from", "value")

    def last(own: list[dict[str, Any]], roles: Sequence[str]) -> int:
        return max((at for at, one in enumerate(own) if one.get(role) in roles), default=-1)

    asked, replies = ([last(own, roles) for own in turns] for roles in (_USERS, _MODELS))
    replies = [reply if reply > at else -1 for at, reply in zip(asked, replies, strict=True)]
    texts, answers = (
        [own[at].get(key) if at >= 0 else "" for own, at in zip(turns, places, strict=True)]
        for places in (asked, replies)
    )
    if max(asked) < 0:
        return None
    for line, parts in enumerate(map(objects_in, texts)):
        if parts and all(isinstance(one.get("text"), str) for one in parts):
            texts[line] = "\n".join(one["text"] for one in parts)

    def write(lines: list[int], labels: list[str]) -> NewCells:
        own, at = list(turns[lines[0]]), replies[lines[0]]
        if at < 0:
            own.append({role: _MODELS[role == "from"], key: ""})
        own[at] = own[at] | {key: like(own[at][key], labels)}
        return {(lines[0], column): own}

    is_plain = all(isinstance(one, str) for one in (*texts, *answers))
    votes = [[Vote(ANYONE, cell_text(one))] * bool(one) for one in answers]
    refusal = None if is_plain else "Some turns hold pictures, parts or calls. Save each as text."
    made, asks = {"text": list(map(cell_text, texts))}, {"label": Question(votes, write)}
    return Export("a file of chats", stored, asks, {column}, made=made, refusal=refusal)
