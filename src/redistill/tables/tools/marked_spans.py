"""Entities as stretches of a text's characters, as doccano, Prodigy and Label Studio store them."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from redistill.errors import InputError
from redistill.spans import Entity, Sentence, as_label, as_type, in_label
from redistill.tables.edits import cells_or_blanks
from redistill.tables.lists import listed, sentence_in
from redistill.tables.names import LABEL_NAMES, counted, name_key
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import Export, line_question, objects_in

_COLUMNS = ("label", "labels", "entities", "spans", "ner")
_STARTS, _ENDS, _NAMES = ("start", "start_offset"), ("end", "end_offset"), ("label", "labels")


def documents(stored: Table) -> Export | None:
    """Spans that stand beside a class are only highlights."""
    if not stored.dialect.rules.reads_tags or "text" not in stored.columns:
        return None
    column = next((c for c in _COLUMNS if c in stored.columns and _has_spans(stored, c)), None)
    others = {name_key(name) for name in stored.columns if name != column}
    if column is None or others & {*LABEL_NAMES[0], *LABEL_NAMES[1], "accept", "cats"}:
        return None
    if "ner" in cells_or_blanks(stored, "_view_id"):
        refusal = "Each line judges one span, and says nothing of the rest. Use ner.manual's."
        return Export("an export of Prodigy", stored, {}, refusal=refusal)
    lists = [listed(cell) or [] for cell in stored.cells(column)]
    marks, tokens = Marks(stored, "text", lists), cells_or_blanks(stored, "tokens")
    is_prodigy = "_input_hash" in stored.columns or "_task_hash" in stored.columns
    answers = cells_or_blanks(stored, "answer") if is_prodigy else [""] * len(stored)
    labels = [
        marks.label(line, own) if answer in ("", "accept") else ""
        for line, (own, answer) in enumerate(zip(lists, answers, strict=True))
    ]

    def write(line: int, new: list[str]) -> dict[str, Any]:
        spans = marks.spans(line, lists[line], new[0], objects_in(listed(tokens[line])))
        return {column: spans} | ({"answer": "accept"} if answers[line] else {})

    keys = cells_or_blanks(stored, "_input_hash" if is_prodigy else "id")
    return Export(
        "a file of marked spans",
        stored,
        {column: line_question(labels, None, write)},
        keys=keys if is_prodigy or "annotation_id" in stored.columns else None,
        notes=marks.notes,
        tagged="text",
    )


def stretch_of(span: Any) -> tuple[int, int, str] | None:
    """Return the start, the end and the type, if it is a span in any tool's shape."""
    if isinstance(span, dict):
        own = _fields(span)
        span = [next((own[k] for k in keys if k in own), None) for keys in (_STARTS, _ENDS, _NAMES)]
        span[2] = next(iter(span[2]), None) if isinstance(span[2], list) else span[2]
    match span:
        case [int(start), int(end), str(name)]:
            return start, end, name
    return None


def _fields(span: Any) -> dict[str, Any]:
    own = span if isinstance(span, dict) else {}
    return own["value"] if isinstance(own.get("value"), dict) else own


def _has_spans(stored: Table, column: str) -> bool:
    cells = (cell for cell in stored.cells(column) if cell.startswith("["))
    return stretch_of(next((own[0] for own in map(listed, cells) if own), None)) is not None


class Marks:
    """Turns the spans of each line's text into a label, and a label back into spans."""

    def __init__(self, stored: Table, text: str, lists: Sequence[Sequence[Any]]) -> None:
        self._name, self._texts = stored.name, [sentence_in(one) for one in stored.cells(text)]
        found = [(own[2], span) for spans in lists for span in spans if (own := stretch_of(span))]
        self._spellings = {as_type(name): name for name, _ in found}
        self._model, self._nested = found[0][1], 0

    @property
    def notes(self) -> list[str]:
        nested = counted(self._nested, "span")
        return [f"Left as they are, as a longer one overlaps them: {nested}."] * bool(self._nested)

    def label(self, line: int, spans: Sequence[Any]) -> str:
        read = self._entities(line, spans)
        self._nested += sum(stretch_of(span) is not None for span in spans) - len(read)
        return as_label(self._texts[line].words, sorted(read))

    def spans(
        self, line: int, old: Sequence[Any], label: str, tokens: Sequence[Mapping[str, Any]] = ()
    ) -> list[Any]:
        """Keep all that the label does not change. A changed span keeps its other fields."""
        read, wanted, text = self._entities(line, old), in_label(label)[1], self._texts[line]
        spans, gone = dict(enumerate(old)), {e: at for e, at in read.items() if e not in wanted}
        for entity in (one for one in wanted if one not in read):
            heir = next(filter(entity.overlaps, gone), None)
            at = len(spans) if heir is None else gone.pop(heir)
            spans[at] = self._made(spans.get(at), text, entity, tokens)
        kept = [span for at, span in spans.items() if at not in gone.values()]
        is_sorted = all(map(stretch_of, old)) and [*old] == sorted(old, key=_place)
        return sorted(kept, key=_place) if is_sorted else kept

    def _entities(self, line: int, spans: Sequence[Any]) -> dict[Entity, int]:
        """Widen each to whole tokens, and return its place among the spans."""
        text, found = self._texts[line], dict[Entity, int]()
        starts, stops = [one[0] for one in text.bounds], [one[1] for one in text.bounds]
        stretches = [(own, at) for at, span in enumerate(spans) if (own := stretch_of(span))]
        for (start, end, name), at in sorted(stretches, key=lambda one: one[0][0] - one[0][1]):
            entity = Entity(bisect_right(stops, start), bisect_left(starts, end), as_type(name))
            said = cell_text(_fields(spans[at]).get("text")).replace("\\n", " ")
            is_moved = said and said.split() != text[start:end].replace("\\n", " ").split()
            if is_moved or not (0 <= start < end <= len(text) and entity.start < entity.stop):
                raise InputError(
                    f"{self._name}, data row {line + 1}: the span from {start} to {end} does not "
                    "lie on its words. Count offsets in characters, of the text as it is stored."
                )
            if not any(map(entity.overlaps, found)):
                found[entity] = at
        return found

    def _made(
        self, old: Any, text: Sentence, entity: Entity, tokens: Sequence[Mapping[str, Any]]
    ) -> Any:
        (start, end), name = text.characters(entity), self._spellings.get(entity.type, entity.type)
        model = self._model if old is None else old
        if not isinstance(model, dict):
            return [start, end, name]
        own = [one for one in tokens if one.get("start", end) < end and start < one.get("end", 0)]
        new: dict[str, Any] = {"label": name, "labels": [name]}
        if own:  # Prodigy's spans must lie on its own tokens.
            start, end = own[0]["start"], own[-1]["end"]
            new |= {"token_start": tokens.index(own[0]), "token_end": tokens.index(own[-1])}
        new |= dict.fromkeys(_STARTS, start) | dict.fromkeys(_ENDS, end) | {"text": text[start:end]}
        shared = {"from_name", "to_name", "type", "value", *new}

        def filled(fields: dict[str, Any]) -> dict[str, Any]:
            return {
                key: filled(one) if key == "value" and isinstance(one, dict) else new.get(key, one)
                for key, one in fields.items()
                if old is not None or key in shared
            }

        return filled(model)


def _place(span: Any) -> tuple[int, ...]:
    return (stretch_of(span) or (0, 0))[:2]
