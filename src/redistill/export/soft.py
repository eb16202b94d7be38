"""Each row's posterior, as columns to add to a copy of the source."""

from dataclasses import replace
from tempfile import TemporaryFile

import numpy as np

from redistill.arrays import Floats
from redistill.checks.ledger import Ledger
from redistill.data import Source
from redistill.errors import InputError
from redistill.runs.lines import read_lines
from redistill.runs.reopening import Reopened
from redistill.tables.edits import Added
from redistill.tables.names import quoted
from redistill.tasks import view_for


def soft_labels(run: Reopened, ledger: Ledger, source: Source | None) -> Added:
    """A checked row is sure of its answer, and one that is new since the fit of its own label."""
    dataset = run.finder.dataset
    classes = sorted({*run.fitted_classes, *dataset.schema.classes, *ledger.new_classes()})
    if not classes:
        raise InputError("The run predicts a number, and --soft is for classes. Leave it out.")
    view, names = view_for(replace(dataset.schema, classes=classes)), [f"p({c})" for c in classes]
    if taken := [name for name in names if source is not None and name in source.sample.columns]:
        raise InputError(
            f"{run.draft.name} already has the columns {quoted(taken, 3)}, which --soft would add. "
            "Remove them there, or leave out --soft."
        )
    values = _blank((len(run.draft.ids), len(names)), on_disk=dataset.origin.streamed)
    new = np.flatnonzero((run.lines < 0) & dataset.is_labelled)
    values[dataset.positions[new]] = view.cells.indicators(dataset.labels[new])
    for lines in read_lines(run.folder, run.lines, dataset.positions):
        values[lines.index] = view.posterior(lines)
    if checked := ledger.labels():
        values[list(checked)] = view.cells.indicators(
            np.array(list(checked.values()), dtype=object)
        )
    return Added(names, values)


def _blank(shape: tuple[int, int], *, on_disk: bool) -> Floats:
    if not on_disk:
        return np.full(shape, np.nan, np.float32)
    with TemporaryFile() as file:
        values = np.memmap(file, np.float32, "w+", shape=shape)
    values[:] = np.nan
    return values
