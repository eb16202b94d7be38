"""The few figures that the page and the terminal both lead with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from redistill.report.checking import interval
from redistill.report.numerals import count, number, percent


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    detail: str


def headline_figures(summary: Mapping[str, Any]) -> list[Figure]:
    return [*_test_scores(summary), *_label_figures(summary), *_check_figures(summary)]


def _test_scores(summary: Mapping[str, Any]) -> Iterator[Figure]:
    test = summary["test"] or {}
    balanced = (summary["verdict"] or {}).get("metric") == "balanced accuracy"
    scores = [("accuracy", "Test accuracy", percent), ("rmse", "Test RMSE", number)]
    if balanced:
        scores.insert(0, ("balanced_accuracy", "Test balanced accuracy", percent))
    for key, name, spell in scores:
        if key in test:
            plain = test.get(f"plain_{key}")
            detail = f"on {count(test['rows'])} rows"
            if plain is not None:
                detail = f"plain model: {spell(plain)}"
            yield Figure(name, spell(test[key]), detail)


def _label_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    rows, flagged, truth = summary["rows"], summary["flagged"], summary["truth"]
    yield Figure("Rows to check", count(flagged), f"{percent(flagged / rows)} of {count(rows)}")
    if truth and flagged:
        found = truth["flagged_wrong"]
        detail = f"{count(found)} of {count(truth['wrong'])} errors found"
        yield Figure("Flagged and truly wrong", percent(found / flagged), detail)
    is_measured = (summary["checks"] or {}).get("noise_rate") is not None
    if (
        summary["noise_rate"] is not None
        and not is_measured
        and (summary["verdict"] or {}).get("signal", True)
    ):
        name = "Gross errors" if summary["task"] == "regression" else "Wrong labels"
        detail = "not yet measured" if summary["checks"] else "consistent errors are not counted"
        if truth:
            detail = f"truly {percent(truth['wrong'] / rows)}"
        yield Figure(f"{name}, estimated", percent(summary["noise_rate"]), detail)


def _check_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    if not (checks := summary["checks"]):
        return
    yield Figure("Rows checked", count(checks["checked"]), f"{count(checks['changed'])} corrected")
    for key, name in (("noise_rate", "Wrong labels, measured"), ("accuracy", "True accuracy")):
        if estimate := checks[key]:
            yield Figure(name, percent(estimate["value"], 0), f"95% interval {interval(estimate)}")
