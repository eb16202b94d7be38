"""Each job, by the route that its data needs: read whole, or streamed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redistill.data.large import DIALECT
from redistill.linear.devices import checked_device
from redistill.runs import export as exporting
from redistill.runs import fitting, reopening
from redistill.runs.export import Exported
from redistill.runs.findings import Findings
from redistill.runs.large import exporting as large_exporting
from redistill.runs.large import fitting as large_fitting
from redistill.runs.large import predicting
from redistill.runs.large import reopening as large_reopening
from redistill.runs.large.predicting import PredictOptions
from redistill.runs.large.sources import is_shards, is_streamable
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.reopening import Reopened
from redistill.runs.saved import Answers, SavedRun
from redistill.runs.stored import Stored
from redistill.tables.formats import as_path

_LARGEST_ARRAY_READ_WHOLE = 2**26


def fit(data: Any, options: FitOptions, observer: Observer, out: Path | None = None) -> Findings:
    checked_device(options.device)
    is_large = options.asks_to_stream or is_shards(data)
    return (large_fitting.fit if is_large else fitting.fit)(data, options, observer, out)


def predict(
    saved: SavedRun, data: Any, options: PredictOptions, observer: Observer
) -> Iterator[Answers]:
    """Yield the answers for all the rows, in one part or in several."""
    if options.memory is not None or options.cluster is not None or _is_large(saved, data, options):
        yield from predicting.predict(saved, data, options, observer)
        return
    progress = observer.progress
    dataset = saved.read(data, sheet=options.sheet, features=options.features, progress=progress)
    yield saved.answer(dataset, progress=progress)


def reopen(folder: Path, observer: Observer, **moved: Path | None) -> Reopened:
    """Read a run's source again. `data`, `features` and `votes` say where a file has moved to."""
    stored = Stored.open(folder, **moved)
    dialect = stored.manifest["source"]["dialect"] or {}
    if stored.options.asks_to_stream or dialect.get("format") == DIALECT.format:
        return large_reopening.reopen(stored, observer)
    return reopening.reopen(stored, observer)


def export(
    run: Reopened, out: Path, observer: Observer, *, threshold: float | None = None
) -> Exported:
    if isinstance(run, large_reopening.SampledRun):
        return large_exporting.export(run, out, observer, threshold=threshold)
    return exporting.export(run, out, observer, threshold=threshold)


def _is_large(saved: SavedRun, data: Any, options: PredictOptions) -> bool:
    if "embedding" not in saved.schema.kinds.values():
        return is_shards(data)
    if options.features is None and is_streamable(data, None):
        return True
    array = as_path(data if options.features is None else options.features)
    return is_shards(data) or bool(array and array.stat().st_size > _LARGEST_ARRAY_READ_WHOLE)
