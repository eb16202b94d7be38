"""Opening the data to fit on, which decides the schema."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow.compute as pc

from redistill.arrays import Bools, Ints, Labels, evenly
from redistill.data import roles
from redistill.data.codebook import column_of
from redistill.data.dataset import Draft
from redistill.data.folders import labelled_pictures
from redistill.data.label_cells import plain_column
from redistill.data.labels import checked_classes, has_label, read_confidence
from redistill.data.leaks import confidence_warnings, find_leaks, leak_warning
from redistill.data.other_tasks import refuse_other_files, refuse_other_table
from redistill.data.own_votes import advice_on_votes, is_same_data, with_mean_votes, with_own_votes
from redistill.data.packed import Texts
from redistill.data.schema import ID_AS_INPUT, Schema, SchemaOptions
from redistill.data.sources import Files, Source, open_source, shard_paths
from redistill.data.stores import FileColumns, HeldInputs, InputStore, vector_store
from redistill.data.structure import classes_recur, find_group, find_time
from redistill.data.vote_layouts import ANNOTATOR_NAMES
from redistill.errors import InputError, shell_word
from redistill.inputs import (
    CATEGORY,
    EMBEDDING,
    NUMBER,
    PICTURE,
    TEXT,
    TOKENS,
    UNUSED,
    ValueReader,
    infer_kind,
)
from redistill.inputs.dates import DATE
from redistill.inputs.embeddings import COLUMN, vector_width
from redistill.storage.reading_rules import CURRENT_RULES, ReadingRules
from redistill.tables.edits import is_number
from redistill.tables.formats import as_path
from redistill.tables.names import LABEL_NAMES, name_key, quoted
from redistill.tables.numbers import possible_marks
from redistill.tables.table import Table, is_text
from redistill.tables.tools.export import Items, export_of, is_tagged

_LABELS_TO_GUESS_FROM = 100_000
_FOOTER_ROWS, _SHORTEST_EMBEDDING = 3, 16
_TOTAL = re.compile(r"\s*((grand )?totale?s?|sum(me|a)?|gesamt|average|mean):?\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column of labels, with "" or NaN for a cell that holds none."""

    labels: Labels  # (n_rows,)
    rejected: Mapping[int, str] = field(default_factory=dict)  # Why some rows cannot be kept.
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


class LabelReader(Protocol):
    """What reading needs of a task's `LabelCells`."""

    name: str
    settings: Mapping[str, Any]
    labels_in_table: bool
    are_votes: bool
    form: Literal["class", "set", "number", "tags"]

    def parse(self, table: Table, column: str) -> Parsed: ...

    def is_labelled(self, labels: Labels) -> Bools: ...

    def classes_in(self, labels: Any) -> set[str]: ...

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]: ...

    def merge(self, draft: Draft) -> None: ...

    def describe(self, draft: Draft, options: SchemaOptions) -> None: ...


# Given the name of the label column and some of its cells, which a folder or a table may lack.
ChooseTask = Callable[[SchemaOptions, str, Sequence[str]], LabelReader]


