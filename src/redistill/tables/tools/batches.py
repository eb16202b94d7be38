"""A language model's batch job: its results, and the requests that they answer."""

from collections.abc import Iterator
from typing import Any

from redistill.tables.edits import cells_or_blanks
from redistill.tables.names import counted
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


def results(stored: Table) -> Export | None:
    key, column = _first(stored, _KEYS), _first(stored, tuple(_RESULTS))
    if key is None or column is None:
        return None
    answers = [next(_texts(parsed(cell)), "") for cell in stored.cells(column)]
    models = [name or "model" for name in cells_or_blanks(stored, _RESULTS[column])]
    failed = answers.count("")
    return Export(
        "the output of a model's batch job",
        stored,
        {"label": line_question(answers, models, lambda line, labels: {})},
        bookkeeping=set(stored.columns),
        id=key,
        keys=stored.cells(key),
        notes=[f"Failed, or without an answer: {counted(failed, 'request')}."] * bool(failed),
        by_model=True,
        refusal=f"It holds answers and no inputs. Pass it as --votes, beside the data or the "
        f"requests that have each {key}.",
    )


def requests(stored: Table) -> Export | None:
    """The input is the last message of the user."""
    key, column = _first(stored, _KEYS), _first(stored, _REQUESTS)
    if key is None or column is None:
        return None
    texts = []
    for cell in stored.cells(column):
        own = [one for one in objects_in(parsed(cell)) if one.get("role", "user") == "user"]
        texts.append("\n".join(_texts(own[-1])) if own else cell)
    tool, bookkeeping = "the input of a model's batch job", stored.columns.keys() - {"label"}
    return Export(tool, stored, {}, bookkeeping, key, made={"text": texts})


def _first(stored: Table, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in stored.columns), None)


def _texts(value: Any) -> Iterator[str]:
    """Yield what a message says or passes to a tool, without the model's reasoning."""
    if isinstance(value, str) and value.strip():
        yield value
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)
    elif isinstance(value, dict) and value.get("type") == "tool_use":
        yield cell_text(value.get("input"))
    elif isinstance(value, dict) and value.get("type") != "reasoning" and not value.get("thought"):
        yield from _texts([value.get(step) for step in _WAY_TO_THE_TEXT])
