"""What the report, the review page and the terminal all say: a few figures, and the checks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from redistill.evidence.kinds import OPEN
from redistill.figures.noise_range import UNKNOWN
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import STALE
from redistill.report.numerals import count, interval, number, percent

WIDE_RANGE = 0.1
MOST_SHARES_SAID = 6
UNRELIABLE = (
    "Under drift the flags are unreliable: the model also disputes right labels where rows are new "
    "to it. problems.csv lists any unfamiliar rows. If the data should not have changed, look at "
    "its source. If it should, check rows with `redistill review`, or fit on rows like these."
)


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    detail: str


def findings(summary: Mapping[str, Any]) -> list[str]:
    """Return the verdict with its caveat or, for the audit of a batch, whether it has drifted."""
    if drift := summary.get("drift"):
        return [part["finding"] for part in drift.values()] + [UNRELIABLE] * has_drifted(summary)
    verdict = summary["verdict"]
    return [verdict["finding"], verdict["caveat"]] if verdict else []


def has_drifted(summary: Mapping[str, Any]) -> bool:
    return any(part["drifted"] for part in (summary.get("drift") or {}).values())


def is_open(summary: Mapping[str, Any]) -> bool:
    return (summary.get("label_kind") or {}).get("name") == OPEN


def _are_tags(summary: Mapping[str, Any]) -> bool:
    return bool(summary["task"] == "tags")


def headline_figures(summary: Mapping[str, Any]) -> list[Figure]:
    return [
        *test_figures(summary),
        *_label_figures(summary),
        *_checked(summary),
        *check_figures(summary),
    ]


def test_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    test = summary["test"] or {}
    metric = (summary["verdict"] or {}).get("metric")
    scores: list[tuple[str, str, Callable[[float], str]]] = [
        ("accuracy", "Test accuracy", percent),
        ("mean_average_precision", "Test mean avg. precision", percent),
        ("f1", "Test entity F1" if _are_tags(summary) else "Test F1", percent),
        *[("precision", "Test precision", percent), ("recall", "Test recall", percent)]
        * _are_tags(summary),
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
    if summary.get("drift") and summary.get("agreement") is not None:
        yield Figure("The model agrees with", percent(summary["agreement"]), "of the given labels")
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
        low, high = summary["noise_range"] or UNKNOWN
        detail = f"{percent(summary['noise_rate'])} estimated from the labels"
        if is_open(summary) or (has_drifted(summary) and not low):
            detail = (
                "no estimate under drift" if has_drifted(summary) else "it depends on their kind"
            )
        if truth:
            detail += f"; truly {percent(truth['wrong'] / rows)}"
        yield Figure(errors_name(summary), interval({"low": low, "high": high}), detail)


def about_range(summary: Mapping[str, Any]) -> str | None:
    """Say why the share of errors is uncertain, if no checks have narrowed it."""
    if unmeasured := (summary["checks"] or {}).get("unmeasured"):
        return (
            f"About {percent(unmeasured, 0)} of the rows are unmeasured: they came or were "
            "relabelled after the checked rows were drawn, or their answers are in dispute. The "
            "intervals allow for anything there, and the next questions of `redistill review` go "
            "to them."
        )
    if is_open(summary) and (summary["verdict"] or {}).get("signal", True):
        return (
            "A label that surprises the model may be a true outcome, so only what holds either way "
            "is claimed. If people, rules or a model gave these labels, pass --label-kind judged: "
            "the rows that rank first would then be flagged as errors, and learnt around."
        )
    if not summary["noise_range"] or (summary["checks"] or {}).get("noise_rate"):
        return None
    low, high = summary["noise_range"]
    if high - low < WIDE_RANGE or not (summary["verdict"] or {}).get("signal", True):
        return None
    return (
        "The range runs from the errors that show to those that cannot be ruled out, and only "
        "checked rows can narrow it. The flags mark the likeliest errors, not all of them."
    )


def errors_name(summary: Mapping[str, Any]) -> str:
    if summary["task"] == "regression":
        return "Gross errors"
    if _are_tags(summary):
        return "Faulty sentences"
    if summary["annotators"]:
        return "Wrong majorities"
    return "Faulty rows" if summary["by_label"] else "Wrong labels"


def _checked(summary: Mapping[str, Any]) -> Iterator[Figure]:
    if checks := summary["checks"]:
        yield Figure(
            "Rows checked", count(checks["checked"]), f"{count(checks['changed'])} corrected"
        )


def check_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    if not (checks := summary["checks"]):
        return
    right = "Model has all labels right" if summary["by_label"] else "Model's true accuracy"
    right = "Model's true entity F1" if _are_tags(summary) else right
    for key, name in (("noise_rate", f"{errors_name(summary)}, measured"), ("accuracy", right)):
        if checks[key] and checks.get("unmeasured", 0) > STALE:
            detail = f"{percent(checks['unmeasured'], 0)} of the rows are unmeasured"
            yield Figure(name.removesuffix(", measured"), interval(checks[key]), detail)
        elif estimate := checks[key]:
            yield Figure(name, percent(estimate["value"], 0), f"95% interval {interval(estimate)}")


def share_figures(summary: Mapping[str, Any]) -> Iterator[Figure]:
    """Yield each class's true share, unless there are too many for a few lines."""
    shares = summary["class_shares"] or []
    for share in shares if len(shares) <= MOST_SHARES_SAID else []:
        detail = f"95% interval {interval(share)}; given {percent(share['given'], 0)}"
        yield Figure(f"True share of {share['name']}", percent(share["value"], 0), detail)