def infer_schema(
    data: Any,
    options: SchemaOptions,
    choose: ChooseTask,
    *,
    encoding: str | None = None,
    header: bool | None = None,
    rules: ReadingRules = CURRENT_RULES,
    stream: bool = False,
) -> Draft:
    """Open a table, a DataFrame, Parquet shards or a folder of pictures.

    A run that opens its source again passes the keywords, as it recorded them.
    """
    path, stream = as_path(data), stream or options.asks_to_stream
    if path is not None and rules.reads_tags:
        refuse_other_files(path)
    if path is not None and path.is_dir() and not shard_paths(path):
        return replace(_open_folder(path, options, choose(options, "", []), rules), streamed=stream)
    if options.text and options.features is not None:
        raise InputError("--text and --features each give the inputs. Pass only one of them.")
    has_own_votes = rules.finds_vote_layouts and is_same_data(options.votes, data)
    source = open_source(
        data,
        expect=options.columns,
        sheet=options.sheet,
        encoding=encoding or options.encoding,
        header=options.header if header is None else header,
        rules=rules,
        pictures=as_path(options.pictures),
        stream=stream and not has_own_votes,
    )
    if (export := export_of(source.sample)) and export.refusal:
        raise InputError(f"{source.sample.name} is {export.tool}. {export.refusal}")
    if export and export.is_several and options.multi_label is None:
        options = replace(options, multi_label="|")
    if rules.reads_tags:
        refuse_other_table(source.sample, options)
    layout = None
    if has_own_votes:
        source, layout = with_own_votes(source, options)
        if (
            export_of(source.sample) and options.vote_label
        ):  # Its items are labelled by that question.
            options = replace(options, label=options.vote_label)
    lists = source.vector_columns
    ignored = [
        name for name in options.ignore if name not in lists or name in source.sample.columns
    ]
    hidden = layout.columns if layout else ()
    named = roles.NamedColumns.find(source.sample, replace(options, ignore=ignored), hidden)
    vectors = _embedding_columns(source, options, named)
    is_embedded = options.features is not None or bool(vectors)
    label = _label_column(
        source, options, named, is_embedded=is_embedded or options.probabilities is not None
    )
    schema = Schema(
        *({}, "", label),
        abstain=options.abstain,
        width=len(source.sample.columns) if source.sample.is_headless else None,
        rules=rules,
        encoding=None if rules.own_code_page else encoding,
    )
    draft = Draft.of_source(source, schema, data, stream=stream)
    task, options = _read_labels(draft, source, options, choose)
    if layout is not None or (has_own_votes and export_of(source.sample)):
        options = replace(options, votes=layout or source.sample)

    sample, rows = kept_sample(draft, source)
    found = roles.survey(sample, named, label)
    id_column = roles.choose_id(sample, named, found)
    if task.form == "tags":  # Only the sentences are read.
        found = {column: "other" for column in found if column != id_column}
        found[(export and export.tagged) or ""] = TOKENS.name
    group = named.group or _guess_group(draft, source, found, named, id_column, task)
    found = {c: kind for c, kind in found.items() if c != group or c == id_column}
    read_names(draft, source, id_column, group)
    draft.schema = replace(draft.schema, id=id_column, group=group)
    _read_time(draft, source, sample, rows, found, named)
    if (
        named.confidence is not None
        and task.form == "class"
        and task.labels_in_table | task.are_votes
    ):
        stated = source.take(columns=[named.confidence])
        draft.confidence = read_confidence(stated, named.confidence, draft.positions)
        draft.notes.append(f"The labeller's confidence: {named.confidence!r}.")
    draft.schema = replace(draft.schema, classes=task.find_classes(draft, options))
    if rules.hides_soft_labels:  # They would give the labels away.
        found |= {c: "soft labels" for name in draft.schema.classes if (c := f"p({name})") in found}
    if is_embedded:
        _open_embeddings(draft, source, options.features, vectors)
        texts = {column: kind for column, kind in found.items() if kind == TEXT.name}
        draft.captions = store_of(draft, sample, rows, texts)[0] if texts else draft.captions
    elif options.probabilities is not None and not named.text and set(found.values()) <= {*UNUSED}:
        draft.schema = replace(draft.schema, kinds={ID_AS_INPUT: CATEGORY.name})
        draft.hold({ID_AS_INPUT: draft.ids[draft.positions].tolist()})
    else:
        kinds = roles.choose_inputs(sample, named, found)
        warned = list(draft.warnings)
        draft.store, inputs, spellings = store_of(draft, sample, rows, kinds)
        leaks = find_leaks(inputs, kinds, draft.labels[rows])
        left_out = {c: what for c, what in leaks.items() if what and c not in named.keep}
        if rules.finds_structure and 0 < len(left_out) < len(kinds):
            kinds, draft.warnings = {c: kinds[c] for c in kinds if c not in left_out}, warned
            draft.store, inputs, spellings = store_of(draft, sample, rows, kinds)
            draft.warnings += [
                f"The column {column!r} is left out, as it is {what} that gives the label away. "
                f"If it is a true input, pass --keep {shell_word(column)}."
                for column, what in left_out.items()
            ]
        draft.schema = replace(draft.schema, kinds=kinds, spellings=spellings)
        draft.warnings += [leak_warning(c) for c in leaks if c in kinds and c not in named.keep]
        draft.warnings += confidence_warnings(inputs, kinds) if task.form == "class" else []
    if any(sample.match(name) in found for name in ANNOTATOR_NAMES) and not (export or layout):
        draft.warnings += advice_on_votes(sample, options)
    task.describe(draft, options)
    draft.notes += [
        *[f"Embeddings: {draft.schema.embedding!r}."] * bool(draft.schema.embedding),
        *roles.describe_columns(
            draft.schema.kinds, found, taken=[id_column, draft.schema.embedding, *hidden]
        ),
        roles.describe_id(sample, id_column, has_candidates="id" in found.values()),
    ]
    return draft


