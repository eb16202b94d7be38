"""What is believed about each given label, from the posterior of its row's true class."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels, copied, host, is_tensor, like
from redistill.evidence.kinds import JUDGED, LabelKind
from redistill.evidence.labels import BLANK

OK = "ok"
SUSPECT = "suspect"
CONFLICT = "conflict"
NOT_JUDGED = "not judged"
CHECKED = "checked"
TOP = 3
THRESHOLD = 0.45
NOISY_THRESHOLD = 0.3
PLAIN_RATE = 0.06
VISIBLE_RATE = 0.01
_JUDGED = LabelKind(JUDGED)


@dataclass(frozen=True, eq=False)
class Audit:
    """One entry for each training row, in the order of `X`.

    Attributes:
        given: The label or target that the row came with.
        suggested: For a flagged row the likeliest other label, and otherwise its own. For a
            numeric target, the expected value.
        p_wrong: The chance that `given` is wrong.
        flagged: Whether the row is worth checking.
        status: `ok`, `suspect`, `conflict` (an identical input has another label),
            `not judged` (there is too little evidence to say) or `checked`.
        index: The index of the DataFrame that was fitted, if it was one.
    """

    given: Labels
    suggested: Labels
    p_wrong: Floats
    flagged: Bools
    status: Labels
    index: pd.Index | None = None

    def to_frame(self) -> pd.DataFrame:
        """Return the rows with the likeliest error first."""
        names = ("given", "suggested", "p_wrong", "flagged", "status")
        frame = pd.DataFrame({name: getattr(self, name) for name in names}, index=self.index)
        return frame.iloc[np.argsort(-self.p_wrong, kind="stable")]

    def _repr_html_(self) -> str:
        counts = f"{np.count_nonzero(self.flagged):,} of {len(self.flagged):,} rows are flagged"
        table = self.to_frame().head(10).to_html(float_format="{:.4g}".format)
        return f"<div><p><b>{counts}.</b> The likeliest errors, from to_frame():</p>{table}</div>"


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassAudit(Audit):
    """An audit of rows that have one true class each.

    Attributes:
        classes: The class of each column of `soft_targets`.
    """

    classes: Labels
    _top_classes: Ints  # (n_samples, up to 3)
    _top_probabilities: Floats

    @cached_property
    def soft_targets(self) -> Floats:
        """(rows, classes): the chance of each true class, to train on in place of the labels."""
        given = pd.Index(self.classes).get_indexer(pd.Index(self.given))
        top = self._top_classes, self._top_probabilities
        return soft_targets(len(self.classes), given, self.p_wrong, *top)


def with_soft_targets(audit: Audit, classes: Labels, details: Any) -> Audit:
    """Add the likeliest classes of a search's `details`, if it has any."""
    if (top := getattr(details, "top_classes", None)) is None:
        return audit
    plain = (getattr(audit, one.name) for one in fields(Audit))
    proba = details.top_probabilities
    return ClassAudit(*plain, classes=classes, _top_classes=top, _top_probabilities=proba)


def soft_targets(n_classes: int, given: Ints, p_wrong: Floats, top: Ints, proba: Floats) -> Floats:
    """Return the posterior, of shape (n_samples, n_classes), from what an audit keeps of it.

    That is the chances `proba` of each row's `top` classes, and of its given one. The other
    classes share what is left evenly.

    >>> soft_targets(5, np.array([0]), np.array([0.9]), np.array([[1, 2]]), np.array([[0.5, 0.2]]))
    array([[0.1, 0.5, 0.2, 0.1, 0.1]])
    """
    targets, rows = np.full((len(given), n_classes), np.nan), np.flatnonzero(given != BLANK)
    targets[rows, given[rows]] = 1 - p_wrong[rows]
    np.put_along_axis(targets, top, proba, axis=1)
    is_open = np.isnan(targets)
    left = np.maximum(1 - np.nansum(targets, axis=1), 0) / np.maximum(is_open.sum(axis=1), 1)
    np.copyto(targets, left[:, None], where=is_open)
    targets /= targets.sum(axis=1, keepdims=True)
    return targets


def statuses(judged: Bools, flagged: Bools, conflicts: Bools, checked: Bools | bool) -> Labels:
    """Name each row's status. The names are shared objects, which take little room."""
    cases = [np.broadcast_to(checked, len(judged)), conflicts, ~judged, flagged]
    names = np.array([CHECKED, CONFLICT, NOT_JUDGED, SUSPECT, OK], object)
    return names[np.select(cases, np.arange(4, dtype=np.int8), np.int8(4))]


