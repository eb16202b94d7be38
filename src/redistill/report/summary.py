"""Every figure that the report shows, computed apart from the page."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from redistill.checks.asking import outlook
from redistill.figures.audit import CHECKED
from redistill.figures.promise import promises
from redistill.figures.verdict import Verdict
from redistill.report.examples import likeliest_errors, problem_counts
from redistill.runs.codebook import described
from redistill.runs.disputes import about_reviewers
from redistill.runs.manifest import to_plain
from redistill.runs.record import FittedRun
from redistill.storage.codec import FORMAT
from redistill.tasks.task import Curve

# Every summary has these keys, which are null unless its task fills them in.
_TASK_FIGURES = (
    "classes",
    "separator",
    "by_class",
    "class_shares",
    "flips",
    "by_label",
    "annotators",
    "targets",
    "entities",
)


def summarise(run: FittedRun) -> dict[str, Any]:
    """Return the content of `summary.json`."""
    dataset, audit, details, view = run.dataset, run.audit, run.result.details, run.view
    figures, checks = view.figures(run), getattr(details, "checks", None)
    kind = details.kind
    is_network = run.model.kind == "network"
    learns_checks = not is_network or getattr(run.model, "teachers", None) is not None
    awaits_checks = learns_checks and checks is None
    curves = [*figures.pop("curves", ()), *run.curves]
    summary = {
        "format": FORMAT,
        "title": run.title or _title(dataset.origin.path),
        "task": view.cells.option,
        "rows": len(dataset),
        "flagged": np.count_nonzero(audit.flagged),
        "unlabelled": np.count_nonzero(~dataset.is_labelled & (audit.status != CHECKED)),
        "skipped": len(dataset.skipped),
        "cut_short": run.cut_short,
        "statuses": dict(sorted(Counter(audit.status).items())),
        "noise_rate": details.noise_rate,
        "noise_range": _range(run),
        "label_kind": {"name": kind.name, "basis": kind.basis, "finding": str(kind)},
        "checks": checks and {k: v for k, v in asdict(checks).items() if k != "class_shares"},
        "promises": promises(checks.thresholds) if checks else [],
        "reviewers": about_reviewers(run.ledger),
        "outlook": outlook(dataset.is_labelled) | ({"labels_only": True} if is_network else {})
        if awaits_checks
        else None,
        "verdict": _verdict(run.verdict),
        "held_out_verdict": _verdict(run.result.verdict) if run.test else None,
        "test": run.test and run.test.scores,
        "audited_by": run.batch and run.batch.run,
        "drift": run.batch and run.batch.drift,
        "problems": problem_counts(run),
        "truth": _truth(run),
        "method": details.method,
        "settings": details.settings,
        "label": dataset.schema.label,
        "codebook": described(dataset.schema, run.options),
        "inputs": dataset.schema.kinds,
        "encoders": run.model.encoders(),
        "notes": dataset.notes,
        "warnings": dataset.warnings,
        "errors": likeliest_errors(run),
        **dict.fromkeys(_TASK_FIGURES) | figures,
        "curves": [asdict(curve) for curve in curves if _has_points(curve)],
    }
    return dict(to_plain(summary))


def _range(run: FittedRun) -> tuple[float, float]:
    """Under drift a model disputes right labels too, so only checks can give a lower end."""
    details = run.result.details
    is_measured = details.checks is not None and details.checks.noise_rate is not None
    low, high = details.noise_range
    return low * (is_measured or not (run.batch and run.batch.is_unfamiliar(run.dataset))), high


def _title(path: str | None) -> str:
    """Name the source with its folder, since so many are called train.csv."""
    return "A table in memory" if path is None else Path(*Path(path).parts[-2:]).as_posix()


def _verdict(verdict: Verdict | None) -> dict[str, Any] | None:
    if verdict is None:
        return None
    return {**asdict(verdict), "finding": verdict.finding, "caveat": verdict.caveat}


def _truth(run: FittedRun) -> dict[str, Any] | None:
    if run.truth is None:
        return None
    wrong = run.audit.given != run.truth
    return {"wrong": wrong.sum(), "flagged_wrong": (wrong & run.audit.flagged).sum()}


def _has_points(curve: Curve) -> bool:
    return any(np.isfinite(np.asarray(line, dtype=float)).any() for line in curve.lines.values())
