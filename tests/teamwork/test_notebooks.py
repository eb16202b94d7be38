import json
from urllib.request import urlopen

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import redistill
from redistill import Run
from tests.teamwork.conftest import given_label_proba, rows_of
from tests.teamwork.test_serve import posted

TABLE, TRUE = rows_of(90, 10)


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table], ids=["polars", "arrow"])
def test_any_frame_goes_where_pandas_does(kind, clouds):
    proba = pd.DataFrame(given_label_proba(TABLE), columns=["ant", "bee", "cat"])
    checked = pd.DataFrame({"id": TABLE.id[:5], "label": TRUE[:5]})

    def results(made):
        table, own, checks = (made(one.to_dict("list")) for one in (TABLE, proba, checked))
        run = Run.fit(table, probabilities=own, checked=checks)
        return run.labels, clouds.audit(table, out="batch").labels, clouds.predict_frame(table)

    for found, expected in zip(results(kind), results(pd.DataFrame), strict=True):
        assert_frame_equal(found, expected)


def test_a_run_of_a_frame_is_reviewed_and_exported():
    run = Run.fit(TABLE, probabilities=given_label_proba(TABLE))

    with run.review(port=0, browser=False) as page:
        card = posted(f"{page.address}api/next", {})["card"]
        decision = {"row": card["row"], "action": "label", "label": "dog", "reason": ""}
        posted(f"{page.address}api/decide", decision)
        with urlopen(f"{page.address}api/overview") as response:
            assert json.load(response)["tally"]["checked"] == 1

    copy = pd.read_csv(run.export("copy.csv", soft=True))
    assert copy.loc[copy.label != TABLE.label, ["id", "p(dog)"]].to_numpy().tolist() == [
        [card["id"], 1]
    ]
    assert page.address in page._repr_html_()


def test_a_run_an_audit_and_a_verdict_show_themselves_with_labels_as_text():
    table = TABLE.assign(label="<i>" + TABLE.label)
    run = Run.fit(table, probabilities=given_label_proba(TABLE))
    model = redistill.Classifier(random_state=0).fit(np.c_[TABLE.x, TABLE.z], table.label)

    for shown in (run._repr_html_(), model.audit_._repr_html_()):
        assert "&lt;i&gt;" in shown
        assert "<i>" not in shown
    assert f"{model.audit_.flagged.sum()} of 90 rows" in model.audit_._repr_html_()
    assert model.verdict_.finding[:12] in model.verdict_._repr_html_()