def take_labels(draft: Draft, table: Table, column: str, task: LabelReader, *, keep: bool) -> None:
    """Put a whole column's labels in the draft. Rows without one stay if `keep` is set."""
    table, is_withheld, plain = plain_column(
        table, column, draft.schema, are_sets=task.form == "set"
    )
    if task.form == "number" and isinstance(table, Items):
        table = with_mean_votes(table, column, draft.schema)
    parsed = task.parse(table, column)
    labels, blank = parsed.labels, ~has_label(parsed.labels)
    if blank.all():
        raise InputError(f"{table.name}: the column {column!r} holds no labels. Check --label.")
    is_labelled = task.is_labelled(labels)
    if not keep:
        unlabelled = np.flatnonzero(~is_labelled).tolist()
        draft.reasons = dict.fromkeys(unlabelled, "no label") | draft.reasons
    if task.form == "tags" and isinstance(table, Items):
        disputed = sum(len({one for _, one in own}) > 1 for own in table.export.votes(column))
        said = f"Tagged in several ways, of which the commonest or first is read: {disputed:,}."
        draft.notes += [said] * bool(disputed)
    if task.form == "set":
        draft.reasons |= dict.fromkeys(np.flatnonzero(is_withheld).tolist(), "no label")
    draft.reasons |= parsed.rejected
    if draft.schema.rules.finds_streamed_totals or not draft.streamed:
        for row in range(max(len(labels) - _FOOTER_ROWS, 0), len(labels)):
            if blank[row] and row not in draft.reasons and _is_total(draft, row):
                draft.reasons[row] = "a row of totals"
    kept = draft.positions if draft.reasons else slice(None)
    draft.labels, draft.is_labelled = labels[kept], is_labelled[kept]
    draft.notes += [*plain.notes, *parsed.notes]
    draft.warnings += [*plain.warnings, *parsed.warnings]


def store_of(
    draft: Draft,
    sample: Table,
    rows: Ints,
    kinds: Mapping[str, str],
    names: Mapping[str, str] | None = None,
) -> tuple[InputStore, dict[str, Any], dict[str, str]]:
    """Return the store of some columns, their values in the sample, and how they are spelt.

    The sample holds these `rows` of the draft. `names` gives the table's column for each input.
    """
    names, earlier = names or {name: name for name in kinds}, draft.schema.spellings
    positions = draft.positions[rows]
    reader = ValueReader(sample, positions, earlier)
    inputs = {name: reader.read(names[name], kinds[name], known_as=name) for name in kinds}
    if isinstance(draft.source, Files):  # Its batches bring their own warnings.
        spellings = earlier | {
            n: reader.spellings[c] for n, c in names.items() if c in reader.spellings
        }
        return FileColumns(draft.source, kinds, names, spellings), inputs, spellings
    draft.warnings += reader.warnings
    return HeldInputs(inputs, positions), inputs, reader.spellings


def _open_folder(
    root: Path, options: SchemaOptions, task: LabelReader, rules: ReadingRules
) -> Draft:
    is_one_class = task.form == "class" and task.labels_in_table
    if options.columns or options.features is not None or options.sheet or not is_one_class:
        raise InputError(
            f"{root} is a folder of pictures, whose classes are its folders. Options for "
            "columns, sheets, features, votes, several labels or regression need a table with "
            "a column of paths."
        )
    schema = Schema({PICTURE.name: PICTURE.name}, task.name, rules=rules)
    draft = labelled_pictures(root, schema, part=0)
    classes = checked_classes(draft.labels, str(root))
    draft.schema = replace(schema, classes=classes)
    draft.notes.insert(0, f"Label: the folder of each picture, {len(classes):,} classes.")
    return draft


