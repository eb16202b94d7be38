"""The few figures that the page and the terminal both lead with."""

from collections.abc import Callable, Iterator, Mapping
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
    metric = (summary["verdict"] or {}).get("metric")
    scores: list[tuple[str, str, Callable[[float], str]]] = [
        ("accuracy", "Test accuracy", percent),
        ("mean_average_precision", "Test mean avg. precision", percent),
        ("f1", "Test F1", percent),
        ("rmse", "Test RMSE", number),
    ]
    asked: dict[str | None, tuple[str, str, Callable[[float], str]]] = {
        "balanced accuracy": ("balanced_accuracy", "Test balanced accuracy", percent),
        "ROC AUC": ("roc_auc", "Test ROC AUC", "{:.3f}".format),
        "log-loss": ("log_loss", "Test log-loss", "{:.3f}".format),
    }
    scores[:0] = [asked[metric]] if metric in asked else []
    for key, name, spell in scores:
        if key in test:
            plain = test.get(f"plain_{key}")
            detail = f"on {count(test['rows'])} rows"
            if plain is not None:
                detail = f"plain model: {spell(plain)}"
            yield Figure(name, spell(test[key]), detail)


def _label_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    flagged, unlabelled, truth = summary["flagged"], summary["unlabelled"], summary["truth"]
    rows = summary["rows"] - unlabelled
    detail = f"{percent(flagged / rows)} of {count(rows)}" + " labelled" * bool(unlabelled)
    yield Figure("Rows to check", count(flagged), detail)
    if unlabelled:
        yield Figure("Rows without a label", count(unlabelled), "suggestions in labels.csv")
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
        detail = "not yet measured" if summary["checks"] else "consistent errors are not counted"
        if truth:
            detail = f"truly {percent(truth['wrong'] / rows)}"
        yield Figure(f"{_errors(summary)}, estimated", percent(summary["noise_rate"]), detail)


def _errors(summary: Mapping[str, Any]) -> str:
    if summary["task"] == "regression":
        return "Gross errors"
    if summary["annotators"]:
        return "Wrong majorities"
    return "Faulty rows" if summary["separator"] else "Wrong labels"


def _check_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    if not (checks := summary["checks"]):
        return
    yield Figure("Rows checked", count(checks["checked"]), f"{count(checks['changed'])} corrected")
    right = "All labels right" if summary["separator"] else "True accuracy"
    for key, name in (("noise_rate", f"{_errors(summary)}, measured"), ("accuracy", right)):
        if estimate := checks[key]:
            yield Figure(name, percent(estimate["value"], 0), f"95% interval {interval(estimate)}")
