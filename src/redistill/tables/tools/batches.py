"""A language model's batch job: its results, and the requests that they answer."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from redistill.errors import InputError
from redistill.tables.edits import cells_or_blanks
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import Export, line_question, objects_in, parsed

_KEYS = ("custom_id", "key")
# For each service: where the answer lies, and where the model's name does.
_RESULTS = {
    "response.body.choices": "response.body.model",  # OpenAI's chat completions, Mistral
    "response.body.output": "response.body.model",  # OpenAI's responses
    "result.message.content": "result.message.model",  # Anthropic
    "response.candidates": "response.modelVersion",  # Gemini
}
_REQUESTS = ("body.messages", "body.input", "params.messages", "request.contents")
_WAY_TO_THE_TEXT = ("message", "content", "parts", "text", "tool_calls", "function", "arguments")
_ENDINGS = ("result.message.stop_reason", "response.body.status")
_WHOLE = re.compile("|stop|stop_sequence|end_turn|eos|completed|tool_calls|tool_use|function_call")
_CUT_SHORT = re.compile(
    "length|max_tokens|model_length|model_context_window_exceeded|incomplete|pause_turn|refusal|"
    "content_filter|safety|recitation|blocklist|prohibited_content|spii|language|other|error|"
    "failed|cancelled|malformed_function_call"
)
_NOT_TEXT = re.compile(
    r'"(?:(?:input_)?(?:image|audio|file)|image_url|document|(?:inline|file)_?[dD]ata)"\s*[:,}]'
)


def results(stored: Table) -> Export | None:
    key, column = _first(stored, _KEYS), _first(stored, tuple(_RESULTS))
    is_new = stored.dialect.rules.reads_more_shapes
    asked = _first(stored, _REQUESTS) if key is None and is_new else None  # As Vertex repeats them.
    if column is None or not (key or asked):
        return None
    replies = [parsed(cell) for cell in stored.cells(column)]
    answers = [
        next(chain(_calls(one) if is_new else (), _texts(one, is_new)), "") for one in replies
    ]
    cut = _cut_short(stored, replies) if is_new else set()
    answers = ["" if line in cut else one for line, one in enumerate(answers)]
    models = [name or "model" for name in cells_or_blanks(stored, _RESULTS[column])]
    failed = answers.count("") - len(cut)
    return Export(
        "the output of a model's batch job",
        stored,
        {"label": line_question(answers, models, lambda line, labels: {})},
        bookkeeping=set(stored.columns),
        id=key,
        keys=stored.cells(key) if key else None,
        made={"text": _asked(stored, asked)} if asked else {},
        notes=[f"Failed, or without an answer: {counted(failed, 'request')}."] * bool(failed)
        + [f"Left out, as the reply was cut off or withheld: {len(cut):,}."] * bool(cut),
        by_model=True,
        refusal=f"It holds answers and no inputs. Pass it as --votes, beside the data or the "
        f"requests that have each {key or 'text'}.",
    )


def requests(stored: Table) -> Export | None:
    """The input is the last message of the user."""
    key, column = _first(stored, _KEYS), _first(stored, _REQUESTS)
    if key is None or column is None:
        return None
    is_new, refusal = stored.dialect.rules.reads_more_shapes, None
    if is_new and any(map(_NOT_TEXT.search, stored.cells(column))):
        refusal = "Its requests hold pictures or files. Fit a table of those, with each one's id."
    tool, about = "the input of a model's batch job", stored.columns.keys() - {"label"}
    made = {"text": _asked(stored, column)}
    return Export(tool, stored, {}, about, key, made=made, refusal=refusal)


def _asked(stored: Table, column: str) -> list[str]:
    texts = []
    for cell in stored.cells(column):
        own = [one for one in objects_in(parsed(cell)) if one.get("role", "user") == "user"]
        texts.append("\n".join(_texts(own[-1], False)) if own else cell)
    return texts


def _cut_short(stored: Table, replies: list[Any]) -> set[int]:
    stated, lines = cells_or_blanks(stored, _first(stored, _ENDINGS) or ""), set()
    for line, reply in enumerate(replies):
        first = [*objects_in(reply), {}][0]
        ending = cell_text(stated[line] or first.get("finish_reason") or first.get("finishReason"))
        if _CUT_SHORT.fullmatch(ending.lower()):
            lines.add(line)
        elif not _WHOLE.fullmatch(ending.lower()):
            raise InputError(
                f"{stored.name}, data row {line + 1}: the reply's stop reason, {quoted([ending])}, "
                "is not known. If it is whole, write 'stop' there; if not, remove the line."
            )
    return lines


def _calls(value: Any) -> Iterator[str]:
    """Yield what a message passes to tools, which outranks what it says beside that."""
    if isinstance(value, list):
        yield from chain.from_iterable(map(_calls, value))
    elif isinstance(value, dict):
        keys = "arguments", "args", *["input"] * (value.get("type") == "tool_use")
        yield from (cell_text(value[key]) for key in keys if key in value)
        yield from _calls([value.get(step) for step in (*_WAY_TO_THE_TEXT, "functionCall")])


def _first(stored: Table, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in stored.columns), None)


def _texts(value: Any, is_final: bool) -> Iterator[str]:
    """Yield what a message says or passes to a tool, without the model's reasoning."""
    if isinstance(value, str) and value.strip():
        yield value
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part, is_final)
    elif isinstance(value, dict) and is_final and value.get("phase") == "commentary":
        return
    elif isinstance(value, dict) and value.get("type") == "tool_use":
        yield cell_text(value.get("input"))
    elif isinstance(value, dict) and value.get("type") != "reasoning" and not value.get("thought"):
        yield from _texts([value.get(step) for step in _WAY_TO_THE_TEXT], is_final)