def _embedding_columns(
    source: Source, options: SchemaOptions, named: roles.NamedColumns
) -> list[str]:
    """Beside other inputs, a short list is likelier to be a box or a place than an embedding."""
    sample, taken = source.sample, {*options.ignore, *named.others, named.label}
    found = [name for name in source.vector_columns if name not in taken and not options.text]
    if sample.dialect.rules.finds_embeddings:
        found = [name for name in found if name_key(name) not in set().union(*LABEL_NAMES)]
    if not found or isinstance(source, Files):
        return found
    wide = [name for name in found if vector_width(sample, name) >= _SHORTEST_EMBEDDING]
    others = [kind for kind in roles.survey(sample, named, "").values() if kind not in UNUSED]
    return wide or (found if len(others) <= (named.label is None) else [])


def _label_column(
    source: Source, options: SchemaOptions, named: roles.NamedColumns, *, is_embedded: bool
) -> str:
    is_optional = options.votes is not None or options.classes is not None
    if (
        options.classes
        and not named.label
        and (column := column_of(source.sample, options.classes))
    ):
        return column
    try:
        return roles.choose_label(
            source.sample,
            named,
            has_features=is_embedded,
            is_optional=is_optional,
            is_number=options.task == "regression",
        )
    except InputError as error:
        advice = advice_on_votes(source.sample, options)
        if not (advice or export_of(source.sample)):
            advice = ["If it has none, name the classes with --classes."]
        raise InputError(" ".join([str(error), *advice])) from None


def _read_labels(
    draft: Draft, source: Source, options: SchemaOptions, choose: ChooseTask
) -> tuple[LabelReader, SchemaOptions]:
    """Return the options too: a tool's export by several annotators is its own --votes."""
    table, label, cells = source.sample, draft.schema.label or "", []
    if label in table.columns:
        table = without_headers(draft, source.take(columns=[label]), label)
        few = evenly(len(table), _LABELS_TO_GUESS_FROM if draft.streamed else len(table))
        cells = plain_column(Source(table).take(few), label, draft.schema)[0].cells(label)
    if is_tagged(table, label):
        if options.task not in (None, "tags"):
            raise InputError(f"{table.name} holds token tags in {label!r}. Leave out --task.")
        options = replace(options, task="tags")
    task = choose(options, label, cells)
    is_plain = options.votes is None and task.form == "class"
    votes = table.export.votes(label) if is_plain and isinstance(table, Items) else []
    if len({who for who, _ in chain(*votes)}) > 1:
        options = replace(options, votes=source.sample)
        task = choose(options, label, cells)
    del cells
    draft.schema = replace(draft.schema, task=task.name, task_settings=task.settings)
    if task.labels_in_table:
        take_labels(draft, table, label, task, keep=True)
    return task, options


def without_headers(draft: Draft, table: Table, column: str) -> Table:
    """Leave out the header where joined files repeat it, and a survey's further rows of headers."""
    cells, source = table.columns[column], draft.source
    if source is None or not (is_text(cells) and draft.schema.rules.reads_more_shapes):
        return table
    top = source.take(np.arange(min(3, len(cells))))
    first = [cell.startswith('{"ImportId"') for cell in top.cells(column)]
    if pc.equal(cells, cells[0]).true_count == 1 and not is_number(top.cells(column)[0]):
        for name in top.columns:  # The first row may hold the questions, or their kinds of answer.
            cell = top.cells(name)[0]
            if cell.strip() and name_key(cell) in (name_key(name), "response"):
                first[0] |= source.sample.cells(name).count(cell) <= 1
    is_named = pc.equal(pc.utf8_lower(pc.utf8_trim(cells, "\ufeff ")), column.lower())
    if len(rows := np.flatnonzero(is_named.to_numpy(zero_copy_only=False))):
        whole = source.take(rows)
        agree = [[name_key(x) == name_key(c) for x in whole.cells(c)] for c in whole.columns]
        rows = rows[np.sum(agree, axis=0) >= max(2, len(agree) / 2)]
    rows = np.r_[np.arange(np.flatnonzero([True, *first])[-1]), rows]
    draft.reasons |= dict.fromkeys(rows.tolist(), "a row of headers")
    blanked = pc.if_else(np.isin(np.arange(len(cells)), rows), "", cells) if len(rows) else cells
    return replace(table, columns=table.columns | {column: blanked})


