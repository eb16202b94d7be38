"""What is known besides the labels, from a run's options to its estimator."""

import re
from typing import Any

from redistill.data import Dataset, Schema
from redistill.errors import InputError
from redistill.estimators.known import EQUAL, SharesWarning, require_shares
from redistill.figures.result import FitResult
from redistill.tables.table import cell_text
from redistill.tasks import cells_for

FLAG = "--class-shares"
# A class's name may hold commas and equals signs, so an entry ends only after a number.
_ENTRY = re.compile(r"\s*(.+?)\s*=\s*(-?[\d.]+(?:e-?\d+)?)\s*(%?)\s*(?:[,;]|$)")


def parse_shares(stated: Any) -> str | dict[str, float] | None:
    """Return `EQUAL`, or each class's share by its name.

    >>> parse_shares("spam=10%, ham, eggs=0.9")
    {'spam': 0.1, 'ham, eggs': 0.9}
    """
    if stated is None:
        return None
    if isinstance(stated, str) and stated.strip().casefold() == EQUAL:
        return EQUAL
    try:
        if not isinstance(stated, str):
            pairs = [(cell_text(name), float(share)) for name, share in dict(stated).items()]
        elif _ENTRY.sub("", stated).strip() or not stated.strip():
            raise ValueError(stated)
        else:
            found = _ENTRY.findall(stated)
            pairs = [(name, float(share) / (100 if unit else 1)) for name, share, unit in found]
    except (ValueError, TypeError):
        raise InputError(
            f"{FLAG} is {stated!r}. Use equal, or a share for each class, as in spam=0.1,ham=0.9."
        ) from None
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{FLAG} names a class twice. Give each one share.")
    return dict(pairs)


def shares_for(schema: Schema, stated: Any, confidence: str | None, needed: list[str]) -> Any:
    """Spell the shares as the run's classes are spelt, or refuse what its task cannot use.

    `needed` lists the classes that must have one.
    """
    cells = cells_for(schema)
    if (stated is not None or confidence) and cells.form != "class":
        raise InputError(
            f"{FLAG} and --label-confidence are for rows that have one class each, not for several "
            "labels or a numeric target. Leave them out."
        )
    if stated in (None, EQUAL):
        return stated
    shares = dict(zip(cells.spelt(list(stated)), stated.values(), strict=True))
    require_shares(shares, schema.classes, needed, FLAG)
    return shares


def what_is_known(
    dataset: Dataset, stated: Any, label_kind: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters of the estimator, and the arguments of its `fit`."""
    shares = shares_for(dataset.schema, stated, None, [])
    by_position = {"label_confidence": dataset.confidence, "time": dataset.times}
    return (
        {"label_kind": label_kind} | ({} if shares is None else {"class_shares": shares}),
        {"groups": dataset.groups}
        | {name: one[dataset.positions] for name, one in by_position.items() if one is not None},
    )


def doubts_about_shares(result: FitResult) -> list[str]:
    disputed = getattr(result.details, "disputed_share", None)
    return [] if disputed is None else [str(SharesWarning.about(result.model.classes, disputed))]
