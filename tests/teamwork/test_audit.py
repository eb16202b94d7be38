from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from redistill import Run
from redistill.evidence.transition import adapted
from redistill.runs.drift import drift_of
from redistill.runs.reading import read_training
from redistill.tasks import cells_for
from tests.teamwork.conftest import NAMES, command, rows_of
from tests.teamwork.test_their_model import refitted


def drifted(audit):
    return [part["drifted"] for part in audit.summary["drift"].values()]


def test_a_batch_is_judged_checked_refitted_and_exported(clouds):
    table, true = rows_of(300, 3)
    table.loc[0, "label"] = ""
    table.rename(columns={"label": "Tag"}).to_csv("new.csv", index=False)
    line = "audit", clouds.folder, "new.csv", "--out", "batch", "--label", "tag"

    said = command(*line).output

    labels = Run.open("batch").labels.sort_index()
    assert roc_auc_score((table.label != true)[1:], labels.p_wrong[1:]) > 0.97
    assert labels.suggested[0] == true[0]
    assert "inputs show no drift" in said
    assert "inputs show no drift" in Path("batch/report.html").read_text("utf-8")
    command("review", "batch", "--queue", "queue.csv", "--rows", 60)
    queue = pd.read_csv("queue.csv")
    queue.assign(label=queue.id.map(dict(zip(table.id, true, strict=True)))).to_csv("checked.csv")
    command(*line, "--checked", "checked.csv")
    summary = Run.open("batch").summary
    assert summary["checks"]["checked"] == 60
    assert refitted("batch").audit.flagged.sum() == summary["flagged"]
    command("export", "batch", "--out", "copy.csv", "--threshold", 0.5, "--soft")
    assert (pd.read_csv("copy.csv").Tag == true).mean() > 0.95
    assert "stores no model" in command("predict", "batch", "new.csv").output


def test_a_clean_test_set_is_not_expected_to_have_the_runs_noise(clouds):
    audit = clouds.audit(rows_of(600, 4, wrong=0)[0], out="test")

    assert audit.summary["noise_rate"] < 0.04
    assert drifted(audit) == [False, False]


def test_a_few_rows_of_one_class_are_judged_and_a_leak_is_named(clouds):
    table = pd.DataFrame({"x": [0, 4], "z": [0, 0], "label": "bee", "id": ["a", "b"]})
    seen = rows_of(600, 0)[0][7:8].assign(id="c", label="bee")

    with pytest.warns(UserWarning, match="1 of 3 rows were in the run's training data"):
        audit = clouds.audit(pd.concat([table, seen]), out="few")

    assert audit.labels.sort_index().suggested[:2].tolist() == ["ant", "bee"]
    assert audit.problems.to_numpy().tolist() == [["c", "leak", "s0-7", 1.0]]
    assert drifted(audit) == [None, None]


def test_moved_inputs_and_a_new_class_are_told(clouds):
    table = rows_of(200, 5)[0]

    moved = clouds.audit(table.assign(x=table.x + 2), out="moved")
    with pytest.warns(UserWarning, match="classes that training lacks"):
        new = clouds.audit(table.replace({"label": {"cat": "dog"}}), out="new")

    assert (drifted(moved), drifted(new)) == ([False, True], [True, False])
    assert set(new.labels.query("given == 'dog'").status) == {"not judged"}


def test_a_drift_of_shares_is_found_and_seldom_by_chance():
    batch, rng = read_training(rows_of(300, 0)[0]), np.random.default_rng(0)
    shares = batch.labels[:, None] == NAMES

    def has_drifted(earlier):
        return drift_of(cells_for(batch.schema), earlier, batch, None, None)["labels"]["drifted"]

    assert sum(has_drifted(rng.choice(NAMES, 900, p=shares.mean(axis=0))) for _ in range(30)) <= 1
    assert has_drifted(rng.choice(NAMES, 900, p=[0.5, 0.25, 0.25]))


def test_the_transition_moves_to_the_batchs_own():
    rng, own = np.random.default_rng(0), np.array([[0.7, 0.3, 0], [0, 1, 0], [0.1, 0, 0.9]])
    proba = rng.dirichlet([0.2] * 3, 6000)
    true = (rng.random((6000, 1)) > proba.cumsum(axis=1)).sum(axis=1)
    given = (rng.random((6000, 1)) > own[true].cumsum(axis=1)).sum(axis=1)

    assert np.abs(adapted(0.7 * np.eye(3) + 0.1, np.log(proba.T), given) - own).max() < 0.04


@pytest.mark.parametrize("form", ["numbers", "several labels"])
def test_other_forms_of_label_are_audited(form):
    table = rows_of(500, 6)[0]
    wrong = np.arange(500) % 12 == 0
    if form == "numbers":
        table["label"] = table.x + np.random.default_rng(0).normal(30 * wrong, 0.2)
    else:
        pairs = zip((table.x > 2) ^ wrong, table.z > 2, strict=True)
        table["label"] = [
            "|".join(["wide"] * wide + ["tall"] * tall + ["any"] * (wide and tall))
            for wide, tall in pairs
        ]
    run = Run.fit(table[:300], multi_label=None if form == "numbers" else "|")

    audit = run.audit(table[300:], out="batch")

    assert roc_auc_score(wrong[300:], audit.labels.sort_index().p_wrong) > 0.9
    assert drifted(audit) == [False, False]


def test_a_missing_column_and_the_runs_own_folder_are_refused(clouds):
    rows_of(30, 0)[0].drop(columns="z").to_csv("new.csv", index=False)

    lacking = command("audit", clouds.folder, "new.csv", "--out", "batch")
    own = command("audit", clouds.folder, "new.csv", "--out", clouds.folder)

    assert (lacking.exit_code, own.exit_code) == (1, 1)
    assert "new.csv has no column 'z', which the model needs" in lacking.output
    assert "holds a fitted run" in own.output
