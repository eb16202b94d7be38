"""Choosing the label, the id and the inputs among a table's columns."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from redistill.data.labels import are_amounts
from redistill.data.schema import SchemaOptions
from redistill.errors import InputError
from redistill.inputs import CATEGORY, NUMBER, TEXT, UNUSED, infer_kind, kind_named
from redistill.inputs.kinds import is_named_as_id
from redistill.inputs.pictures import is_stored_within
from redistill.tables.names import LABEL_NAMES, UNNAMED, counted, name_key, name_words, quoted
from redistill.tables.numbers import are_numbers
from redistill.tables.table import Table, is_text
from redistill.tables.tools.export import Items, export_of

_LOST, _HIDDEN = "lost pictures", "annotation"
_LABELLER = re.compile(r"(annotator|labell?er|rater|(annotated|labell?ed)by)(id|name|email)?")
LABEL_CONFIDENCE = "label_confidence"  # The column that `redistill label` writes.


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named, as the table spells them."""

    label: str | None
    text: list[str]
    id: str | None
    group: str | None
    ignore: list[str]
    hidden: Collection[str] = ()  # Votes, and a tool's bookkeeping. No part is guessed for them.
    confidence: str | None = None
    time: str | None = None
    keep: Collection[str] = ()

    @classmethod
    def find(cls, table: Table, options: SchemaOptions, hidden: Collection[str] = ()) -> Self:
        def found(column: str | None, flag: str) -> str | None:
            return None if column is None else table.find(column, flag)

        export = export_of(table)
        is_own = table.dialect.rules.finds_structure and LABEL_CONFIDENCE not in options.columns
        own = LABEL_CONFIDENCE if is_own and LABEL_CONFIDENCE in table.columns else None
        named = cls(
            found(options.label, "--label"),
            [table.find(column, "--text") for column in options.text],
            found(options.id, "--id"),
            found(options.group, "--group"),
            [table.find(column, "--ignore") for column in options.ignore],
            {*hidden, *({*export.bookkeeping} - {*export.questions} if export else ())},
            found(options.label_confidence, "--label-confidence") or own,
            found(options.time, "--time"),
            [table.find(column, "--keep") for column in options.keep],
        )
        if named.label in named.others or (named.label and named.label == named.time):
            raise InputError(f"The column {named.label!r} cannot be the label and something else.")
        if both := set(named.text) & set(named.ignore):
            raise InputError(f"The column {min(both)!r} is given as both --text and --ignore.")
        return named

    @property
    def others(self) -> set[str]:
        """Every named column but the label."""
        named = *self.text, self.id, self.group, self.confidence, *self.ignore
        return {name for name in named if name}


def choose_label(
    table: Table,
    named: NamedColumns,
    *,
    has_features: bool,
    is_optional: bool = False,
    is_number: bool = False,
) -> str:
    """If the column `is_optional` and the table lacks it, the name returned is a new one."""
    if named.label is not None:
        return named.label
    free = [c for c in table.columns if c not in named.others and c not in named.hidden]
    if isinstance(table, Items) and (asked := [c for c in free if c in table.export.questions]):
        plain = [column for column in asked if name_key(column) in LABEL_NAMES[0]]
        return _the_only(table, [c for c in asked if c == table.export.usual] or plain or asked)
    if (
        isinstance(table, Items)
        and len(rivals := [c for c in table.export.rivals if c in free]) > 1
    ):
        return _the_only(table, rivals)
    if table.is_headless and not is_optional:
        return _the_only(table, _likeliest_by_cells(table, free, is_number=is_number))
    by_name = [[c for c in free if name_key(c) in names] for names in LABEL_NAMES]
    by_name.append([column for column in free if name_words(column)[-1] == "label"])
    if not table.match("x") and not is_optional:
        by_name.append([column for column in free if name_key(column) == "y"])
    if is_optional and not any(by_name):
        return "voted label" if table.match("label") else "label"
    found = next(filter(None, by_name), None) or _only_plain_column(
        table, free, has_other_input=has_features or bool(named.text)
    )
    return _the_only(table, found)


def _the_only(table: Table, found: list[str]) -> str:
    if len(found) != 1:
        raise InputError(
            f"{table.name}: it is not clear which column holds the labels. Name it with "
            f"--label, from {quoted(found or table.columns, most=20)}."
        )
    return table.single(found[0])


def _likeliest_by_cells(table: Table, free: list[str], *, is_number: bool) -> list[str]:
    """Take the last column of classes or, failing that, the last of numbers.

    Where several columns of numbers look like classes they are likelier to be scores or counts,
    and a lone column of words outranks them.
    """
    words, codes, amounts = list[str](), list[str](), list[str]()
    for column in free:
        cells = table.sample(column, 2000)
        is_few = 1 < len(set(cells)) <= max(len(cells) / 2, 2)
        if are_numbers(cells):
            (codes if is_few and not are_amounts(cells, column) else amounts).append(column)
        elif is_few and (len(set(cells)) <= 100 or infer_kind(table, column) == CATEGORY.name):
            words.append(column)
    if is_number:
        return [column for column in free if column in {*codes, *amounts}][-1:]
    if len(codes) + len(amounts) == len(free) > 3:  # Among measurements, a label is at one end.
        codes = [column for column in codes if column in (*free[:2], free[-1])]
        codes = [c for c in codes if c != free[1] or infer_kind(table, free[0]) == "id"]
    if len(words) == 1 and len(codes) > 1:
        return words
    return ([column for column in free if column in {*words, *codes}] or amounts)[-1:]


