"""What people know besides the labels: the classes' true shares, and the labeller's confidence."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Labels
from redistill.errors import InputError
from redistill.estimators.labels import single_labels, voted_labels
from redistill.estimators.validation import require_length
from redistill.evidence.kinds import RECORDED, LabelKind
from redistill.evidence.labels import BLANK
from redistill.search.labels import EncodedLabels
from redistill.tables.names import quoted

EQUAL = "equal"
SUM_TOLERANCE = 0.16  # Each share may be off by a seventh, and all of them the same way.


class SharesWarning(UserWarning):
    """The checked rows disagree with the stated class shares."""

    @classmethod
    def about(cls, classes: Labels, disputed: int) -> "SharesWarning":
        return cls(
            f"The checked rows disagree with the stated share of {classes.tolist()[disputed]!r}, "
            "so the class shares were not used. Correct them, or leave them out."
        )


def known_labels(
    y: Any,
    checked: Any,
    rows: int,
    *,
    annotators: bool,
    shares: Any,
    confidence: Any,
    kind: str | None,
) -> EncodedLabels:
    """Check and encode all that a caller says of rows that have one class each."""
    labels = (voted_labels if annotators else single_labels)(y, checked, rows)
    shares, confidence = checked_shares(shares, labels), checked_confidence(confidence, rows)
    if kind == RECORDED and (annotators or shares is not None or confidence is not None):
        raise InputError(
            "The kind of label is 'recorded', but votes, class shares and a labeller's confidence "
            "belong to judged labels. Leave them out, or leave out the kind."
        )
    return replace(labels, class_shares=shares, confidence=confidence, kind=LabelKind.stated(kind))


def checked_shares(stated: Any, labels: EncodedLabels) -> Floats | None:
    """Return a share for each class, with a sum of one."""
    classes, trusted = labels.classes.tolist(), labels.trusted[labels.trusted != BLANK]
    if stated is None:
        return None
    if isinstance(stated, str) and stated == EQUAL:
        return np.full(len(classes), 1 / len(classes))
    is_given = np.isin(np.arange(len(classes)), labels.observed.given)
    require_shares(stated, classes, labels.classes[is_given].tolist(), "class_shares")
    # A class that only checked rows name has the share that they give it.
    found = np.bincount(trusted, minlength=len(classes)) / max(len(trusted), 1)
    shares = [stated.get(one, own) for one, own in zip(classes, found, strict=True)]
    return np.array(shares, float) / sum(shares)


def require_shares(stated: Any, classes: list[Any], needed: list[Any], name: str) -> None:
    if not isinstance(stated, Mapping | pd.Series):
        raise InputError(f"{name} is {stated!r}. Use 'equal', or a share for each class.")
    stated = dict(stated)
    if unknown := [one for one in stated if one not in classes]:
        raise InputError(
            f"{name} names {_listed(unknown)}, which no row has. Use {_listed(classes)}."
        )
    for one, share in stated.items():
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise InputError(f"{name} gives {one!r} a share of {share}. Use a number from 0 to 1.")
    if lacking := [one for one in needed if one not in stated]:
        raise InputError(f"{name} has no share for {_listed(lacking)}. Give one for every class.")
    if abs((total := sum(stated.values())) - 1) > SUM_TOLERANCE:
        raise InputError(f"The shares in {name} sum to {total:.3g}. Make them sum to about 1.")


def _listed(classes: list[Any]) -> str:
    return quoted(classes) if isinstance(classes[0], str) else ", ".join(map(str, classes[:8]))


def checked_errors(errors: Any, rows: int) -> Floats | None:
    if errors is None:
        return None
    require_length("check_errors", np.asarray(errors), rows)
    chances = pd.to_numeric(pd.Series(np.asarray(errors)).fillna(0), errors="coerce").to_numpy(
        float
    )
    if not ((chances >= 0) & (chances <= 1)).all():
        raise InputError("check_errors must hold a chance from 0 to 1 for each row, or NaN.")
    return chances


def checked_confidence(confidence: Any, rows: int) -> Floats | None:
    if confidence is None:
        return None
    stated = np.asarray(confidence)
    require_length("label_confidence", stated, rows)
    values = pd.to_numeric(pd.Series(stated), errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~((values >= 0) & (values <= 1) | pd.isna(stated)))):
        raise InputError(
            f"label_confidence is {stated[bad[:1]].tolist()[0]!r} in row {bad[0]} (counting from "
            "0). Use numbers from 0 to 1, and NaN where there is none."
        )
    return values
