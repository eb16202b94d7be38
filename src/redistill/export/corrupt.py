"""The job of `redistill corrupt`: a table in, and its copy with some wrong labels out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from redistill import noise
from redistill.arrays import Floats, Ints, Labels
from redistill.data import SchemaOptions, Table, read_table, roles
from redistill.data.labels import are_amounts, merge_spellings
from redistill.errors import InputError
from redistill.inputs import ValueReader
from redistill.noise.checks import check_rate
from redistill.progress import Observer
from redistill.runs.overwriting import require_replaceable
from redistill.tables.copies import write_copy
from redistill.tables.edits import Edits, decimal_mark
from redistill.tables.names import quoted
from redistill.tables.numbers import are_numbers, parse_number
from redistill.tables.table import cell_text

NUMERIC_KINDS = {
    "additive": noise.add_noise,
    "gross": noise.add_gross_errors,
    "swap": noise.swap_targets,
}
_MOST_DECIMALS = 8
_USED_ONLY_BY = {
    "hierarchy": ("hierarchical",),
    "matrix": ("matrix",),
    "scale": ("additive", "gross"),
    "features": ("adversarial",),
    "encoder": ("adversarial",),
}


@dataclass(frozen=True, kw_only=True)
class Corruption:
    """The command's options."""

    kind: str
    rate: float | None = None
    label: str | None = None
    hierarchy: Path | None = None
    matrix: Path | None = None
    scale: float | None = None
    features: Path | None = None
    encoder: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for option, kinds in _USED_ONLY_BY.items():
            if getattr(self, option) is not None and self.kind not in kinds:
                raise InputError(f"--{option} goes only with --kind {' or '.join(kinds)}.")
        if self.kind == "hierarchical" and self.hierarchy is None:
            raise InputError(
                "--kind hierarchical needs --hierarchy FILE: each class and its group."
            )
        if self.kind == "matrix":
            if self.matrix is None or self.rate is not None:
                raise InputError("--kind matrix needs --matrix FILE, and takes no --rate.")
        elif self.rate is None:
            raise InputError(f"--kind {self.kind} needs --rate, such as 0.2 for 20% of the rows.")
        else:
            check_rate(self.rate)


def corrupt_file(data: Path, out: Path, how: Corruption, observer: Observer) -> tuple[int, int]:
    """Write the copy, and return how many labels changed and how many rows have one."""
    _require_safe(data, out, how)
    table = read_table(
        data, sheet=how.sheet, expect=[how.label], encoding=how.encoding, header=how.header
    )
    named = roles.NamedColumns.find(table, SchemaOptions(label=how.label))
    column = roles.choose_label(table, named, has_features=how.features is not None)
    observer.hear([*table.notes, f"Label: {column!r}."], ())
    corrupted = _corrupt_targets if how.kind in NUMERIC_KINDS else _corrupt_classes
    rows, before, after = corrupted(table, column, how, observer)
    # A value that the column already holds is copied from there, with its type and spelling.
    holder = dict(zip(before[::-1].tolist(), rows[::-1].tolist(), strict=True))
    changed = dict(
        zip(rows[before != after].tolist(), after[before != after].tolist(), strict=True)
    )
    copied = {row: holder[value] for row, value in changed.items() if value in holder}
    mark = decimal_mark(table, column)
    typed = {
        row: cell_text(value).replace(".", mark)
        for row, value in changed.items()
        if value not in holder
    }
    observer.hear(write_copy(table, Edits(column, copied, typed, set()), out))
    return len(changed), len(rows)


def _require_safe(data: Path, out: Path, how: Corruption) -> None:
    if data.is_dir():
        raise InputError(f"{data} is a folder. Pass a table, such as one of paths and labels.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a file. Pass a file name to --out.")
    require_replaceable(out, [data, how.hierarchy, how.matrix, how.features])


def _corrupt_targets(
    table: Table, column: str, how: Corruption, observer: Observer
) -> tuple[Ints, Floats, Floats]:
    """Return the rows that have a number, and their targets before and after."""
    if not are_numbers(table.sample(column)):
        raise InputError(
            f"{table.name}: --kind {how.kind} needs numbers in the column {column!r}. "
            "Check --label, or use a kind for classes, such as random."
        )
    reader = ValueReader(table, np.arange(len(table)), {})
    values = reader.read(column, "number")
    rows = np.flatnonzero(~np.isnan(values))
    observer.hear((), reader.warnings)
    size = {} if how.scale is None else {"scale": how.scale}
    before = values[rows]
    after = NUMERIC_KINDS[how.kind](before, how.rate or 0.0, random_state=how.seed, **size)
    return rows, before, _rounded_like(before, after)


def _rounded_like(before: Floats, after: Floats) -> Floats:
    """Keep the column's decimals, lest more give the changed rows away, but undo no change."""
    for decimals in range(_MOST_DECIMALS + 1):
        if (before.round(decimals) == before).all():
            steps = np.maximum(abs(after - before).round(decimals), 10.0**-decimals)
            return (before + np.sign(after - before) * steps).round(decimals)
    return after


