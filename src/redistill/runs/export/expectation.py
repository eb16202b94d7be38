"""How many of the model's own changes should be right, and whether the checked rows agree."""

from contextlib import suppress
from pathlib import Path

from redistill.intervals import Estimate
from redistill.runs.export.changes import MODEL, Change
from redistill.runs.manifest import SUMMARY, read_json
from redistill.runs.observer import Observer
from redistill.tables.names import counted


def expectation(
    folder: Path, changes: list[Change], threshold: float | None, observer: Observer
) -> str:
    """Return a sentence or two, and warn unless checked rows bear them out."""
    chances = [change.confidence or change.p_wrong for change in changes if change.by == MODEL]
    if threshold is None or not (known := [float(chance) for chance in chances if chance]):
        return ""
    expected = (
        f"The model expects {sum(known):,.0f} of its {counted(len(known), 'change')} to be right."
    )
    if not (trials := _trials(folder, threshold)):
        observer.warn(
            "No checked row supports the model's changes, and errors that follow from the input "
            "can make it sure and wrong. Check rows with `redistill review`, and fit again."
        )
        return expected
    record = (
        f"Of {counted(len(trials), 'checked row')} that it would have changed unaided, "
        f"it had {sum(trials):,} right."
    )
    if Estimate.wilson(sum(trials) / len(trials), len(trials)).high < sum(known) / len(known):
        observer.warn(f"The checked rows do not support the model's confidence. {record}")
    return f"{expected} {record}"


def _trials(folder: Path, threshold: float) -> list[bool]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # A view, which may be deleted.
        proposals = read_json(folder / SUMMARY)["checks"]["proposals"]
        return [bool(is_right) for confidence, is_right in proposals if confidence >= threshold]
    return []
