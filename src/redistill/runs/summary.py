"""Every figure that the report shows, computed apart from the page."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from redistill.noise.audit import CHECKED
from redistill.runs.checks.outlook import outlook
from redistill.runs.class_figures import by_class, by_label, flips
from redistill.runs.documents import to_plain
from redistill.runs.encoded_model import EncodedModel
from redistill.runs.examples import likeliest_errors
from redistill.runs.findings import Curve, Findings
from redistill.runs.manifest import FORMAT
from redistill.search.verdict import Verdict

MOST_POINTS = 1500
MOST_ANNOTATORS = 200


def summarise(findings: Findings) -> dict[str, Any]:
    """Return the content of `summary.json`."""
    dataset, audit, classes = findings.dataset, findings.audit, findings.classes
    named, is_labelled = classes or findings.labels, dataset.is_labelled
    summary = {
        "format": FORMAT,
        "title": findings.title or _title(dataset.source.path),
        "task": dataset.schema.task,
        "rows": len(dataset),
        "classes": named and len(named.names),
        "separator": dataset.schema.separator,
        "flagged": np.count_nonzero(audit.flagged),
        "unlabelled": np.count_nonzero(~is_labelled & (audit.status != CHECKED)),
        "skipped": len(dataset.skipped),
        "cut_short": findings.cut_short,
        "statuses": dict(sorted(Counter(audit.status).items())),
        "noise_rate": findings.noise_rate,
        "checks": findings.checks,
        "outlook": outlook(is_labelled) if _awaits_checks(findings) else None,
        "verdict": _verdict(findings.verdict),
        "held_out_verdict": _verdict(findings.held_out_verdict),
        "test": findings.test,
        "truth": _truth(findings),
        "method": findings.method,
        "settings": findings.settings,
        "label": dataset.schema.label,
        "inputs": dataset.schema.kinds,
        "encoders": findings.encoders,
        "notes": dataset.notes,
        "warnings": dataset.warnings,
        "errors": likeliest_errors(findings),
        "by_class": classes and by_class(audit, classes),
        "flips": classes and flips(audit, classes),
        "by_label": findings.labels and by_label(findings.labels),
        "annotators": _annotators(findings),
        "targets": None if named else _targets(findings),
        "curves": [asdict(curve) for curve in findings.curves if _has_points(curve)],
    }
    return dict(to_plain(summary))


def _awaits_checks(findings: Findings) -> bool:
    is_estimator = isinstance(findings.model, EncodedModel)
    has_classes = findings.dataset.schema.task == "classification"
    return is_estimator and has_classes and findings.checks is None


def _annotators(findings: Findings) -> dict[str, Any] | None:
    if (table := findings.annotators) is None:
        return None
    return {
        "count": len(table),
        "votes": table.votes.sum(),
        "accuracy": (table.accuracy * table.votes).sum() / table.votes.sum(),
        "each": table[:MOST_ANNOTATORS].to_dict("records"),
    }


def _title(path: str | None) -> str:
    """Name the source with its folder, since so many are called train.csv."""
    return "A table in memory" if path is None else Path(*Path(path).parts[-2:]).as_posix()


def _verdict(verdict: Verdict | None) -> dict[str, Any] | None:
    if verdict is None:
        return None
    return {**asdict(verdict), "finding": verdict.finding, "caveat": verdict.caveat}


def _truth(findings: Findings) -> dict[str, Any] | None:
    if findings.truth is None:
        return None
    wrong = findings.audit.given != findings.truth
    return {"wrong": wrong.sum(), "flagged_wrong": (wrong & findings.audit.flagged).sum()}


def _targets(findings: Findings) -> dict[str, Any]:
    """Given against expected targets, for evenly spaced rows, to keep the page small."""
    audit, rows = findings.audit, np.flatnonzero(findings.dataset.is_labelled)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS)).astype(int)]
    return {
        "given": audit.given[rows],
        "expected": audit.suggested[rows],
        "flagged": audit.flagged[rows],
    }


def _has_points(curve: Curve) -> bool:
    return any(np.isfinite(np.asarray(line, dtype=float)).any() for line in curve.lines.values())