def _corrupt_classes(
    table: Table, column: str, how: Corruption, observer: Observer
) -> tuple[Ints, Labels, Labels]:
    """Return the rows that have a label, and their classes before and after."""
    cells = table.cells(column)
    rows: Ints = np.flatnonzero([bool(cell.strip()) for cell in cells])
    if not rows.size:
        raise InputError(f"{table.name}: the column {column!r} holds no labels. Check --label.")
    labels, merges = merge_spellings([cells[row] for row in rows])
    doubt = f"{column!r} looks like amounts. For those, use --kind additive, gross or swap."
    observer.hear(merges, [doubt] if are_amounts(cells, column) else [])
    classes, rate = _in_order(set(labels)), how.rate or 0.0
    if how.hierarchy is not None:
        groups = read_hierarchy(how.hierarchy, classes, how.encoding)
        flipped = noise.flip_hierarchical(labels, rate, hierarchy=groups, random_state=how.seed)
    elif how.matrix is not None:
        transition = read_matrix(how.matrix, classes, how.encoding)
        flipped = noise.flip_by_matrix(labels, transition, classes=classes, random_state=how.seed)
    elif how.kind == "adversarial":
        rows, labels, proba = _teacher_proba(table, column, how, observer)
        flipped = noise.flip_adversarial(labels, rate, probabilities=proba, random_state=how.seed)
    else:
        flip = noise.flip_pairs if how.kind == "pair" else noise.flip_random
        flipped = flip(labels, rate, classes=classes, random_state=how.seed)
    return rows, labels, flipped.astype(object)


def _in_order(classes: set[str]) -> list[str]:
    """Sort the classes, as numbers if they all are, so that 10 follows 9."""
    names = sorted(classes)
    values = np.array([parse_number(name, ".") for name in names])
    return names if np.isnan(values).any() else [names[i] for i in values.argsort(kind="stable")]


def _teacher_proba(
    table: Table, column: str, how: Corruption, observer: Observer
) -> tuple[Ints, Labels, Floats]:
    """Fit the paper's teacher to the labels as they are. Return its rows, labels and output."""
    from redistill.estimators.logistic import SelfDistilledLogistic
    from redistill.inputs import fit_encoder
    from redistill.runs.reading import read_training

    dataset = read_training(
        table.path,
        label=column,
        features=how.features,
        sheet=how.sheet,
        encoding=how.encoding,
        task="classification",
    )
    dataset = dataset.without(dict.fromkeys(np.flatnonzero(~dataset.is_labelled).tolist(), ""))
    _, encoded = fit_encoder(
        dataset.inputs, dataset.schema.kinds, name=how.encoder, progress=observer.progress
    )
    dataset = dataset.without(encoded.unreadable)
    observer.hear(encoded.notes, dataset.warnings)
    teacher = SelfDistilledLogistic(xi=0.0).fit(encoded.features, dataset.labels)
    return dataset.positions, dataset.labels, teacher.predict_proba(encoded.features)


def read_hierarchy(path: Path, classes: list[str], encoding: str | None) -> dict[str, str]:
    """Read the columns `class` and `group`, or else the first two."""
    table = read_table(path, expect=["class", "group"], encoding=encoding)
    if len(table.columns) < 2:
        raise InputError(f"{path} needs two columns, with the header class,group.")
    member, group = table.match("class"), table.match("group")
    if member is None or group is None:
        member, group = list(table.columns)[:2]
    groups: dict[str, str] = {}
    names = merge_spellings(table.cells(member), classes)[0]
    for row, (name, cell) in enumerate(zip(names, table.cells(group), strict=True), start=1):
        if cell.strip() and groups.setdefault(name, cell.strip()) != cell.strip():
            raise InputError(f"{path}, data row {row}: {name!r} has a second group. Keep one.")
    if missing := [name for name in classes if name not in groups]:
        raise InputError(
            f"{path} has no group for {quoted(missing)}. Give it the header class,group and a "
            "row for each class."
        )
    return groups


def read_matrix(path: Path, classes: list[str], encoding: str | None) -> Floats:
    """Read a row for each true class, named in the first column, and a column for each label."""
    table = read_table(path, expect=["class"], encoding=encoding, header=True)
    first, *others = table.columns
    rows = _places(table.cells(first), classes, f"{path} needs one row")
    columns = _places(others, classes, f"{path} needs, after the rows' names, one column")
    reader = ValueReader(table, np.arange(len(table)), {})
    return np.column_stack([reader.read(others[column], "number") for column in columns])[rows]


def _places(cells: list[str], classes: list[str], need: str) -> list[int]:
    names = merge_spellings(cells, classes)[0].tolist()
    if odd := [name for name in {*names, *classes} if names.count(name) != classes.count(name)]:
        raise InputError(
            f"{need} for each class of the data, and no other. Check {quoted(sorted(odd))}."
        )
    return [names.index(name) for name in classes]
