"""A data set's faults besides its labels: duplicates, leaks and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from redistill.arrays import Floats, Ints
from redistill.data import Dataset
from redistill.data.packed import Texts
from redistill.folds.duplicates import are_replicates
from redistill.runs.manifest import POINTS, damaged
from redistill.similarity.distances import quantised
from redistill.similarity.near_copies import Copies, are_worded_alike, near_copies
from redistill.similarity.reference import FEWEST_ROWS, SAMPLE_ROWS, Reference

DUPLICATE, NEAR_DUPLICATE, LEAK, OUTLIER = "duplicate", "near duplicate", "leak", "outlier"
CONFUSED, UNFAMILIAR = "confused classes", "unfamiliar"
KINDS = (LEAK, UNFAMILIAR, DUPLICATE, NEAR_DUPLICATE, OUTLIER, CONFUSED)
MOST_SHOWN = 8  # Of each kind, in a report.
_NARROWEST_EMBEDDING = 32  # In fewer dimensions, two rows are often close by chance.
MOST_KEPT = 50_000


@dataclass(frozen=True, eq=False)
class Found:
    """The faults of one kind, as arrays of shape (n_found,)."""

    kind: str
    ids: Texts
    other_ids: Texts
    scores: Floats  # Up to 1, for the plainest.
    positions: Ints | None = None  # In the source, to show the rows by.
    other_positions: Ints | None = None


@dataclass(frozen=True, eq=False)
class Problems:
    found: Sequence[Found] = ()
    compared: int = 0  # How many rows were searched for more than exact copies.
    test: Dataset | None = None  # Where a leak's `positions` are, if not in the run's own rows.

    def plus(self, *more: Found) -> "Problems":
        return replace(self, found=[*self.found, *more])


@dataclass(frozen=True, eq=False)
class Points:
    """Some distinct rows of a dataset, as vectors whose distances tell how alike they are."""

    dataset: Dataset
    rows: Ints  # Ascending.
    values: Floats  # (n_rows, n_features)

    @property
    def are_replicates(self) -> bool:
        """Whether a table's rows have the same inputs by chance, and not as copies."""
        return not self.has_near_copies and are_replicates(self.values, len(self.dataset))

    @property
    def has_near_copies(self) -> bool:
        """Two records of a table that differ in one number are seldom one record."""
        schema = self.dataset.schema
        is_rich = any(kind.is_rich for kind in schema.input_kinds.values())
        return is_rich or (schema.is_embedded and self.values.shape[1] >= _NARROWEST_EMBEDDING)


def distinct_rows(dataset: Dataset, most: int | None = None) -> Ints:
    """Return each input's first row. Those of the `most` lowest hashes are a random sample."""
    return np.sort(np.unique(dataset.hashes.keys, return_index=True)[1][:most])


def duplicates(dataset: Dataset) -> Found:
    """Name each later copy, with its first."""
    _, firsts, codes = np.unique(dataset.hashes.keys, return_index=True, return_inverse=True)
    rows = np.flatnonzero(firsts[codes] != np.arange(len(codes)))
    return _pairs(DUPLICATE, dataset, rows, dataset, firsts[codes[rows]], np.ones(len(rows)))


def find_problems(
    dataset: Dataset, points: Points | None, reference: Reference | None = None
) -> tuple[Problems, Reference | None]:
    """Judge outliers by the `reference` of other rows, or else make one of these."""
    found, sampled = [duplicates(dataset)], None
    if points is None:
        return Problems(found), None
    is_whole = len(points.rows) + len(found[0].ids) == len(dataset)
    found *= not points.are_replicates
    if points.has_near_copies:
        near = _confirmed(near_copies(points.values), points, points)
        rows, originals = points.rows[near.rows], points.rows[near.originals]
        found.append(_pairs(NEAR_DUPLICATE, dataset, rows, dataset, originals, near.closeness))
    if reference is None and len(points.rows) >= FEWEST_ROWS:
        sampled = np.argsort(dataset.hashes[points.rows].keys)[:SAMPLE_ROWS]
        reference = Reference.of(points.values[sampled])
    if reference is not None:
        far, scores = reference.outliers(points.values, sampled)
        rows, nobody = points.rows[far], Texts.of([""] * len(far))
        found.append(Found(OUTLIER, dataset.ids[rows], nobody, scores, dataset.positions[rows]))
    return Problems(found, len(dataset) if is_whole else len(points.rows)), reference


