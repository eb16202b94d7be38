"""A bundle's card: what it is, what was measured, and on what."""

from collections.abc import Mapping
from typing import Any

from redistill.bundling.agreement import Agreement
from redistill.report.numerals import interval, number, percent

_SCORES = {"accuracy": "accuracy", "f1": "F1", "rmse": "RMSE"}


def card(described: Mapping[str, Any], agreement: Agreement, summary: Mapping[str, Any]) -> str:
    """It is plain text, and quotes no row."""
    run, classes = described["run"], described["output"].get("classes")
    inputs = ", ".join(f"{one['column']!r} ({one['kind']})" for one in described["inputs"])
    gives = f"the chance of each of {len(classes):,} classes" if classes else "a number"
    if is_tagger := described["task"] == "tags":
        gives = f"each token's chance of each of {len(classes):,} tags"
    lines = [
        f"The model of the run {run['name']!r} ({run['id']}), which redistill {run['version']} "
        f"fitted on {run['created'][:10]}. bundle.json says how to feed model.onnx.",
        f"It takes {inputs}, and gives {gives}.",
        *(
            f"It derives from {name}, whose licence applies to it too."
            for name in described["encoders"]
        ),
        f"A student stands in for {described['student']}. It saw none of the rows compared next."
        if described["student"]
        else "It is the run's own model, with nothing replaced.",
        str(agreement),
        *_measured(described, summary.get("checks") or {}, is_tagger),
    ]
    return "\n\n".join(lines) + "\n"


def _measured(
    described: Mapping[str, Any], checks: Mapping[str, Any], is_tagger: bool
) -> list[str]:
    lines, test = [], described["test"] or {}
    for key in test.keys() & _SCORES.keys():
        spell = number if key == "rmse" else percent
        lines.append(
            f"On the run's test set of {test['rows']:,} rows, the bundle's {_SCORES[key]} is "
            f"{spell(test[key])}, and the run's {spell(test[f'run_{key}'])}."
        )
    if accuracy := checks.get("accuracy"):
        lines.append(
            f"By {checks['sampled']:,} checked rows that were drawn at random, the run "
            f"{'has an entity F1 of' if is_tagger else 'is right on'} "
            f"{percent(accuracy['value'], 0)} (95% interval {interval(accuracy)})."
        )
    lines += [
        f"For an accuracy of {one['accuracy']:.0%}, accept a confidence of {one['confidence']:.4g} "
        f"or more: about {one['coverage']:.0%} of rows like those fitted."
        for one in described["thresholds"]
    ]
    return lines or ["Its accuracy is unknown: the run has no test set, and no random checks."]
