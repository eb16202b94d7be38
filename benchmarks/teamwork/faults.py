"""Planted faults against cleanlab's Datalab, and rows that a run should find unfamiliar."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.teamwork.planted import Planted
from redistill import Run
from redistill.arrays import Floats, Ints
from redistill.inputs import fit_encoder


def found_faults(case: Planted, home: Path) -> dict[str, float]:
    """Return F1 over rows. Datalab gets the better of our features and our embedding, for each."""
    rows, tests = len(case.train), len(case.test)
    truths = {
        "near duplicates": (case.copies.ravel(), rows),
        "leaks": (case.leaks, tests),
        "foreign rows": (case.foreign, rows),
    }
    ours = _ours(case, home)
    encoder, train = fit_encoder({case.kind: case.train}, {case.kind: case.kind})
    test = encoder.encode({case.kind: case.test})
    theirs = [_datalab(train.features, test.features), _datalab(train.points, test.points)]
    scores = {}
    for at, (name, (truth, count)) in enumerate(truths.items()):
        marks = [
            np.isin(np.arange(count), one) for one in (truth, ours[at], *(t[at] for t in theirs))
        ]
        own, *peers = (float(f1_score(marks[0], one)) for one in marks[1:])
        scores |= {f"{name}: Datalab": max(peers), f"{name}: ours": own}
    return scores


def _ours(case: Planted, home: Path) -> list[Ints]:
    """These faults owe nothing to the labels."""
    train, test = (
        pd.DataFrame({case.kind: items, "label": np.arange(len(items)) % 2})
        for items in (case.train, case.test)
    )
    with warnings.catch_warnings(action="ignore"):
        problems = Run.fit(train, test=test, out=home / "run").problems

    def rows(kinds: list[str], columns: list[str]) -> Ints:
        return problems.loc[problems.kind.isin(kinds), columns].to_numpy(int).ravel() - 1

    copies = rows(["duplicate", "near duplicate"], ["id", "other_id"])
    return [copies, rows(["leak"], ["id"]), rows(["outlier"], ["id"])]


def _datalab(train: Floats, test: Floats) -> list[Ints]:
    """A leak is a test row whose near duplicates, among both sets, hold a training row."""
    from cleanlab import Datalab

    def issues(features: Floats, *kinds: str) -> Datalab:
        lab = Datalab({"row": np.arange(len(features))}, verbosity=0)
        with contextlib.redirect_stdout(io.StringIO()):
            lab.find_issues(features=features, issue_types={kind: {} for kind in kinds})
        return lab

    own = issues(train, "near_duplicate", "outlier").get_issues()
    both = issues(np.vstack([train, test]), "near_duplicate").get_issues("near_duplicate")
    is_leak = [
        any(row < len(train) for row in one) for one in both.near_duplicate_sets[len(train) :]
    ]
    return [*map(np.flatnonzero, (own.is_near_duplicate_issue, is_leak, own.is_outlier_issue))]


def text_run(data: Path, name: str, kept: Path) -> Run:
    folder = kept / f"run-{name}"
    return Run.open(folder) if folder.exists() else Run.fit(data / name / "train.csv", out=folder)


def unfamiliar(run: Run, data: Path, names: list[str]) -> dict[str, float]:
    """Return the percentage of each set's test rows that is marked."""
    frames = (run.predict_frame(data / name / "test.csv", unfamiliar=True) for name in names)
    return {name: 100 * frame.unfamiliar.mean() for name, frame in zip(names, frames, strict=True)}
