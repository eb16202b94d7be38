"""Reading `--probabilities` for tags: a row for each token, and a column for each tag."""

import re
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.estimators.auditing import checked_probabilities
from redistill.estimators.held_out import LOOKS_FITTED
from redistill.evidence.tags import Sentences
from redistill.inputs import NUMBER, ValueReader
from redistill.models.probabilities import looks_fitted
from redistill.runs.held_out import PROBABILITIES, StoredPredictions, keys_of
from redistill.spans import OUTSIDE, TAG, as_type, tag_set
from redistill.tables.formats import as_path, read_table
from redistill.tables.frames import is_frame
from redistill.tables.names import counted, quoted
from redistill.tasks.tags import sentences_of

_CURE = "Save a table with a row for each token, in order, and columns such as O, B-PER and I-PER."
_WRAPPED = re.compile(r"p\((.*)\)")


def read_token_probabilities(given: Any, dataset: Dataset) -> tuple[StoredPredictions, list[str]]:
    """Return them with any warnings."""
    path, tags = as_path(given), tag_set(dataset.schema.classes)
    name = str(path or "probabilities")
    if not (is_frame(given) or (path and path.suffix.lower() not in (".npy", ".npz"))):
        raise InputError(f"{name} is an array, which does not say which tag is which. {_CURE}")
    sentences = Sentences([sentence.words for sentence in sentences_of(dataset)], tags)
    proba, codes = _by_tag(given, name, tags, dataset), sentences.codes(dataset.labels)
    if len(proba) != len(codes):
        raise InputError(
            f"{name} has {counted(len(proba), 'row')}, and the data {len(codes):,} tokens. {_CURE}"
        )
    rows = (codes > 0) | ((codes == 0) & (proba.argmax(axis=1) > 0))  # Most others are easy.
    is_fitted = looks_fitted(proba[rows].T, codes[rows])
    return StoredPredictions(PROBABILITIES, tags, keys_of(dataset), proba), [
        LOOKS_FITTED
    ] * is_fitted


def _by_tag(given: Any, name: str, tags: list[str], dataset: Dataset) -> Floats:
    """The tags of another scheme add up to those that begin an entity, and those that go on."""
    table, merges = read_table(given, expect=tags), dataset.schema.merges
    own = {}
    for column in table.columns:
        if TAG.fullmatch(tag := _WRAPPED.sub(r"\1", column)):
            kind = merges.get(as_type(tag[2:]), as_type(tag[2:]))
            own[column] = tag if tag == OUTSIDE else f"{'I' if tag[0] in 'IEL' else 'B'}-{kind}"
    if lacking := [tag for tag in tags if tag[0] != "I" and tag not in own.values()]:
        raise InputError(f"{name} has no column {quoted(lacking)}. {_CURE}")
    reader = ValueReader(table, np.arange(len(table)), {})
    frame = pd.DataFrame({column: reader.read(column, NUMBER.name) for column in own})
    try:
        proba = checked_probabilities(frame, sum_to_one=True)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return proba.T @ np.float32(np.array([*own.values()])[:, None] == np.array(tags))
