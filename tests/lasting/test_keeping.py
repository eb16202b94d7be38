"""No check is lost, and none is applied to a row that its reviewer did not see."""

import numpy as np
import pandas as pd
import pytest

from redistill import Run


def checked():
    rows = Run.open("run").labels.set_index("id")
    return rows.suggested[rows.status == "checked"].to_dict()


@pytest.fixture
def data(labelled, redistill):
    """A run of 200 rows, with the first 30 checked through a file."""
    table, truth = labelled(200, 0.2)
    table.to_csv("data.csv", index=False)
    truth[:30].to_csv("checks.csv")
    said = redistill("fit data.csv --checked checks.csv").output
    assert "add a column 'sampled'" in said
    return table, truth


def test_answers_stay_until_they_are_withdrawn(data, redistill):
    truth = data[1]
    truth[30:40].to_csv("first.csv")
    truth[40:50].to_csv("second.csv")

    redistill("fit data.csv --checked first.csv --checked second.csv")
    redistill("fit data.csv")
    assert checked() == truth[:50].to_dict()

    redistill("withdraw run --reviewer first")
    redistill("withdraw run --id s0-0")
    redistill("fit data.csv")
    assert checked() == {**truth[1:30], **truth[40:50]}
    assert "no answer for --id 'nobody'" in redistill("withdraw run --id nobody", 1).output


def test_a_repeated_flag_is_refused(redistill):
    assert "--test takes one value" in redistill("fit a.csv --test b.csv --test=c.csv", 2).output


def test_answers_outlast_columns_but_not_edits(data, redistill):
    table, truth = data
    table.loc[0, "x0"] += 1
    table.assign(extra=np.arange(200) % 7).drop(columns="x3").to_csv("data.csv", index=False)

    redistill("fit data.csv")

    assert checked() == truth[1:30].to_dict()
    assert pd.read_csv("run/disputes.csv").why.to_dict() == {0: "edited or removed"}


def test_a_relabelled_row_is_asked_again_and_not_reverted(data, redistill):
    table, truth = data
    row = int(np.flatnonzero(table.label == truth.to_numpy())[0])
    table.loc[row, "label"] = other = next(iter({*truth} - {truth.iloc[row]}))
    table.to_csv("data.csv", index=False)

    assert "another label in the source" in redistill("export run --out copy.csv").output
    assert pd.read_csv("copy.csv").label[row] == other
    redistill("fit data.csv")
    redistill("review run --queue queue.csv --rows 3")
    queue = pd.read_csv("queue.csv").set_index("id")
    assert queue.reason[table.id[row]] == "dispute"


def test_row_numbers_follow_their_rows_or_are_refused(labelled, redistill):
    table, truth = labelled(200, 0.0)
    table.drop(columns="id")[5:].to_csv("data.csv", index=False)
    pd.DataFrame({"id": range(1, 41), "label": truth[5:45]}).to_csv("checks.csv", index=False)
    redistill("fit data.csv --checked checks.csv")
    table.drop(columns="id").to_csv("data.csv", index=False)

    redistill("fit data.csv --checked checks.csv")

    assert checked() == {str(row + 1): truth.iloc[row] for row in range(5, 45)}
    assert "row numbers" in redistill("fit data.csv --checked checks.csv --out new", 1).output


def test_examples_from_outside_teach_and_measure_nothing(labelled, redistill):
    table, truth = labelled(300, 0.0)
    is_missed = (table.label == "c2") & (table.index % 6 > 0)
    table.assign(label=table.label.mask(is_missed, "c1")).to_csv("data.csv", index=False)
    alone = Run.fit("data.csv", out="alone", label_kind="judged").predict(table)
    labelled(60, 0.0, seed=1)[0].drop(columns="id").to_csv("examples.csv", index=False)

    redistill("fit data.csv --checked examples.csv --label-kind judged")
    redistill("fit data.csv --label-kind judged")

    run = Run.open("run")
    assert (run.predict(table) == truth).mean() > (alone == truth).mean() + 0.1
    assert (run.summary["rows"], run.summary["checks"]) == (300, None)


def test_queues_differ_but_for_an_overlap_that_shows_a_careless_reviewer(labelled, redistill):
    table, truth = labelled(900, 0.1)
    table.to_csv("data.csv", index=False)
    redistill("fit data.csv")
    queues = {}
    for name in ("careful", "thorough", "careless"):
        redistill(f"review run --queue {name}.csv --rows 200 --reviewer {name}")
        queue = queues[name] = pd.read_csv(f"{name}.csv")
        right = queue.id.map(truth)
        slips = np.random.default_rng(0).random(200) < 0.5 * (name == "careless")
        wrong = right.map({"c0": "c1", "c1": "c2", "c2": "c0"})
        queue.assign(label=right.mask(slips, wrong)).to_csv(f"{name}.csv", index=False)

    redistill("fit data.csv " + " ".join(f"--checked {name}.csv" for name in queues))

    ids = pd.concat(queues.values()).id
    assert 20 <= ids.duplicated().sum() <= 40
    summary = Run.open("run").summary
    rates = {one["name"]: one["error_rate"]["value"] for one in summary["reviewers"]["each"]}
    assert rates["careless"] > 0.25 > 0.1 > rates["careful"]
    assert summary["noise_range"][0] <= 0.1 <= summary["noise_range"][1]
    assert {*pd.read_csv("run/disputes.csv").id} <= {*ids[ids.duplicated()]}
