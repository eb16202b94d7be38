import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import redistill
from redistill import Run
from redistill.data import sources
from redistill.data.sources import open_source
from redistill.tables import streamed
from redistill.tables.edits import Added, Edits
from tests.teamwork.conftest import NAMES, bayes, command, rows_of

COLUMNS = [f"p({name})" for name in NAMES]


def test_probabilities_are_those_of_the_true_class(clouds):
    table = rows_of(200, 2)[0]
    table.to_csv("new.csv", index=False)

    proba = clouds.predict_proba(table)
    said = command("predict", clouds.folder, "new.csv", "--probabilities").stdout

    assert clouds.classes.tolist() == NAMES.tolist()
    assert np.abs(proba - bayes(table)).mean() < 0.06
    assert_allclose(pd.read_csv(io.StringIO(said))[COLUMNS], proba, atol=1e-6)
    assert list(clouds.predict_frame(table)) == ["id", "predicted", "confidence"]


def test_the_export_adds_the_posterior_to_untouched_lines(clouds):
    table = rows_of(600, 0)[0]
    given = table.label.to_numpy()[:, None] == NAMES
    exact = bayes(table) * (0.8 * given + 0.2 * np.roll(given, -1, axis=1))

    command("export", clouds.folder, "--soft", "--out", "soft.csv")

    soft = pd.read_csv("soft.csv")[COLUMNS].to_numpy()
    assert np.abs(soft - exact / exact.sum(axis=1, keepdims=True)).mean() < 0.04
    assert_allclose(1 - soft[given], clouds.labels.sort_index().p_wrong, atol=1e-5)
    lines = [line.rsplit(",", 3)[0] for line in Path("soft.csv").read_text().splitlines()]
    assert lines == (clouds.folder.parent / "train.csv").read_text().splitlines()
    again = Run.fit("soft.csv", probabilities="soft.csv")
    assert set(again.summary["inputs"]) == {"x", "z"}
    assert "already has" in command("export", "run", "--soft", "--out", "twice.csv").output


def test_a_classifier_has_soft_targets_even_once_saved():
    rng, true = np.random.default_rng(0), np.arange(240) % 6
    X, y = (
        4 * np.eye(6)[true] + rng.normal(size=(240, 6)),
        np.where(true == 0, 7, true).astype(float),
    )
    y[:12], y[-1] = np.roll(y[:12], 1), np.nan

    model = redistill.Classifier(random_state=0).fit(X, y)
    redistill.save(model, "model")

    soft = model.audit_.soft_targets
    assert_allclose(soft.sum(axis=1), 1)
    assert_allclose(1 - soft[y[:, None] == model.classes_], model.audit_.p_wrong[:-1], atol=1e-5)
    assert (model.classes_[soft.argmax(axis=1)] % 7 == true).mean() > 0.97
    assert_allclose(redistill.load("model").audit_.soft_targets, soft)


ADDED = Added(["p(a)", "p(b,c)"], np.array([[0.25, 0.75], [1, 0], [np.nan] * 2, [0.5, 0.5]]))
EDITS = Edits("label", copied={3: 0}, typed={}, removed={1}, added=ADDED)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            'x,label\r\n"1\n2",a\r\n3,b\r\n4\r\n5,b,,',
            'x,label,p(a),"p(b,c)"\r\n"1\n2",a,0.25,0.75\r\n4,,,\r\n5,a,0.5,0.5',
        ),
        (
            "x;label\n1,5;a\n2,5;b\n3,5;b\n4,5\n",
            "x;label;p(a);p(b,c)\n1,5;a;0,25;0,75\n3,5;b;;\n4,5;a;0,5;0,5\n",
        ),
    ],
    ids=["ragged", "decimal commas"],
)
def test_columns_are_added_in_a_files_own_dialect(source, expected, stream, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE_HELD", 0)
    monkeypatch.setattr(streamed, "BLOCK_BYTES", 8)
    Path("in.csv").write_bytes(source.encode())

    open_source("in.csv", stream=stream).write_copy(EDITS, Path("out.csv"))

    assert Path("out.csv").read_bytes().decode() == expected


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in.parquet", "shards", "in.xlsx"])
def test_columns_are_added_in_other_formats(name):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "label": [*"abbb"]})
    table.to_json("in.jsonl", orient="records", lines=True)
    Path("in.json").write_text(json.dumps(table.to_dict("records"), indent=1))
    table.to_parquet("in.parquet"), table.to_excel("in.xlsx", index=False), Path("shards").mkdir()
    table[:3].to_parquet("shards/0.parquet"), table[3:].to_parquet("shards/1.parquet", index=False)
    out = Path(f"copy-{name}".replace("xlsx", "csv"))

    open_source(name).write_copy(EDITS, out)

    read = {
        ".jsonl": lambda p: pd.read_json(p, lines=True),
        ".json": pd.read_json,
        ".csv": pd.read_csv,
    }
    copy = read.get(out.suffix, pd.read_parquet)(out)
    assert copy.label.tolist() == [*"aba"]
    assert_allclose(copy[list(ADDED.names)], ADDED.values[[0, 2, 3]])


def test_a_folder_of_pictures_gets_a_table_and_its_merged_class_moves(picture):
    paths = [picture(f"data/{name}/{name}{n}.png") for name in NAMES for n in range(8)]
    proba = np.repeat([[0.5, 0.4, 0.1], [0.4, 0.5, 0.1], [0.1, 0.1, 0.8]], 8, axis=0)

    Run.fit("data", probabilities=proba, merge="bee=ant").export("copy", soft=True)

    soft = pd.read_csv("copy/soft_labels.csv")
    assert soft.path.tolist() == [f"{p.parent.name.replace('bee', 'ant')}/{p.name}" for p in paths]
    assert all(Path("copy", path).is_file() for path in soft.path)
    assert (soft["p(cat)"] > 0.5).tolist() == [False] * 16 + [True] * 8


def test_numbered_classes_keep_their_numeric_order():
    table = rows_of(90, 11, wrong=0)[0]
    table["label"] = table.label.map({"ant": 0, "bee": 2, "cat": 10})

    run = Run.fit(table)

    assert run.classes.tolist() == [0, 2, 10]
    assert (
        run.classes[run.predict_proba(table).argmax(axis=1)].tolist() == run.predict(table).tolist()
    )