def leaks(test: Dataset, training: Dataset, points: tuple[Points, Points] | None = None) -> Found:
    """Name each test row that is a training row, or nearly, or of its group.

    `points` are of the same two.
    """
    originals, scores = places_among(test.hashes.keys, training.hashes.keys), np.ones(len(test))
    if points is not None and points[1].are_replicates:
        originals[:] = -1
    if test.groups is not None and training.groups is not None:
        originals = np.where(originals < 0, places_among(test.groups, training.groups), originals)
    if points is not None and points[1].has_near_copies:
        near = _confirmed(near_copies(points[1].values, points[0].values), *points)
        at = places_among(test.hashes.keys, test.hashes[points[0].rows[near.rows]].keys)
        rows = np.flatnonzero((at >= 0) & (originals < 0))
        originals[rows] = points[1].rows[near.originals[at[rows]]]
        scores[rows] = near.closeness[at[rows]]
    rows = np.flatnonzero(originals >= 0)
    return _pairs(LEAK, test, rows, training, originals[rows], scores[rows])


def places_among(keys: Ints, others: Ints) -> Ints:
    """Return where each key is first among the others, or −1."""
    distinct, firsts = np.unique(others, return_index=True)
    if not len(distinct):
        return np.full(len(keys), -1)
    at = np.searchsorted(distinct, keys).clip(max=len(distinct) - 1)
    return np.where(distinct[at] == keys, firsts[at], -1)


def _confirmed(near: Copies, copies: Points, originals: Points) -> Copies:
    """An encoder puts synonyms, and any words that it does not know, as close as copies."""
    if not any(kind.shown_as == "text" for kind in copies.dataset.schema.input_kinds.values()):
        return near
    pairs = zip(_texts(copies, near.rows), _texts(originals, near.originals), strict=True)
    return near.among(np.array([are_worded_alike(*pair) for pair in pairs], bool))


def _texts(points: Points, at: Ints) -> list[str]:
    if not len(at):
        return []
    ascending, places = np.unique(points.rows[at], return_inverse=True)
    columns = points.dataset.take(ascending).shown_as("text").values()
    return [" ".join(cells[place] for cells in columns) for place in places]


def _pairs(
    kind: str, dataset: Dataset, rows: Ints, other: Dataset, others: Ints, scores: Floats
) -> Found:
    ids, other_ids = dataset.ids[rows], other.ids[others]
    return Found(kind, ids, other_ids, scores, dataset.positions[rows], other.positions[others])


def write_points(folder: Path, points: Points | None) -> None:
    """Keep the fitted rows as they are compared, so that an audit can find edited copies."""
    if points is None or not points.has_near_copies:
        (folder / POINTS).touch()  # An empty file removes an earlier run's.
        return
    kept = np.sort(np.argsort(points.dataset.hashes[points.rows].keys)[:MOST_KEPT])
    codes, low, step = quantised(points.values[kept])
    arrays = {"lines": points.rows[kept], "codes": codes, "low": low, "step": step}
    (folder / POINTS).write_bytes(safetensors.numpy.save(arrays))


def read_points(folder: Path, width: int) -> tuple[Ints, Floats] | None:
    """Return some lines of `rows.parquet` with their points, if the run has kept any."""
    if not (folder / POINTS).is_file():
        return None
    try:
        stored = safetensors.numpy.load((folder / POINTS).read_bytes())
        codes = stored["codes"].reshape(len(stored["lines"]), width)
        return stored["lines"], stored["low"] + stored["step"] * codes
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(folder, f"{POINTS} is unreadable") from error