def about_checks(summary: Mapping[str, Any]) -> str | None:
    is_multi_label = summary["by_label"] is not None
    if checks := summary["checks"]:
        score = "has every label right on" if is_multi_label else "is right on"
        return _bought(checks, "has an entity F1 of" if _are_tags(summary) else score)
    if outlook := summary["outlook"]:
        return _promised(
            outlook,
            is_multi_label or bool(summary.get("drift")),
            has_classes=summary["classes"] is not None,
        )
    return None


def _bought(checks: Mapping[str, Any], score: str) -> str:
    """`score` is the words that lead to a model's figure."""
    if checks.get("unmeasured", 0) > STALE:
        return f"The {count(checks['sampled'])} drawn rows speak for only some of the data."
    if checks["accuracy"] is None:
        drawn = f"Checked rows that were drawn, not picked: {count(checks['sampled'])}."
        if rate := checks["noise_rate"]:
            return f"{drawn} They put the share to be corrected at {interval(rate)}."
        return f"{drawn} With {FEWEST_ROWS} or more, the share of wrong labels is measured too."
    sample = f"Judged by the {count(checks['sampled'])} checked rows that were drawn, not picked"
    if ahead := checks.get("measured_ahead"):
        sample = f"Judged forward in time, by the {count(ahead)} later checked rows"
    if checks["plain_accuracy"] is None:  # The audit of a batch has no other model.
        return f"{sample}, the model {score} {percent(checks['accuracy']['value'], 0)}."
    ours, plain = (percent(checks[name]["value"], 0) for name in ("accuracy", "plain_accuracy"))
    rival = f"the plain model {'on' if score.endswith('on') else 'one of'} {plain}"
    if not (unchecked := checks["unchecked_accuracy"]):
        return f"{sample}, the model {score} {ours}, and {rival}."
    return (
        f"{sample}, the model {score} {ours}. Without the checks it {score} "
        f"{percent(unchecked['value'], 0)}, and {rival}."
    )


def _promised(outlook: Mapping[str, Any], cannot_undo: bool, *, has_classes: bool) -> str:
    if not outlook["margin"]:
        return f"Checking all {count(outlook['checks'])} rows would settle every label."
    if not has_classes:
        return (
            f"Checking {count(outlook['checks'])} rows would measure the share of wrong targets to "
            f"about {100 * outlook['margin']:.0f} points either way at worst, and tell true peaks "
            "from errors."
        )
    if outlook.get("labels_only"):
        return (
            f"Checking {count(outlook['checks'])} rows would measure the share of wrong labels to "
            f"about {100 * outlook['margin']:.0f} points either way at worst, and be learnt from."
        )
    undo = ", and teach the model to undo them"
    return (
        f"Checking {count(outlook['checks'])} rows would measure the share of wrong labels and the "
        f"true accuracy, each to about {100 * outlook['margin']:.0f} points either way at worst. "
        f"It would also show errors that follow from the input{'' if cannot_undo else undo}."
    )
