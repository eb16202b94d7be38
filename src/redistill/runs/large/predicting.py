"""A run's answers for a streamed source, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from redistill.data import Dataset, Source
from redistill.data.large import Batch, open_unlabelled
from redistill.errors import InputError
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.large import memory
from redistill.runs.large.features import require_width
from redistill.runs.large.joining import crew_for
from redistill.runs.large.memory import Budget
from redistill.runs.large.sources import files_of_inputs
from redistill.runs.observer import Observer
from redistill.runs.saved import Answers, SavedRun

_MOST_WARNINGS = 5
_WORKING_BYTES, _BYTES_OF_CLASS = 100 * memory.MB, 400_000  # For one batch.


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictOptions:
    """The flags of `redistill predict` that say how to read its data."""

    features: Any = None
    sheet: str | None = None
    memory: str | int | None = None
    cluster: str | None = None
    device: str | None = None


def predict(
    saved: SavedRun, data: Any, options: PredictOptions, observer: Observer
) -> Iterator[Answers]:
    model = saved.model
    if not isinstance(model, EncodedModel) or "image" in saved.schema.kinds.values():
        raise InputError(
            "This run takes pictures, which cannot be streamed. Pass a folder or a table of "
            "them, without --memory and --cluster."
        )
    budget = Budget.of(options.memory, data, options.cluster, options.device)
    with crew_for(options.cluster, files_of_inputs((data, options.features)), observer) as crew:
        streamed = open_unlabelled(
            data, saved.schema, features=options.features, sheet=options.sheet
        )
        require_width(streamed, model.encoder)
        ids, store, at = streamed.ids, streamed.store, 0
        budget = replace(budget, reading=budget.reading + memory.bytes_to_read_ids(streamed))
        del streamed
        memory.give_back()
        working = _WORKING_BYTES + _BYTES_OF_CLASS * len(saved.schema.classes)
        budget = budget.holding(ids.nbytes + memory.bytes_of_encoder(model.encoder))
        budget.left_after(working, f"to predict {len(ids):,} rows")
        room = _MOST_WARNINGS
        for answers in crew.each(partial(_answer, saved), store, "Predicting"):
            names = np.array(ids[at : at + len(answers.predicted)].tolist(), dtype=object)
            warnings = answers.warnings[:room]
            yield replace(answers, ids=names, warnings=warnings)
            at, room = at + len(names), room - len(warnings)


def _answer(saved: SavedRun, batch: Batch) -> Answers:
    """The ids stay with the caller, and are not sent to a worker and back."""
    blanks, positions = [""] * (batch.stop - batch.start), np.arange(batch.start, batch.stop)
    rows = blanks, batch.inputs, None, None, blanks, positions
    dataset = Dataset(*rows, saved.schema, Source("table", None, ""), warnings=(*batch.warnings,))
    return saved.answer(dataset, progress=Observer().progress)
