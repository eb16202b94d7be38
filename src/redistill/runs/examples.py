"""Trusted examples from outside the data, as further rows of a fit that have only a check."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from redistill.checks.decisions import EXAMPLES
from redistill.checks.examples import as_dataset
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.figures.result import FitResult
from redistill.progress import Observer
from redistill.runs.checked import Kept
from redistill.runs.options import FitOptions
from redistill.runs.reading import remark
from redistill.tables.names import counted, quoted
from redistill.tasks import LabelFit, cells_for
from redistill.tasks.task import Trusted


def require_no_examples(ledger: Kept | None, why: str) -> None:
    if ledger is not None and ledger.examples is not None:
        raise InputError(
            f"Trusted examples from outside the data cannot teach {why}. Add them to the data and "
            f"check them by id, or leave them out and delete any {EXAMPLES} in --out."
        )


def examples_for(
    dataset: Dataset, ledger: Kept | None, options: FitOptions, observer: Observer
) -> tuple[Dataset, Dataset | None]:
    """Return the dataset with any further classes, and the examples as rows."""
    if ledger is None or ledger.examples is None:
        return dataset, None
    if dataset.origin.streamed or options.estimator is not None:
        require_no_examples(ledger, "a streamed fit, or your own estimator")
    if lacking := [name for name in dataset.schema.kinds if name not in ledger.examples]:
        warning = f"The trusted examples are not used, as they have no column {quoted(lacking)}."
        return remark(dataset, observer, warnings=[warning]), None
    examples, schema = as_dataset(ledger.examples, dataset.schema), dataset.schema
    classes = sorted({*schema.classes, *cells_for(schema).classes_in(examples.labels)})
    note = (
        f"Trusted examples from outside the data: {counted(len(examples), 'row')}. They teach the "
        "model, and measure nothing."
    )
    return remark(
        replace(dataset, schema=replace(schema, classes=classes)), observer, notes=[note]
    ), examples


def with_examples(
    task: LabelFit,
    dataset: Dataset,
    trusted: Trusted | None,
    arguments: dict[str, Any],
    examples: Dataset,
) -> dict[str, Any]:
    """Lengthen each of the arguments of a fit."""
    if trusted is None:
        nothing = np.zeros(len(dataset), np.float32)
        trusted = Trusted(dataset.labels, np.full(len(dataset), None), nothing, nothing)
        arguments = arguments | task.fit_arguments(dataset, trusted)
    fills = {
        "sampled": 0,
        "check_errors": 0,
        "groups": None,
        "time": np.nan,
        "label_confidence": np.nan,
    }
    if (opinions := arguments.get("second_opinions")) is not None:
        longer = opinions.reindex(range(len(dataset) + len(examples)))
        arguments = arguments | {"second_opinions": longer}
    return task.with_examples(arguments, examples.labels) | {
        name: np.r_[arguments[name], np.full(len(examples), fill)]
        for name, fill in fills.items()
        if arguments.get(name) is not None
    }


def without_examples(result: FitResult, rows: int) -> FitResult:
    """Keep what is said of the first `rows` rows, which are the data's."""
    audit, details = result.audit, result.details
    if (extra := len(audit.p_wrong) - rows) == 0:
        return result
    own = [one.name for one in fields(audit) if one.name not in ("index", "classes")]
    audit = replace(audit, index=None, **{name: getattr(audit, name)[:rows] for name in own})
    tops = {name: one[:rows] for name, one in vars(details).items() if name.startswith("top_")}
    checks = replace(details.checks, checked=details.checks.checked - extra)
    return replace(
        result,
        audit=audit,
        details=replace(details, checks=checks if checks.checked else None, **tops),
    )