@dataclass(frozen=True, eq=False)
class CodedAudit:
    """An audit in class numbers, with each row's likeliest classes."""

    given: Ints
    suggested: Ints  # The likeliest other class if the row is flagged, or else its own.
    p_wrong: Floats
    flagged: Bools
    judged: Bools
    top_classes: Ints  # (n, up to 3), likeliest first
    top_probabilities: Floats

    @classmethod
    def of(
        cls,
        given: Ints,
        p_wrong: Floats,
        judged: Bools,
        top: Ints,
        proba: Floats,
        kind: LabelKind = _JUDGED,
    ) -> "CodedAudit":
        """Flag the `judged` rows that are worth a look. A blank is given its likeliest class."""
        p_wrong, labelled = p_wrong * judged, given != BLANK
        flagged = p_wrong > flag_threshold(float(p_wrong[labelled].mean()), kind)
        other = np.where(top[:, 0] == given, top[:, 1], top[:, 0])
        suggested = np.where(flagged | ~labelled, other, given)
        return cls(given, suggested, p_wrong, flagged, judged, top, proba)

    @classmethod
    def joined(cls, parts: list["CodedAudit"]) -> "CodedAudit":
        return cls(*(np.concatenate([vars(one)[name] for one in parts]) for name in vars(parts[0])))

    @property
    def noise_rate(self) -> float:
        """The estimated share of wrong labels, among the rows that have one."""
        return float(self.p_wrong[self.given != BLANK].mean())

    def proba(self, classes: int, rows: Ints | slice = slice(None)) -> Floats:
        """Return the class-major posterior of some rows."""
        top = self.top_classes[rows], self.top_probabilities[rows]
        return soft_targets(classes, self.given[rows], self.p_wrong[rows], *top).T

    def confusions(self, classes: int) -> Floats:
        """Sum the posterior of each true class (row) over the rows with each label (column)."""
        rows = self.given != BLANK
        given, p_wrong, top = self.given[rows], self.p_wrong[rows], self.top_classes[rows]
        is_other = top != given[:, None]
        listed = self.top_probabilities[rows] * is_other
        unlisted = classes - 1 - is_other.sum(axis=1)
        each = np.maximum(p_wrong - listed.sum(axis=1), 0) * (unlisted > 0) / unlisted.clip(1)
        cells = (top * classes + given[:, None]).ravel()
        counts = np.bincount(cells, (listed - each[:, None] * is_other).ravel(), classes**2)
        counts = counts.reshape(classes, classes) + np.bincount(given, each, classes)
        np.fill_diagonal(counts, np.bincount(given, 1 - p_wrong, classes))
        return counts.clip(0)

    def reweighed(self, factors: Floats) -> "CodedAudit":
        """Multiply the chance of each row's label by a factor. The flags are left as they were."""
        own, top = np.maximum(1 - self.p_wrong, 1e-12) * factors, self.top_classes
        totals = self.p_wrong + own
        proba = np.where(top == self.given[:, None], own[:, None], self.top_probabilities)
        order = np.argsort(-proba, axis=1, kind="stable")
        top = np.take_along_axis(top, order, 1)
        proba = np.take_along_axis(proba / totals[:, None], order, 1)
        return replace(
            self, p_wrong=self.p_wrong / totals, top_classes=top, top_probabilities=proba
        )

    def tempered(self, credence: float) -> "CodedAudit":
        """Believe only this share of each label's chance of being wrong."""
        right = np.where(
            self.given == BLANK, credence * (1 - self.p_wrong), 1 - credence * self.p_wrong
        )
        return self.reweighed(right / credence / np.maximum(1 - self.p_wrong, 1e-12))

    def suggesting(self, rows: Ints, proba: Floats) -> "CodedAudit":
        """Give unlabelled `rows` the classes that a model's class-major `proba` favour."""
        top, sure = _likeliest(proba)
        nothing = np.zeros(len(rows), bool)
        return self.replaced(
            rows,
            CodedAudit(self.given[rows], top[:, 0], 0.0 * nothing, nothing, nothing, top, sure),
        )

    def spread(self, origin: Ints, given: Ints) -> "CodedAudit":
        """Repeat each row's audit wherever `origin` points to it. At −1 there is none."""
        known = origin >= 0
        blank = withheld(given, self.top_classes.shape[1])
        return CodedAudit(
            given,
            np.where(known, self.suggested[origin], given),
            np.where(known, self.p_wrong[origin], 0),
            known & self.flagged[origin],
            known & self.judged[origin],
            np.where(known[:, None], self.top_classes[origin], blank.top_classes),
            np.where(known[:, None], self.top_probabilities[origin], blank.top_probabilities),
        )

    def settled(self, checked: Ints) -> "CodedAudit":
        """Defer to each checked label. At −1 there is none."""
        rows = np.flatnonzero(checked != BLANK)
        sure, given = withheld(checked[rows], self.top_classes.shape[1]), self.given[rows]
        changed = (sure.given != given) & (given != BLANK)
        return self.replaced(rows, replace(sure, p_wrong=1.0 * changed, judged=self.judged[rows]))

    def replaced(self, rows: Ints, other: "CodedAudit") -> "CodedAudit":
        """Take `other` as the audit of `rows`."""
        if not len(rows):
            return self
        fields = {name: values.copy() for name, values in vars(self).items() if name != "given"}
        for name, values in fields.items():
            values[rows] = getattr(other, name)
        return replace(self, **fields)

    def named(self, classes: Labels, conflicts: Bools, checked: Bools | bool = False) -> Audit:
        status = statuses(self.judged, self.flagged, conflicts, checked)
        given = classes[self.given]
        if (self.given == BLANK).any():
            given = given.astype(object)
            given[self.given == BLANK] = None
        return Audit(given, classes[self.suggested], self.p_wrong, self.flagged, status)


