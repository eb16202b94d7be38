"""The audit and the figures of rows that have any number of labels, read from their posterior."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.figures.audit import THRESHOLD, Audit, statuses
from redistill.figures.noise_range import UNKNOWN, range_of_label_sets
from redistill.figures.rankings import average_precisions, compare_rankings
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import FEWEST_ROWS, Verdict
from redistill.intervals import Sample


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiLabelAudit(Audit):
    """`given` and `suggested` are (rows, labels) matrices of 0 and 1.

    `p_wrong` is the chance that any of a row's labels is missing or spurious. A row that came
    with no answer is NaN in `given`.

    Attributes:
        p_wrong_by_label: The same chance for each label of each row.
        classes: The label of each column.
    """

    p_wrong_by_label: Floats
    classes: Labels

    @property
    def soft_targets(self) -> Floats:
        """(rows, labels): the chance that each applies. A row with no answer gets `suggested`."""
        proba = np.abs(self.given - self.p_wrong_by_label)
        return np.where(np.isnan(proba), self.suggested, proba)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows with the likeliest error first, and the labels to `add` and `remove`."""
        given, suggested = self.given == 1, self.suggested == 1
        marks = {
            "given": given,
            "suggested": suggested,
            "add": suggested & ~given,
            "remove": given & ~suggested,
        }
        columns = {name: [self.classes[row].tolist() for row in one] for name, one in marks.items()}
        rest = {name: getattr(self, name) for name in ("p_wrong", "flagged", "status")}
        frame = pd.DataFrame(columns | rest, index=self.index)
        return frame.iloc[np.argsort(-self.p_wrong, kind="stable")]


@dataclass(frozen=True, eq=False)
class MultiLabelSearch:
    """Arrays have one entry for each label, unless they say otherwise.

    Attributes:
        method: The model that was kept, in words.
        settings: What the search chose.
        noise_rate: The estimated share of rows with a missed or spurious label.
        missed: The chance that a true label is left off.
        spurious: The chance that a false one is given.
        average_precision: Ours, held out, against the given labels; NaN if it was never given.
        plain_average_precision: The plain model's.
        top_probabilities: (rows, 2): the chances of the two answers for a row's least sure label.
        checks: What the checked rows show. A row counts as right if all its labels are.
        noise_range: What `noise_rate` may be: by random checks, its 95% interval.
        kind: The kind of label, and what settled it.
    """

    method: str
    settings: dict[str, float | int | str]
    noise_rate: float
    missed: Floats
    spurious: Floats
    average_precision: Floats
    plain_average_precision: Floats
    top_probabilities: Floats
    checks: Checks | None = None
    noise_range: tuple[float, float] | None = None
    kind: LabelKind | None = None


@dataclass(frozen=True, eq=False)
class Ranked:
    """Held-out (n_labels, n_samples) logits of some rows, with their labels and weights."""

    marks: Floats
    weights: Floats
    ours: Floats
    plain: Floats | None = None


def summarise_sets(
    sets: LabelSets,
    proba: Floats,
    audit: Audit,
    ranked: Ranked | None,
    checks: Checks | None,
    kind: LabelKind,
) -> MultiLabelSearch:
    rows, doubt = sets.is_labelled, np.minimum(proba, 1 - proba).max(axis=0)
    missed, spurious = (
        (side * (sets.marks == mark)).sum(axis=1) / (side @ rows + 1e-9)
        for side, mark in ((proba, 0), (1 - proba, 1))
    )
    bounds, precisions = UNKNOWN, [np.full(sets.classes, np.nan)] * 2
    if ranked is not None:
        shown = float((audit.p_wrong * audit.flagged)[rows].mean())
        bounds = range_of_label_sets(shown, ranked.ours, ranked.marks, ranked.weights)
        for place, logits in enumerate((ranked.ours, ranked.plain)):
            if logits is not None:
                found = average_precisions(ranked.marks.T, logits.T, ranked.weights[None])
                precisions[place] = found[0]
    return MultiLabelSearch(
        method="",
        settings={},
        missed=missed,
        spurious=spurious,
        average_precision=precisions[0],
        plain_average_precision=precisions[1],
        top_probabilities=np.column_stack([1 - doubt, doubt]),
        checks=checks,
        **noise_figures(float(audit.p_wrong[rows].mean()), bounds, checks, kind),
    )


def audit_sets(
    sets: LabelSets,
    proba: Floats,
    judged: Bools,
    conflicts: Bools,
    classes: Labels,
    kind: LabelKind,
) -> MultiLabelAudit:
    """`proba` is (n_labels, n_samples): the chance that each label truly applies."""
    by_label, suggested = np.nan_to_num(np.abs(proba - sets.marks)), proba > 0.5
    doubted = (by_label > ((1 + THRESHOLD) / 2 if kind.is_open else THRESHOLD)) & ~sets.is_checked
    is_open, flagged = sets.is_labelled & ~sets.is_checked, doubted.sum(axis=0) > 0
    suggested = np.where(is_open, (sets.marks == 1) ^ doubted, suggested)
    return MultiLabelAudit(
        sets.marks.T.astype(np.int8) if sets.is_labelled.all() else sets.marks.T,
        suggested.T.astype(np.int8),
        1 - np.prod(1 - by_label, axis=0),
        flagged,
        statuses(judged, flagged, conflicts, sets.is_checked),
        p_wrong_by_label=by_label.T,
        classes=classes,
    )


def measure_sets(
    logits: Floats | None,
    plain_logits: Floats | None,
    sets: LabelSets,
    origin: Ints,
    sample: Sample,
) -> tuple[Checks | None, Verdict | None]:
    if not sets.is_checked.any():
        return None, None
    changed = sets.is_checked & sets.is_labelled & (sets.checks != sets.marks).any(axis=0)
    doubt = np.zeros(len(origin))
    if logits is not None:  # The chance that a held-out opinion gives to any other set of labels.
        misses = np.abs(scipy.special.expit(logits[:, origin]) - np.nan_to_num(sets.marks))
        doubt = 1 - np.prod(1 - misses, axis=0)
    sample = sample.within(origin >= 0)
    sample = replace(sample, is_finite=bool((origin >= 0)[sets.is_labelled].all()))
    labelled = sample.within(sets.is_labelled)
    rate = labelled.share(changed, doubt) if len(labelled) >= FEWEST_ROWS else None
    checks = Checks(
        int(sets.is_checked.sum()),
        len(sample),
        int(changed.sum()),
        rate,
        unmeasured=sample.unmeasured,
    )
    if len(sample) < FEWEST_ROWS or logits is None or plain_logits is None:
        return checks, None
    ours, plain = logits[:, origin], plain_logits[:, origin]
    accuracy, plain_accuracy = (
        replace(sample, is_finite=False).share(
            ((one > 0) == sets.checks).all(axis=0), scipy.special.expit(np.abs(one)).prod(axis=0)
        )
        for one in (ours, plain)
    )
    drawn = (one[:, sample.rows].T for one in (sets.checks, ours, plain))
    return (
        replace(checks, accuracy=accuracy, plain_accuracy=plain_accuracy),
        compare_rankings(*drawn, basis="checked rows", weights=sample.weights),
    )
