"""Labels as tools and language models write them: inside lists, dressed up, or withheld."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Bools
from redistill.data.schema import Schema
from redistill.errors import shell_word
from redistill.tables.lists import listed
from redistill.tables.names import counted, name_key, quoted
from redistill.tables.table import (
    Table,
    cell_text,
    cells_of,
    is_numeric,
    is_text,
    is_vectors,
    text_array,
)
from redistill.tables.tools.export import export_of, is_tagged

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
_EXPLAINED = re.compile(r"(.{1,60}?)(?:[.,:;] | [-–—] | \(| because ).+ .+", re.DOTALL)
_APOLOGY = re.compile(r"\s*(?:I['’]m |I am )?sorry[,.] .+ ", re.IGNORECASE)
_NOUNS = (
    "label|class|category|classification|sentiment|topic|intent|answer|output|result|prediction"
)
_FIELD = re.compile(
    r"""(["'])(?P<name>[\w -]+)\1\s*:\s*(?P<value>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.+-]+)"""
)
_DRESSINGS = tuple(
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"```\w*\n(?P<bare>.+?)\s*```",
        r"""(\*{1,3}|_{1,2}|["'`])(?P<bare>.*\w.*?)\1""",
        r"[“\u2018](?P<bare>.*\w.*)[”’]",
        r"<(\w+)>(?P<bare>.+)</\1>",
        rf"\**(?:the |final )?(?:{_NOUNS})(?: (?:of th\w+ \w+ )?is:?|\**:\**)\s*(?P<bare>.*\w.*)",
        r"(?P<bare>[^\r\n]*\w[^\r\n]*)[\r\n].*",  # An explanation may follow.
        r"(?P<bare>.*[^.!])[.!]",
    )
)
_REFUSAL = re.compile(
    r"\bas an ai\b|\b(can ?not|can['’]t|unable to|not able to|not possible to|won['’]t) (be )?"
    r"(determin|classif|categori[sz]|label|tell|say|decid|answer|provid|assist|help with|comply)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PlainLabels:
    """Distinct cells, and the plain label of each that is not one as it stands."""

    labels: dict[str, str] = field(default_factory=dict)
    withheld: set[str] = field(default_factory=set)  # Abstentions and refusals. Their label is "".
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plain_labels(
    cells: Mapping[str, int],
    abstain: Collection[str],
    known: Sequence[str],
    *,
    by_model: bool = False,
    are_sets: bool = False,
) -> PlainLabels:
    """Undress a label only if that makes it the same as another, or as a `known` class.

    `cells` has the number of times that each occurs. Sets of labels are never undressed, since a
    full stop or a line break may be what parts them.
    """
    counts, found = Counter({cell: n for cell, n in cells.items() if cell.strip()}), PlainLabels()
    labels = _unlisted(list(counts))
    declared = {_key(value) for value in abstain}
    found.withheld.update(c for c in counts if declared and _key(labels[c]) in declared)
    if declared:
        total = counted(sum(counts[cell] for cell in found.withheld), "label")
        found.notes.append(f"No label, as --abstain names {quoted(abstain)}: {total}.")
    words = [c for c in counts if not (are_sets or c in found.withheld or _NUMBER.fullmatch(c))]
    cut = _explained({cell: labels[cell] for cell in words}, counts, known)
    merged = (
        cut | _merged({c: cut.get(c, labels[c]) for c in words}, counts, known) if words else {}
    )
    if merged:
        pairs = sorted(f"{quoted([cell])} as {quoted([name])}" for cell, name in merged.items())
        more = f"; and {len(pairs) - 12:,} more" * (len(pairs) > 12)
        found.notes.append(
            f"Merged labels that differ only in form: {'; '.join(pairs[:12])}{more}."
        )
    if refusals := [c for c in words if _is_refusal(c) and c not in merged and c not in known]:
        total = counted(sum(counts[cell] for cell in refusals), "label")
        # People are often offered such an answer as a class, and never dress theirs up.
        if by_model or merged or any(map(_APOLOGY.match, refusals)):
            found.withheld.update(refusals)
            found.warnings.append(f"Taken as refusals to answer, {total}: {quoted(refusals, 4)}.")
        else:
            found.warnings.append(
                f"Taken as a class, {total}: {quoted(refusals, 4)}. If that means no answer, pass "
                f"--abstain {shell_word(refusals[0])}."
            )
    labels |= merged | dict.fromkeys(found.withheld, "")
    found.labels.update({cell: label for cell, label in labels.items() if label != cell})
    return found


def plain_column(
    table: Table, column: str, schema: Schema, *, are_sets: bool = False
) -> tuple[Table, Bools, PlainLabels]:
    """Return the table with plain labels in a column, and which rows' labels were withheld."""
    values = table.columns[column]
    export = export_of(table)
    is_dressed = schema.abstain or export or _has_words(values)
    if (
        not (schema.rules.plain_labels and is_dressed)
        or schema.has_tokens
        or is_tagged(table, column)
    ):
        return table, np.zeros(len(table), dtype=bool), PlainLabels()
    coded = (text_array(table.cells(column)) if is_vectors(values) else values).dictionary_encode(
        null_encoding="encode"
    )
    cells, codes = cells_of(coded.dictionary), coded.indices.to_numpy()
    counts = dict(zip(cells, np.bincount(codes).tolist(), strict=True))
    found = plain_labels(counts, schema.abstain, schema.classes, are_sets=are_sets)
    is_withheld = np.array([cell in found.withheld for cell in cells])[codes]
    if export and column in export.questions:  # Where none applies, a tool writes [].
        is_withheld |= np.array([not cell for cell in cells])[codes]
    if is_numeric(values):
        values = pc.if_else(pa.array(is_withheld), None, values)
    elif found.labels:
        values = text_array(found.labels.get(cell, cell) for cell in cells).take(codes)
    return replace(table, columns=table.columns | {column: values}), is_withheld, found


def _has_words(values: pa.Array) -> bool:
    if not is_text(values):
        return not is_numeric(values)
    return bool(pc.match_substring_regex(values, r"[^\d\s.,eE+-]|\.$").true_count)


def minus_one_warnings(classes: Collection[str], *, are_votes: bool) -> list[str]:
    """Snorkel, scikit-learn and Hugging Face write -1 for no label. Scales have it as a class."""
    others = {_key(name) for name in classes} - {"-1"}
    is_scale = others == {"1"} or "-2" in others or (others == {"0", "1"} and not are_votes)
    if len(others) == len(classes) or is_scale:
        return []
    return ["-1 is taken as a class. If it means no label, as in Snorkel, pass --abstain -1."]


def list_writer(cells: Sequence[str]) -> Callable[[Sequence[str]], str]:
    """Return how to write labels as the lists among these cells are written."""
    lists = [items for cell in dict.fromkeys(cells) if (items := listed(cell.strip()))]
    types = {type(item) for items in lists for item in items}
    as_item: Any = types.pop() if len(types) == 1 and types <= {int, float, bool} else str

    def write(labels: Sequence[str]) -> str:
        if _are_indicators(lists) and set(labels) <= set(map(str, range(len(lists[0])))):
            return json.dumps([as_item(int(str(at) in labels)) for at in range(len(lists[0]))])
        is_typed = as_item in (int, float) and all(re.fullmatch(r"-?\d+", one) for one in labels)
        return json.dumps(list(map(as_item if is_typed else str, labels)), ensure_ascii=False)

    return write


def within_object(cell: str, label: str) -> str | None:
    """Return the cell with its label replaced, if that is one field of an object.

    >>> within_object("[{'user': 2, 'class': 2}]", "5"), within_object("joy", "awe")
    ("[{'user': 2, 'class': 5}]", None)
    """
    fields = list(_FIELD.finditer(cell)) if cell.lstrip("[` \njson").startswith("{") else []
    named = [one for one in fields if re.fullmatch(_NOUNS, name_key(one["name"]))] or fields
    if len(named) != 1:
        return None
    quote, (start, end) = named[0]["value"][0], named[0].span("value")
    is_bare = quote not in "\"'" and _NUMBER.fullmatch(label)
    new = (
        label if is_bare else repr(label) if quote == "'" else json.dumps(label, ensure_ascii=False)
    )
    return cell[:start] + new + cell[end:]


def _are_indicators(lists: list[list[Any]]) -> bool:
    """Tell [1, 0, 1] from a list of labels, which would not hold one of them twice."""
    is_even = len(set(map(len, lists))) == 1 and len(lists[0]) > 1
    if not is_even or not all(item in (0, 1) for items in lists for item in items):
        return False
    return len(lists) > 1 or len(lists[0]) > 2


def _unlisted(cells: list[str]) -> dict[str, str]:
    """Take a lone label out of its list or its JSON object, and name indicators by position."""
    lists = {cell: items for cell in cells if (items := listed(cell.strip())) is not None}
    if _are_indicators(list(lists.values())):
        lists = {cell: [at for at, one in enumerate(row) if one] for cell, row in lists.items()}
    return {cell: _from_object(cell) for cell in cells} | {
        cell: cell_text(items) if len(items) > 1 else _from_object(cell_text(next(iter(items), "")))
        for cell, items in lists.items()
    }


def _from_object(cell: str) -> str:
    """A model that is asked for JSON answers with the label as one field."""
    if "{" in cell and (text := re.sub(r"^```\w*|```$", "", cell.strip()).strip()).startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = json.loads(text)
            named = [one for name, one in fields.items() if re.fullmatch(_NOUNS, name_key(name))]
            if len(values := named or list(fields.values())) == 1:
                return cell_text(values[0])
    return cell


def _undressed(label: str) -> str:
    """Take off what a model puts around its answer.

    >>> [_undressed(one) for one in ("**Sentiment:** 'good'.", "The label is B!", "***", "...")]
    ['good', 'B', '***', '...']
    """
    label = label.rpartition("</think>")[2].strip()  # What a model thought first may be long.
    for _ in range(8):
        matches = (pattern.fullmatch(label) for pattern in _DRESSINGS if len(label) < 2000)
        if (match := next(filter(None, matches), None)) is None:
            break
        label = match["bare"].strip()
    return label


def _key(label: str) -> str:
    bare = label if _NUMBER.fullmatch(label) else _undressed(label)
    return re.sub(r"^(-?\d+)\.0+$", r"\1", bare.replace("−", "-")).casefold()


def _merged(labels: dict[str, str], counts: Counter[str], known: Sequence[str]) -> dict[str, str]:
    """Return the class of each cell that is dressed up, where another shows that it is."""
    forms: dict[str, list[str]] = {}
    for cell, label in labels.items():
        forms.setdefault(_key(label), []).append(cell)
    plain = {_key(cell): cell for cell in counts if _NUMBER.fullmatch(cell)}
    names = plain | {_key(name): name for name in known}
    merged: dict[str, str] = {}
    for key, cells in forms.items():
        bare = Counter({cell: counts[cell] for cell in cells if _is_bare(labels[cell])})
        if key in names or len({labels[cell].strip().casefold() for cell in cells}) > 1:
            first = labels[max(bare or cells, key=lambda cell: (counts[cell], cell))]
            name = names.get(key, _undressed(first))
            dressed = (cell for cell in cells if cell not in bare or key in names)
            merged |= {c: name for c in dressed if labels[c].strip().casefold() != name.casefold()}
    return {cell: name for cell, name in merged.items() if labels[cell] not in known}


def _explained(
    labels: dict[str, str], counts: Counter[str], known: Sequence[str]
) -> dict[str, str]:
    """Cut the reason off an answer that occurs once, and starts with one that is usual."""
    usual = {_key(labels[cell]): labels[cell] for cell in labels if counts[cell] > 1}
    usual |= {_key(name): name for name in known}
    rare = (cell for cell in labels if counts[cell] == 1 and _key(labels[cell]) not in usual)
    rare = (c for c in rare if any(_key(part) not in usual for part in re.split("[,;]", labels[c])))
    starts = {cell: found[1] for cell in rare if (found := _EXPLAINED.fullmatch(labels[cell]))}
    cut = {cell: usual[_key(start)] for cell, start in starts.items() if _key(start) in usual}
    return cut if len(cut) > 2 else {}


def _is_refusal(cell: str) -> bool:
    return bool(_REFUSAL.search(cell) or _APOLOGY.match(cell))


def _is_bare(label: str) -> bool:
    return _undressed(label) == label.strip()