def _only_plain_column(table: Table, free: list[str], *, has_other_input: bool) -> list[str]:
    """Beside texts, pictures or embeddings, a lone column of classes or numbers is the label."""
    if len(free) > 20:
        return []
    kinds = {column: infer_kind(table, column) for column in free}
    plain = [column for column in free if kinds[column] in (CATEGORY.name, NUMBER.name)]
    is_rich = has_other_input or any(
        kind not in UNUSED and kind_named(kind).is_rich for kind in kinds.values()
    )
    return plain if is_rich and len(plain) == 1 else []


def survey(table: Table, named: NamedColumns, label: str) -> dict[str, str]:
    """Return the kind of each column that has no other part."""
    free = [column for column in table.columns if column != label and column not in named.others]
    hidden = {*named.hidden, *(table.export.questions if isinstance(table, Items) else ())}
    if table.dialect.rules.reads_more_shapes:
        hidden |= {c for c in free if c not in named.keep and _is_about_labelling(table, c)}
    found = {c: _HIDDEN if c in hidden else infer_kind(table, c) for c in free}
    if named.id and named.id not in named.ignore and _in_files(kind := infer_kind(table, named.id)):
        found[named.id] = kind  # A path may name the row, while the file is its input.
    return found


def _is_about_labelling(table: Table, column: str) -> bool:
    """Whether it names the annotator, or holds the annotation's other fields, spans or boxes."""
    cells = table.sample(column, 50) if is_text(table.columns[column]) else []
    are_marks = any(c.startswith(("[[", "[{")) for c in cells) and all(c[0] == "[" for c in cells)
    is_inside = column.startswith("annotation.")
    return are_marks or is_inside or _LABELLER.fullmatch(name_key(column)) is not None


def choose_id(table: Table, named: NamedColumns, found: Mapping[str, str]) -> str | None:
    """Return the id column: the user's, or else the only one that is plainly meant as one."""
    if named.id is not None:
        return named.id
    if isinstance(table, Items) and table.export.id in found:
        return table.export.id
    ids = [c for c, kind in found.items() if kind == "id" and not c.startswith(UNNAMED)]
    unique = [column for column in ids if len(set(table.cells(column))) >= 0.98 * len(table)]
    paths = [column for column, kind in found.items() if _in_files(kind) or kind == _LOST]
    paths = [column for column in paths if not is_stored_within(table, column)]
    plainly = [column for column in ids if name_key(column) == "id"]
    candidates = plainly or list(filter(is_named_as_id, unique)) or paths or unique
    return candidates[0] if len(candidates) == 1 else None


def choose_inputs(table: Table, named: NamedColumns, found: Mapping[str, str]) -> dict[str, str]:
    if named.text:
        return dict.fromkeys(named.text, TEXT.name)
    kinds = {column: kind for column, kind in found.items() if kind not in (*UNUSED, "other")}
    if len(pictures := [column for column, kind in kinds.items() if _in_files(kind)]) > 1:
        raise InputError(
            f"{table.name} has several columns of pictures: {quoted(pictures)}. "
            "Keep one, and pass the others as --ignore."
        )
    if kinds:
        return kinds
    if lost := [column for column, kind in found.items() if kind == _LOST]:
        raise InputError(
            f"{table.name}: the pictures in column {lost[0]!r} are not found, such as "
            f"{quoted(table.sample(lost[0], 1))}. Name their folder with --pictures."
        )
    unused = f" ({quoted(found)}: empty, or like ids)" if found else ""
    raise InputError(
        f"{table.name} has no column to learn from{unused}. Name a column of texts with --text, "
        "or pass embeddings as --features."
    )


def describe_columns(
    inputs: Mapping[str, str], found: Mapping[str, str], taken: Collection[str | None]
) -> list[str]:
    """Say what became of each column."""
    used = map(kind_named, sorted(set(inputs.values())))
    shown = sorted(used, key=lambda k: (k != TEXT, not k.is_rich, k != NUMBER, k == CATEGORY))
    titles = {k.name: k.title for k in shown if k.shown_as} | UNUSED | {"other": "Not used"}
    members: dict[str, list[str]] = {kind: [] for kind in titles}
    for column, kind in {**found, **inputs}.items():
        if column in inputs:
            members.get(kind, []).append(column)
        elif column not in taken:
            members[kind if kind in UNUSED else "other"].append(column)
    return [
        f"{titles[kind]}: {quoted(columns)}"
        + (f" ({counted(len(columns), 'column')})." if len(columns) > 8 else ".")
        for kind, columns in members.items()
        if columns
    ]


def describe_id(table: Table, column: str | None, *, has_candidates: bool) -> str:
    if column is not None:
        return f"Id: {column!r}."
    cure = " (to use a column, name it with --id)" if has_candidates else ""
    return f"Id: the {'index' if table.index else 'row number'}{cure}."


def _in_files(found: str) -> bool:
    return found not in UNUSED and kind_named(found).in_files
