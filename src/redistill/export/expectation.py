"""How many of the model's own changes should be right, and what the checked rows show of that."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import scipy

from redistill.export.changes import MODEL, Change
from redistill.progress import Observer
from redistill.runs.manifest import SUMMARY, read_json
from redistill.tables.names import counted


def expectation(
    folder: Path, changes: list[Change], threshold: float | None, observer: Observer
) -> str:
    """Return a sentence or two, and warn unless checked rows bear them out."""
    chances = [change.confidence or change.p_wrong for change in changes if change.by == MODEL]
    if threshold is None or not (known := [float(chance) for chance in chances if chance]):
        return ""
    expected = round(sum(known))
    hope = f"The model expects {expected:,} of its {counted(len(known), 'change')} to be right"
    if not (trials := _trials(folder, threshold)):
        observer.warn(
            "No checked row supports the model's changes, and errors that follow from the input "
            "can make it sure and wrong. Check rows with `redistill review`, and fit again."
        )
        return f"{hope}, but the true number is unknown."
    low, high = right_changes(len(known), trials)
    if high < expected:
        observer.warn("The checked rows speak against the model's confidence in its changes.")
    elif 2 * low < len(known):
        observer.warn(
            "The checked rows cannot rule out that most of the model's changes are wrong. "
            "Check more with `redistill review`, and fit again."
        )
    return (
        f"{hope}, and the checks show {low:,} to {high:,} (95% interval): of "
        f"{counted(len(trials), 'checked row')} that it would have changed unaided, "
        f"it had {sum(trials):,} right."
    )


def right_changes(changes: int, trials: list[bool]) -> tuple[int, int]:
    """Return a 95% interval for how many of `changes` are right, under Jeffreys' prior.

    It rests on the `trials` alone, since the model's confidence is what is in question.
    """
    right, wrong = sum(trials), len(trials) - sum(trials)
    chances = scipy.stats.betabinom.pmf(np.arange(changes + 1), changes, right + 0.5, wrong + 0.5)
    low, high = np.searchsorted(chances.cumsum(), [0.025, 0.975]).tolist()
    return low if right else 0, high if wrong else changes


def _trials(folder: Path, threshold: float) -> list[bool]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # A view, which may be deleted.
        proposals = read_json(folder / SUMMARY)["checks"]["proposals"]
        return [bool(is_right) for confidence, is_right in proposals if confidence >= threshold]
    return []
