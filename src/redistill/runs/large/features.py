"""From a store's inputs to features, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from tempfile import TemporaryFile

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints
from redistill.data.large import ArrayStore, Batch, Streamed, evenly
from redistill.errors import InputError
from redistill.inputs import Encoded, Encoder, cache_folder, fit_encoder
from redistill.runs.options import FitOptions

_TEXTS_TO_CHOOSE_BY, _ROWS_TO_FIT_COLUMNS_TO = 256, 2000
_SLICED_BYTES = 2**23


def fit_on_sample(streamed: Streamed, options: FitOptions) -> Encoder:
    """Fit the encoder to rows from all along the source."""
    assert streamed.sheet is not None
    kinds, positions = streamed.schema.kinds, streamed.sheet.positions
    size = _TEXTS_TO_CHOOSE_BY if set(kinds.values()) == {"text"} else _ROWS_TO_FIT_COLUMNS_TO
    inputs = streamed.store.at(
        positions[evenly(len(positions), 1 if streamed.is_embedded else size)]
    )
    # A worker has another working folder, so a local model goes by its whole path.
    name = options.to_json()["encoder"]
    encoder, encoded = fit_encoder(inputs, kinds, name=name, device=options.device)
    if any(block.encoder.name == "ngrams" for block in encoder.blocks):
        raise InputError(
            f"{streamed.draft.name}: its texts would be counted as n-grams, which cannot be "
            "streamed. Pass a pretrained model for their language as --encoder."
        )
    if sparse.issparse(encoded.features):
        raise InputError(
            f"{streamed.draft.name} has too many categories to stream. Pass the columns with the "
            "most of them as --ignore."
        )
    return encoder


def require_width(streamed: Streamed, encoder: Encoder) -> None:
    """Refuse later embeddings of another model, before any work is done."""
    if streamed.is_embedded:
        [vectors] = streamed.store.at(np.zeros(1, dtype=int)).values()
        if vectors.shape[1] != encoder.width:
            raise InputError(
                f"{streamed.draft.features_path or streamed.draft.name} has embeddings of "
                f"{vectors.shape[1]:,} numbers, but those for training have {encoder.width:,}. "
                "Make them with the same model."
            )


def encode_batch(encoder: Encoder, gaps: Ints, batch: Batch) -> Encoded:
    """Leave out the rows whose positions are among `gaps`."""
    encoded = encoder.encode(batch.inputs)
    if len(own := between(gaps, batch.start, batch.stop)):
        return replace(encoded, features=np.delete(encoded.features, own - batch.start, axis=0))
    return encoded


def between(ascending: Ints, start: int, stop: int) -> Ints:
    return ascending[slice(*np.searchsorted(ascending, [start, stop]))]


def gathered(parts: Iterable[Encoded], rows: int, width: int) -> Encoded:
    """Join features in memory."""
    features, at, cut_short = np.empty((rows, width), np.float32), 0, 0
    for part in parts:
        features[at : at + len(part.features)] = part.features
        at, cut_short = at + len(part.features), cut_short + part.cut_short
    return Encoded(features, cut_short=cut_short)


def spilled(parts: Iterator[Encoded], rows: int, width: int) -> Encoded:
    """Join features in a mapped file without a name, which goes however the process ends."""
    folder, cut_short = cache_folder(), 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=folder) as file:
            for part in parts:
                file.write(np.ascontiguousarray(part.features, np.float32).data)
                cut_short += part.cut_short
            file.flush()
            return Encoded(np.memmap(file, np.float32, "r", shape=(rows, width)), {}, cut_short)
    except OSError as error:
        raise InputError(
            f"The features cannot be kept in {folder} during the fit: {error.strerror}. Set "
            f"REDISTILL_CACHE to a folder with {4e-9 * rows * width:.2g} GB free."
        ) from error


@dataclass(frozen=True, eq=False)
class KeptRows:
    """An array file's rows at `positions`, as a float32 matrix that an estimator reads in spans."""

    store: ArrayStore
    positions: Ints
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.store.shape[1]

    @property
    def row_bounds(self) -> list[int]:
        rows, width = self.shape
        return [*range(0, rows, max(_SLICED_BYTES // (4 * width), 1)), rows]

    def __getitem__(self, span: slice) -> Floats:
        return np.asarray(self.store.mapped()[self.positions[span]], dtype=np.float32)
