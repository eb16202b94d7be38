"""Whatever shows or applies a suggestion reads the audit's."""

import re

import numpy as np
import pandas as pd
import pytest

from redistill import Run


@pytest.fixture(scope="module")
def voted(tmp_path_factory):
    """Few poor votes on many classes leave rows in doubt whose majority is still the likeliest."""
    rng, home = np.random.default_rng(0), tmp_path_factory.mktemp("votes")
    truth = np.arange(300) % 6
    votes = np.where(rng.random((300, 3)) < 0.5, truth[:, None], rng.integers(6, size=(300, 3)))
    features = np.eye(6)[truth] + rng.normal(0, 0.6, (300, 6))
    pd.DataFrame(features.round(3)).add_prefix("x").to_csv(home / "rows.csv", index=False)
    np.save(home / "votes.npy", votes)
    run = Run.fit(home / "rows.csv", out=home / "run", votes=home / "votes.npy")
    return run, pd.read_csv(run.folder / "labels.csv", dtype=str, index_col="id")


def flagged(labels):
    return labels[labels.flagged == "True"]


def test_a_flagged_row_is_never_told_to_keep_its_label(voted):
    rows = flagged(voted[1])

    assert len(rows) > 20
    assert (rows.suggested != rows.given).all()


def test_the_summary_and_the_page_suggest_what_the_table_does(voted):
    run, labels = voted
    page = (run.folder / "report.html").read_text("utf-8")

    in_summary = {row["id"]: row["suggested"] for row in run.summary["errors"]}
    rows = (row for row in page.split('<li id="r')[1:] if "none; next is" not in row)
    found = (re.search(r'data-id="(\d+)".*?"suggested">(\d)<', row, re.DOTALL) for row in rows)
    on_page = {match[1]: match[2] for match in found}

    assert in_summary == labels.suggested[list(in_summary)].to_dict()
    assert on_page == labels.suggested[list(on_page)].to_dict()
    assert on_page.keys() >= in_summary.keys()


def test_the_review_suggests_what_the_table_does(voted, connect):
    run, labels = voted

    rows = connect(run.folder).get("/api/selection?show=flagged").json["rows"]

    shown = {str(int(row["row"].partition("-")[0]) + 1): row["suggested"] for row in rows}
    assert shown == flagged(labels).suggested.to_dict()


def test_an_export_applies_only_what_the_table_suggests(voted, tmp_path):
    run, labels = voted

    with pytest.warns(UserWarning, match="No checked row"):
        run.export(tmp_path / "copy.csv", threshold=0.1)

    changes = pd.read_csv(tmp_path / "copy.csv.changes.csv", dtype=str, index_col="id")
    by_model = changes.after[changes.by == "model"]
    assert len(by_model) > 20
    assert by_model.to_dict() == labels.suggested[by_model.index].to_dict()
