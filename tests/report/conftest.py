import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from redistill.data import read_training
from redistill.noise.audit import Audit
from redistill.report import render
from redistill.runs.examples import example_pictures
from redistill.runs.findings import ClassFindings, Curve, Findings
from redistill.runs.summary import summarise
from redistill.search.verdict import Verdict

ROWS = 600


@pytest.fixture
def visit(browser, tmp_path):
    """Open the report of some findings from a file. It may fetch and complain of nothing."""
    page = browser.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    path = tmp_path / "report.html"

    def open_report(findings):
        path.write_text(render(summarise(findings), example_pictures(findings)), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []


@pytest.fixture(scope="session")
def picture():
    file = io.BytesIO()
    Image.new("RGB", (900, 300), "teal").save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="session")
def make_findings():
    """Findings in which every fifth row is flagged as belonging to the class before its label."""

    def make(labels, text="a short text"):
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
        classes = ClassFindings(
            names.tolist(), believed[:, None], np.ones((ROWS, 1)), recall=recall
        )
        return Findings(
            dataset=dataset,
            model=None,
            audit=audit,
            verdict=Verdict("helped", "given labels", "accuracy", 0.05, 0.02, 0.08, ROWS),
            method="a student",
            options={},
            classes=None if numeric else classes,
            noise_rate=0.2,
            curves=[Curve("Agreement", "ξ", "Share", [0, 1, 2], {"a": [0.5, 0.7, 0.6]}, True)],
        )

    return make
