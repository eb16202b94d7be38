"""From rows to the features that are fitted, and the points that are compared."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from redistill.arrays import evenly
from redistill.data import Dataset, Draft, Schema
from redistill.data.sources import SAMPLED_ROWS
from redistill.inputs import EMBEDDING, TEXT, Encoded, Encoder, fit_encoder
from redistill.inputs.embeddings import COLUMN
from redistill.inputs.ngrams import NgramEncoder
from redistill.inputs.text_views import SAMPLE_ROWS as TEXT_ROWS
from redistill.linear.store import dense_width
from redistill.progress import Observer
from redistill.runs import memory
from redistill.runs.codebook import hypothesis_for
from redistill.runs.executor import Executor
from redistill.runs.held_out import StoredPredictions
from redistill.runs.memory import Budget
from redistill.runs.model import FEATURES, taken_by
from redistill.runs.options import FitOptions
from redistill.runs.problems import Points, distinct_rows
from redistill.runs.reading import remark
from redistill.similarity.distances import as_points

MOST_COMPARED = 10_000  # Of streamed rows, to find near duplicates and outliers.
# How many streamed rows the encoder is fitted to. That of pictures has only to be chosen.
_RICH_ROWS, _PLAIN_ROWS, _MOST_SPARSE_ROWS, _MOST_NONZEROS = 256, 2000, 50_000, 4_000_000


@dataclass(frozen=True, eq=False)
class Prepared:
    """Rows with their features, which can be fitted again as more of them are checked."""

    dataset: Dataset
    encoder: Encoder
    encoded: Encoded
    memory: int | None = None  # What the estimator may allocate, in bytes.


@dataclass(frozen=True, eq=False)
class StreamPlan:
    """The encoder of streamed rows, and their budget."""

    encoder: Encoder
    width: int  # The size of a row's features, as a number of dense ones.
    budget: Budget

    @classmethod
    def of(cls, draft: Draft, budget: Budget, options: FitOptions) -> "StreamPlan":
        """Refuse too small a budget, having read only a sample of the inputs."""
        is_rich = all(kind.is_rich for kind in draft.schema.input_kinds.values())
        size = 1 if draft.schema.is_embedded else _RICH_ROWS if is_rich else _PLAIN_ROWS
        size = TEXT_ROWS if TEXT.name in draft.schema.kinds.values() else size
        encoder, sample = _fit_to_sample(draft, size, options)
        width = encoder.width
        if sparse.issparse(sample.features):  # A vocabulary needs many more rows.
            size = min(2 * _MOST_NONZEROS // dense_width(sample.features), _MOST_SPARSE_ROWS)
            encoder, sample = _fit_to_sample(draft, size, options)
            width = dense_width(sample.features)
        # The last note counts the sample's texts that are cut short, as every row's are later.
        draft.notes += sample.notes[: len(sample.notes) - bool(sample.cut_short)]
        budget = budget.holding(memory.bytes_of_rows(draft) + memory.bytes_of_encoder(encoder))
        return cls(encoder, width, budget)


def prepare(dataset: Dataset, options: FitOptions, observer: Observer) -> Prepared:
    """Fit the encoder to rows that fit in memory. Embeddings made before come from the cache."""
    inputs, kinds = dataset.inputs, dataset.schema.kinds
    name, held = options.encoder, options.probabilities
    is_ours = held is None and taken_by(options.estimator, dataset.schema) == FEATURES
    if isinstance(held, StoredPredictions) and not is_worth_encoding(dataset.schema, options):
        inputs, kinds = {COLUMN: held.of(dataset, held.classes)}, {COLUMN: EMBEDDING.name}
    elif name is None and TEXT.name in kinds.values() and not is_ours:
        name = NgramEncoder.name  # Only to compare rows, which is not worth a download.
    encoder, encoded = fit_encoder(
        inputs,
        kinds,
        name=name,
        device=options.device,
        progress=observer.progress,
        hypothesis=hypothesis_for(dataset.schema, options),
    )
    return Prepared(readable(dataset, encoded, observer), encoder, encoded)


def points_of(dataset: Dataset, prepared: Prepared, executor: Executor) -> Points:
    """Return the distinct rows of some that were prepared or, if they are streamed, a sample."""
    if dataset.origin.streamed:
        rows = distinct_rows(dataset, MOST_COMPARED)
        return Points(dataset, rows, executor.points(dataset.take(rows), prepared.encoder))
    rows, values = distinct_rows(dataset), as_points(prepared.encoded.points)
    places = np.searchsorted(prepared.dataset.positions, dataset.positions[rows])
    return Points(dataset, rows, values if len(places) == len(values) else values[places])


def is_worth_encoding(schema: Schema, options: FitOptions) -> bool:
    """With predictions at hand, pictures are encoded only by a model that the user names."""
    return schema.has_inputs and (options.encoder is not None or not schema.reads_files)


def readable(dataset: Dataset, encoded: Encoded, observer: Observer) -> Dataset:
    return remark(dataset.without(encoded.unreadable), observer, notes=encoded.notes)


def _fit_to_sample(draft: Draft, size: int, options: FitOptions) -> tuple[Encoder, Encoded]:
    positions = draft.positions
    if draft.source is not None:
        spread = draft.source.spread(max(size, SAMPLED_ROWS))
        positions = np.intersect1d(positions, spread, assume_unique=True)
    positions = positions[evenly(len(positions), size)]
    inputs, kinds = draft.store.at(positions), draft.schema.kinds
    # A worker has another working folder, so a local model goes by its whole path.
    name = options.to_json()["encoder"]
    hypothesis = hypothesis_for(draft.schema, options)
    return fit_encoder(inputs, kinds, name=name, device=options.device, hypothesis=hypothesis)
