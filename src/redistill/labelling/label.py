"""The job of `redistill label`: a copy of some data, with a model's labels where it had none."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from redistill.arrays import Bools
from redistill.data import Dataset, Draft, Schema, SchemaOptions
from redistill.data.folders import unlabelled_pictures
from redistill.data.infer_schema import infer_schema
from redistill.data.roles import LABEL_CONFIDENCE
from redistill.data.sources import shard_paths
from redistill.errors import InputError
from redistill.inputs import PICTURE
from redistill.labelling.choosing import most_typical
from redistill.labelling.endpoint import Endpoint
from redistill.labelling.prompts import Prompt
from redistill.labelling.requests import Requests, Tally
from redistill.progress import Observer
from redistill.review.contents import Contents
from redistill.runs.options import FitOptions
from redistill.runs.overwriting import require_replaceable
from redistill.runs.preparing import prepare
from redistill.tables.edits import Added, Edits, cells_or_blanks
from redistill.tables.names import counted, quoted
from redistill.tables.spreadsheet import write_csv
from redistill.tasks import LabelCells
from redistill.tasks.matched import MatchedClasses


class _Unlabelled(MatchedClasses):
    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        draft.notes.append(f"Label: {draft.schema.label!r}, {len(draft.schema.classes):,} classes.")


@dataclass(frozen=True, eq=False)
class Labelling:
    draft: Draft
    requests: Requests
    out: Path
    takes_chances: bool  # Whether the copy can have a new column of confidences.

    @classmethod
    def of(
        cls,
        data: Path,
        options: FitOptions,
        endpoint: Endpoint,
        out: Path,
        count: int | None,
        observer: Observer,
    ) -> "Labelling":
        """Read the data and choose its rows, and send nothing yet."""
        log = out.with_name(f"{out.name}.replies.jsonl")
        require_replaceable(out, [data] if data.is_file() else [])
        if out.is_dir() or (out.exists() and not log.exists()):
            raise InputError(f"{out} exists and is not from `redistill label`. Pass a new --out.")
        draft = _open(data, options, out)
        dataset = draft.finish(observer.progress)
        observer.hear(dataset.notes, dataset.warnings)
        if not (kinds := {n: k for n, k in dataset.schema.input_kinds.items() if k.shown_as}):
            raise InputError(f"{data} has no column to show a model. Name one with --text.")
        dataset = dataset.take(np.flatnonzero(_is_blank(draft, dataset)))
        if not len(dataset):
            raise InputError(
                f"Every row of {data} has a label in {draft.schema.label!r}. For second opinions "
                "use `redistill ask`. To label afresh, remove that column."
            )
        if count is not None and count < len(dataset):
            ready = prepare(dataset, options, observer)
            dataset = ready.dataset.take(most_typical(ready.encoded.features, count, options.seed))
        observer.note(f"To label: {counted(len(dataset), 'row')}, showing {quoted(kinds, 20)}.")
        contents, prompt = Contents(dataset, kinds), Prompt(options.classes)
        requests = Requests(dataset, contents, range(len(dataset)), prompt, endpoint, log)
        return cls(draft, requests, out, _takes_chances(draft, out))

    def write(self, tally: Tally) -> list[str]:
        """Return what the user should know of the copy."""
        dataset, source = self.requests.dataset, self.draft.source
        replies = {int(dataset.positions[r]): one for r, one in tally.replies.items() if one.label}
        labels = {at: one.label or "" for at, one in replies.items()}
        chances = np.full(len(self.draft.ids), np.nan)
        chances[list(replies)] = [one.confidence for one in replies.values()]
        has_chances = self.takes_chances and not np.isnan(chances).all()
        if source is not None:
            added = Added([LABEL_CONFIDENCE], chances[:, None]) if has_chances else None
            edits = Edits(dataset.schema.label or "", {}, labels, set(), added=added)
            return source.write_copy(edits, self.out)
        paths = self.draft.store.at(self.draft.positions)[PICTURE.name]
        table = pd.DataFrame({"path": [os.path.relpath(one, self.out.parent) for one in paths]})
        table["label"] = pd.Series(labels, dtype=object)
        write_csv(self.out, table.assign(**{LABEL_CONFIDENCE: chances} if has_chances else {}))
        return []


def _open(data: Path, options: FitOptions, out: Path) -> Draft:
    if not data.is_dir() or shard_paths(data):
        reader: LabelCells = _Unlabelled([], {})
        return infer_schema(data, options, lambda *_: reader)
    if out.suffix.lower() != ".csv":
        raise InputError(
            f"The labels of a folder of pictures go in a table. Give {out} a .csv name."
        )
    schema = Schema({PICTURE.name: PICTURE.name}, _Unlabelled.name)
    draft = unlabelled_pictures(data, schema)
    _Unlabelled([], {}).find_classes(draft, options)
    return draft


def _takes_chances(draft: Draft, out: Path) -> bool:
    """Write a copy on trial, so that one which cannot be written is refused before any request."""
    if (source := draft.source) is None:
        return True
    edits = Edits(draft.schema.label or "", {}, {0: draft.schema.classes[0]}, set())
    added = Added([LABEL_CONFIDENCE], np.ones((len(draft.ids), 1)))
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        if LABEL_CONFIDENCE not in source.sample.columns:
            with suppress(InputError):
                source.write_copy(replace(edits, added=added), Path(first, out.name))
                return True
        source.write_copy(edits, Path(second, out.name))
    return False


def _is_blank(draft: Draft, dataset: Dataset) -> Bools:
    column, source = dataset.schema.label or "", draft.source
    if source is None or column not in source.sample.columns:
        return np.ones(len(dataset), bool)
    cells = cells_or_blanks(source.take(dataset.positions, [column]), column)
    return np.array([not cell.strip() for cell in cells])
