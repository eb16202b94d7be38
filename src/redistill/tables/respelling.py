"""JSON as it was typed: where its values lie, and a new value in the spelling of an old one."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from redistill.tables.edits import spliced

GAP = re.compile(r"[\s,:]*")
DECODER = json.JSONDecoder(strict=False, parse_int=str)


class Span(NamedTuple):
    start: int
    end: int


def skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def values(text: str, start: int) -> Iterator[Span]:
    """Yield values, and an object's keys too, until their bracket closes."""
    while (start := skip(GAP, text, start)) < len(text) and text[start] not in "]}":
        end = DECODER.raw_decode(text, start)[1]
        yield Span(start, end)
        start = end


def respelt(old: str, value: Any, *, as_ascii: bool = False) -> str:
    r"""Return the JSON of `value`, changing as little of the JSON `old` as it can.

    >>> respelt('[{"a":1.50,"b":"x"}]', [{"a": 1.5, "b": "y"}]), respelt('[\n "x"\n]', ["x", "y"])
    ('[{"a":1.50,"b":"y"}]', '[\n "x",\n "y"\n]')
    """
    try:
        own = json.loads(old, strict=False)
    except (ValueError, RecursionError):
        return json.dumps(value, ensure_ascii=as_ascii)
    if type(own) is type(value) and own == value:
        return old
    inside = len(old) - len(old.lstrip()) + 1
    spans = list(values(old, inside)) if isinstance(own, list | dict) else []
    if isinstance(own, dict) and isinstance(value, dict) and own.keys() == value.keys():
        parts = [value[json.loads(old[slice(*key)], strict=False)] for key in spans[::2]]
        spans = spans[1::2]
    elif isinstance(own, list) and isinstance(value, list) and len(own) == len(value):
        parts = value
    else:
        return _dumped(old, value, as_ascii)
    pairs = zip(spans, parts, strict=True)
    pieces = ((*at, respelt(old[slice(*at)], one, as_ascii=as_ascii)) for at, one in pairs)
    return spliced(old, pieces)


def _dumped(old: str, value: Any, as_ascii: bool) -> str:
    if len(lines := re.findall(r"\r?\n[ \t]*", old)) > 1:
        text = json.dumps(value, ensure_ascii=as_ascii, indent=lines[0][len(lines[-1]) :])
        return text.replace("\n", lines[-1])
    is_tight = re.search(r'"[,:]\S', old) is not None
    return json.dumps(value, ensure_ascii=as_ascii, separators=(",", ":") if is_tight else None)
