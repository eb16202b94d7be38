"""Whether a batch's labels or inputs differ from those that a run was fitted on."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import stats

from redistill.arrays import Labels
from redistill.data import Dataset
from redistill.runs.problems import Points
from redistill.similarity.reference import FEWEST_ROWS, UNFAMILIAR_SHARE, Reference
from redistill.tables.names import counted, quoted
from redistill.tasks import LabelCells

LUCK = 0.01  # The p-value under which a difference is believed.
# A large batch shows the least difference, so one must also be this large to count.
LEAST_DISTANCE, LEAST_AUC, LEAST_UNFAMILIAR = 0.05, 0.6, 0.05
_SHUFFLES, _MOST_NAMED = 999, 3


def drift_of(
    cells: LabelCells,
    earlier: Labels,
    batch: Dataset,
    points: Points | None,
    reference: Reference | None,
) -> dict[str, Any]:
    """Return the summary's `drift`. Each part's `drifted` is None where that cannot be told."""
    labels = batch.labels[batch.is_labelled]
    return {
        "labels": _classes(cells, earlier, labels) if cells.classes else _targets(earlier, labels),
        "inputs": _inputs(points, reference),
    }


def with_columns(inputs: dict[str, Any], moved: list[dict[str, Any]]) -> dict[str, Any]:
    """Add the columns that moved to the finding of the inputs."""
    said = "; ".join(
        f"{quoted([one['name']])}, where {one['finding']}" for one in moved[:_MOST_NAMED]
    )
    finding = inputs["finding"] + f" Columns that moved: {said}." * bool(moved)
    return inputs | {"finding": finding, "columns": moved}


def _classes(cells: LabelCells, earlier: Labels, labels: Labels) -> dict[str, Any]:
    """Test the total variation between the two sets of shares, by dealing the labels at random."""
    old, new = (_counts(cells, one) for one in (earlier, labels))
    names = sorted(old | new)
    before, now = (np.array([one[name] for name in names]) for one in (old, new))
    dealt = np.random.default_rng(0).multivariate_hypergeometric(before + now, now.sum(), _SHUFFLES)
    gaps = np.vstack([now, dealt]) / now.sum()
    gaps -= (before + now - now.sum() * gaps) / before.sum()
    distance, *by_chance = np.abs(gaps).sum(axis=1) / 2
    p_value = (1 + np.sum(np.array(by_chance) >= distance - 1e-12)) / (1 + _SHUFFLES)
    unseen = [name for name in names if name not in cells.classes]
    drifted: bool | None = bool(unseen or (p_value < LUCK and distance >= LEAST_DISTANCE))
    moves = [
        f"{quoted([names[at]])} went from {old[names[at]] / len(earlier):.1%} to "
        f"{now[at] / len(labels):.1%}"
        for at in np.argsort(-np.abs(gaps[0]), kind="stable")[: min(_MOST_NAMED, len(names) - 1)]
    ]
    finding = "The classes' shares show no drift."
    if drifted:
        finding = f"The classes have drifted: {'; '.join(moves)}."
        finding += f" New to the run, and so not judged: {quoted(unseen)}." * bool(unseen)
    elif len(labels) < FEWEST_ROWS:
        drifted, finding = None, f"{counted(len(labels), 'label')} cannot show a drift of classes."
    figures = {"distance": float(distance), "p_value": float(p_value), "new_classes": unseen}
    return {"drifted": drifted, "finding": finding, **figures}


def _counts(cells: LabelCells, labels: Labels) -> Counter[str]:
    counts = Counter[str]()
    for label, count in Counter(labels.tolist()).items():
        counts.update(dict.fromkeys(cells.classes_in([label]), count))
    return counts


def _targets(earlier: Labels, targets: Labels) -> dict[str, Any]:
    test = stats.ks_2samp(earlier, targets, method="asymp")
    drifted: bool | None = bool(test.pvalue < LUCK and test.statistic >= LEAST_DISTANCE)
    before, now = (
        "{:,.4g} to {:,.4g}".format(*np.quantile(one, [0.25, 0.75])) for one in (earlier, targets)
    )
    finding = "The targets show no drift."
    if drifted:
        finding = f"The targets have drifted: their middle half ran from {before}, and now {now}."
    elif len(targets) < FEWEST_ROWS:
        drifted, finding = None, f"{counted(len(targets), 'target')} cannot show a drift."
    figures = {"distance": float(test.statistic), "p_value": float(test.pvalue)}
    return {"drifted": drifted, "finding": finding, **figures}


def _inputs(points: Points | None, reference: Reference | None) -> dict[str, Any]:
    if points is None or reference is None:
        finding = "The run keeps no sample of its inputs, so whether they have drifted is unknown."
        return {"drifted": None, "finding": finding}
    rows, fitted = len(points.rows), len(reference.codes)
    # In the order of their hashes, so that the two halves are alike however the file is sorted.
    shift = reference.shift(points.values[np.argsort(points.dataset.hashes[points.rows].keys)])
    odd = int(reference.is_unfamiliar(points.values).sum())
    # The run's threshold is itself one of its rows' distances, which makes this count vary more.
    beyond = int(UNFAMILIAR_SHARE * (fitted - 1)) + 1
    p_odd = float(stats.betabinom.sf(odd - 1, rows, beyond, fitted + 1 - beyond))
    is_shifted = shift is not None and shift.p_value < LUCK and shift.auc >= LEAST_AUC
    drifted: bool | None = is_shifted or (p_odd < LUCK and odd >= LEAST_UNFAMILIAR * rows)
    share = f"{odd / rows:.1%} are unfamiliar, where {beyond / (fitted + 1):.1%} is usual"
    finding = f"The inputs {'have drifted' if drifted else 'show no drift'}: {share}"
    if shift is not None and is_shifted:
        finding += f", and they can be told from the run's with an AUROC of {shift.auc:.2f}"
    elif shift is None and not drifted:
        drifted, finding = None, f"{counted(rows, 'row')} cannot show a drift of inputs"
    return {
        "drifted": drifted,
        "finding": f"{finding}.",
        "unfamiliar": odd / rows,
        "auc": shift and shift.auc,
        "p_value": min(2 * min(p_odd, shift.p_value if shift else 1), 1.0),
    }
