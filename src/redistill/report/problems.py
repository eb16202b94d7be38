"""A run's problems as the summary and the report give them."""

from typing import Any

import numpy as np

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.data.packed import Texts
from redistill.report.examples import shorten
from redistill.runs.problems import KINDS, LEAK
from redistill.runs.record import FittedRun

MOST_SHOWN, LONGEST_SHOWN = 8, 300  # Of each kind, and in characters.


def problem_counts(run: FittedRun) -> dict[str, Any]:
    """Return the summary's `problems`."""
    counts = dict.fromkeys(KINDS, 0) | {found.kind: len(found.ids) for found in run.found_problems}
    return {"counts": counts, "compared": run.problems.compared}


def problem_examples(run: FittedRun) -> dict[str, list[dict[str, Any]]]:
    """Return a few of each kind, each as its `score` and its one or two `rows`."""
    examples = {}
    for found in run.found_problems:
        rows = np.argsort(-found.scores, kind="stable")[:MOST_SHOWN]
        own = run.problems.test if found.kind == LEAK and run.problems.test else run.dataset
        sides = [_side(own, found.ids, found.positions, rows)]
        if found.other_ids[0]:
            sides.append(_side(run.dataset, found.other_ids, found.other_positions, rows))
        pairs = zip(found.scores[rows].tolist(), *sides, strict=True)
        examples[found.kind] = [{"score": score, "rows": shown} for score, *shown in pairs]
    return examples


def _side(dataset: Dataset, ids: Texts, positions: Ints | None, rows: Ints) -> list[dict[str, Any]]:
    """A row that has since been dropped or moved is only named."""
    sides: list[dict[str, Any]] = [
        {"id": name, "label": None, "inputs": "", "picture": None} for name in ids[rows]
    ]
    if positions is None:
        return sides
    places = np.searchsorted(dataset.positions, positions[rows]).clip(max=len(dataset) - 1)
    ascending, places = np.unique(places, return_inverse=True)
    shown, kinds = dataset.take(ascending), dataset.schema.input_kinds
    texts, values, pictures = shown.texts, shown.shown_as("value"), shown.shown_as("picture")
    for side, at in zip(sides, places.tolist(), strict=True):
        if shown.ids[at] == side["id"]:
            parts = [cells[at] for cells in texts.values()]
            parts += [
                f"{name} {kinds[name].preview(cells[at])!s}" for name, cells in values.items()
            ]
            side["inputs"] = shorten(" · ".join(parts), LONGEST_SHOWN)
            side["label"] = shown.labels.tolist()[at] if shown.is_labelled[at] else None
            side["picture"] = next((kinds[n].preview(own[at]) for n, own in pictures.items()), None)
    return sides
