import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import Audit
from redistill.figures.result import FitResult
from redistill.figures.summary import Summary
from redistill.figures.verdict import Verdict
from redistill.report import render
from redistill.report.summary import summarise
from redistill.runs.reading import read_training
from redistill.runs.record import FittedRun

ROWS = 600
HELPED = Verdict("helped", "given labels", "accuracy", 0.05, 0.02, 0.08, ROWS)


@pytest.fixture
def visit(browser, tmp_path, request):
    """Open the report of some findings from a file. It may fetch and complain of nothing."""
    page = browser.new_page(java_script_enabled=getattr(request, "param", True))
    requests, complaints = [], []
    page.on("request", lambda sent: requests.append(sent.url))
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    path = tmp_path / "report.html"

    def open_report(findings):
        path.write_text(
            render(findings, summarise(findings), tmp_path / "my run"), encoding="utf-8"
        )
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}
    assert complaints == []


@pytest.fixture(scope="session")
def picture():
    file = io.BytesIO()
    Image.new("RGB", (900, 300), "teal").save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="session")
def make_findings():
    """A run in which every fifth row is flagged as belonging to the class before its label."""

    def make(labels, text="a short text", verdict=HELPED, xi=(0, 1, 2)):
        labels = np.resize(np.array(labels, dtype=object), ROWS)
        numeric = isinstance(labels[0], float)
        table = pd.DataFrame({"text": [f"{text} {row}" for row in range(ROWS)], "label": labels})
        dataset = read_training(
            table, text=["text"], task="regression" if numeric else "classification"
        )
        names, codes = np.unique(dataset.labels, return_inverse=True)
        flagged = np.random.default_rng(0).permutation(ROWS) < ROWS / 5
        believed = (codes - flagged) % len(names)
        status = np.where(flagged, "suspect", "ok")
        audit = Audit(dataset.labels, names[believed], 0.1 + 0.8 * flagged, flagged, status)
        recall = np.resize([0.8, np.nan], len(names))
        agreement = [0.5, 0.7, 0.6][: len(xi)]
        top = np.c_[believed, np.where(flagged, codes, (codes - 1) % len(names))]
        counts = np.zeros((len(names), len(names)))
        np.add.at(counts, (believed, codes), 1)
        details = Summary(
            *("a student", {}, counts / counts.sum(axis=1, keepdims=True).clip(1), 0.2),
            class_noise=np.bincount(codes, audit.p_wrong) / np.bincount(codes),
            recall=recall,
            plain_recall=recall * np.nan,
            top_classes=top,
            top_probabilities=np.tile([0.9, 0.1], (ROWS, 1)),
            noise_range=(0.0, 1.0),
            kind=LabelKind("judged", "stated"),
            xi=np.array(xi),
            xi_agreement=np.array(agreement),
        )
        model = SimpleNamespace(classes=names, encoders=list, kind="estimator")
        result = FitResult(model, None, audit, verdict, details)
        return FittedRun(dataset, result, audit, model=model, options={})

    return make