def _is_total(draft: Draft, row: int) -> bool:
    """Whether a row sums up the numbers above it, as a sheet's last often does."""
    assert draft.source is not None
    last = draft.source.take(np.array([row]))
    cells = [last.cells(column)[0] for column in last.columns]
    return any(map(_TOTAL.fullmatch, cells)) and any(map(possible_marks, cells))


def kept_sample(draft: Draft, source: Source) -> tuple[Table, Ints]:
    """Return the sample without the rows that are left out, and which kept rows it holds."""
    _, rows, in_sample = np.intersect1d(draft.positions, source.sampled, True, True)
    return Source(source.sample).take(in_sample), rows


def _guess_group(
    draft: Draft,
    source: Source,
    found: Mapping[str, str],
    named: roles.NamedColumns,
    id_column: str | None,
    task: LabelReader,
) -> str | None:
    if not draft.schema.rules.finds_structure:
        return None
    kinds = {**found, **({id_column: "id"} if id_column and id_column not in found else {})}
    kinds = {column: kind for column, kind in kinds.items() if column not in named.keep}
    # Votes are read later, so they cannot help to choose.
    labels = draft.labels if task.labels_in_table else draft.positions.astype(float)
    if group := find_group(source, kinds, draft.positions, labels):
        draft.notes.append(
            f"Groups: {group!r}, which repeats, so its rows are held out together (if they are "
            f"unrelated, pass --keep {shell_word(group)})."
        )
    return group


def _read_time(
    draft: Draft,
    source: Source,
    sample: Table,
    rows: Ints,
    found: Mapping[str, str],
    named: roles.NamedColumns,
) -> None:
    """Take the column that was named, or else a date by which whole classes are not sorted."""
    column, cure = named.time, ""
    if column is None and draft.schema.rules.finds_structure:
        kinds = {c: kind for c, kind in found.items() if kind == DATE.name and c not in named.keep}
        reader = ValueReader(sample, draft.positions[rows], {})
        dates = {name: reader.read(name, DATE.name) for name in kinds}
        leaks = find_leaks(dates, kinds, draft.labels[rows]) if len(draft.labels) else {}
        column = find_time(
            {
                name: days
                for name, days in dates.items()
                if not leaks.get(name) or classes_recur(days, draft.labels[rows])
            }
        )
        cure = f" (if its order means nothing, pass --keep {shell_word(column or '')})"
    if column is None:
        return
    is_date = infer_kind(sample, column) == DATE.name
    reader = ValueReader(source.take(columns=[column]), np.arange(len(source)), {})
    draft.times = reader.read(column, DATE.name if is_date else NUMBER.name)
    if np.isnan(draft.times).mean() > 0.5:
        raise InputError(
            f"{draft.name}: the column {column!r} holds no dates or numbers, but such cells as "
            f"{quoted(sample.sample(column, 1))}. Check --time."
        )
    draft.schema = replace(draft.schema, time=column)
    draft.notes.append(f"Time: {column!r}, so periods are held out whole{cure}.")


def read_names(draft: Draft, source: Source, id_column: str | None, group: str | None) -> None:
    if not (columns := [name for name in (id_column, group) if name is not None]):
        return
    cells = source.take(columns=columns).columns
    if id_column is not None:
        draft.ids = Texts.of_ids(cells[id_column])
    if group is not None:  # As with ids, a row whose group is empty belongs with no other.
        draft.groups = Texts.of_ids(cells[group]).keys()[draft.positions]


def _open_embeddings(draft: Draft, source: Source, features: Any, vectors: list[str]) -> None:
    draft.schema = replace(draft.schema, kinds={COLUMN: EMBEDDING.name})
    if features is not None:
        draft.use_embeddings(features)
        return
    if len(vectors) > 1:
        raise InputError(
            f"{draft.name} has several columns of embeddings: {quoted(vectors)}. "
            "Keep one, and pass the others as --ignore."
        )
    draft.schema = replace(draft.schema, embedding=vectors[0])
    draft.store = vector_store(source, vectors[0])