def withheld(given: Ints, classes: int) -> CodedAudit:
    """Judge no row: each keeps its label."""
    nothing, ranks = np.zeros(len(given), bool), np.arange(min(TOP, classes))
    top = np.where(ranks == given[:, None], 0, ranks)
    top[:, 0] = given
    return CodedAudit(
        given, given, np.zeros(len(given)), nothing, nothing, top, 1.0 * (top == given[:, None])
    )


def audit_rows(proba: Floats, given: Ints, judged: Bools, kind: LabelKind = _JUDGED) -> CodedAudit:
    """Judge the rows in `judged` by the class-major posterior of their true class."""
    rows = np.arange(len(given))
    proba, labelled = copied(proba), ~judged & (given != BLANK)
    proba[:, rows[~judged]] = 0
    proba[given[labelled], rows[labelled]] = 1
    own = host(proba[given, rows])
    proba[given, rows] = 0
    # Each form keeps the order of the values at its own end.
    rest = host(proba.sum(axis=0)) if is_tensor(proba) else proba.sum(axis=0, dtype=float)
    p_wrong = np.where(own < 0.5, 1 - own.astype(float), rest)
    proba[given, rows] = like(own, proba)
    return CodedAudit.of(given, p_wrong, judged, *_likeliest(proba), kind)


def _likeliest(proba: Floats) -> tuple[Ints, Floats]:
    """Return each row's likeliest classes and their chances. This overwrites `proba`."""
    rows, classes, found = np.arange(proba.shape[1]), [], []
    for _ in range(min(TOP, len(proba))):
        best = host(proba.argmax(axis=0))
        classes.append(best)
        found.append(host(proba[best, rows]).astype(float))
        proba[best, rows] = -1
    return np.column_stack(classes), np.column_stack(found)


def flag_threshold(noise_rate: float, kind: LabelKind) -> float:
    """Return the `p_wrong` above which a row is flagged. It is continuous in the rate.

    F1 is greatest at a threshold of half its own value, so the threshold falls as noise becomes
    plain. In a table it falls no further: a row that surprises may be an outcome that the columns
    do not settle. Whoever labels a text or a picture errs in ways that follow from it, which are
    mostly invisible. So where such rows show a little noise there is usually much more, and the
    threshold slides towards twice the average. While the kind of label is open, a row is flagged
    only if it would be under both readings.
    """

    def beyond(rate: float) -> float:
        return noise_rate**2 / (noise_rate**2 + rate**2)

    if not kind.is_judged:
        return (1 + THRESHOLD) / 2 if kind.is_open else THRESHOLD
    if kind.is_rich:
        return float(THRESHOLD * min(2 * noise_rate / THRESHOLD, 1) ** beyond(VISIBLE_RATE))
    return THRESHOLD - (THRESHOLD - NOISY_THRESHOLD) * beyond(PLAIN_RATE)


def conflicting(identical: Ints, given: Ints) -> Bools:
    """Mark the rows whose input also appears under another label."""
    labelled = given != BLANK
    largest = np.full(identical.max() + 1, BLANK, given.dtype)
    np.maximum.at(largest, identical, given)
    disputed = np.zeros(len(largest), bool)
    disputed[identical[labelled & (given < largest[identical])]] = True
    return labelled & disputed[identical]
