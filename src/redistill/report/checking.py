"""What the page and the terminal both say of checked rows, or of what some would settle."""

from collections.abc import Mapping
from typing import Any

from redistill.report.numerals import count, percent
from redistill.search.verdict import FEWEST_ROWS


def about_checks(summary: Mapping[str, Any]) -> str | None:
    is_multi_label = summary["separator"] is not None
    if checks := summary["checks"]:
        return _bought(checks, is_multi_label)
    if outlook := summary["outlook"]:
        return _promised(outlook, is_multi_label)
    return None


def interval(estimate: Mapping[str, float]) -> str:
    return f"{percent(estimate['low'], 0)} to {percent(estimate['high'], 0)}"


def _bought(checks: Mapping[str, Any], is_multi_label: bool) -> str:
    if checks["accuracy"] is None:
        return (
            f"Checked rows drawn at random: {count(checks['sampled'])}. With {FEWEST_ROWS} or "
            "more, the share of wrong labels and the true accuracy are measured too."
        )
    ours, plain = (percent(checks[name]["value"], 0) for name in ("accuracy", "plain_accuracy"))
    sample = f"On the {count(checks['sampled'])} checked rows that were drawn at random"
    if is_multi_label:
        return (
            f"{sample}, the model has every label right on {ours}, and the plain model on {plain}."
        )
    return (
        f"{sample}, the model is right on {ours}. Without the checks it is right on "
        f"{percent(checks['unchecked_accuracy']['value'], 0)}, and the plain model on {plain}."
    )


def _promised(outlook: Mapping[str, Any], is_multi_label: bool) -> str:
    if not outlook["margin"]:
        return f"Checking all {count(outlook['checks'])} rows would settle every label."
    undo = ", and teach the model to undo them"
    return (
        f"Checking {count(outlook['checks'])} rows would measure the share of wrong labels and the "
        f"true accuracy, each to about {100 * outlook['margin']:.0f} points either way at worst. "
        f"It would also show errors that follow from the input{'' if is_multi_label else undo}."
    )
