from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from redistill import Run
from redistill.figures.overlap import overlapping_classes
from redistill.runs.reading import read_training
from tests.teamwork.conftest import command, rows_of


@pytest.mark.parametrize("memory", [None, "1GB"])
def test_planted_faults_of_texts_are_listed_and_shown(memory):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abcdefghijklm"], 5)) for _ in range(60)]
    texts = [" ".join(rng.choice(words[30 * (n % 2) :][:30], 12)) for n in range(230)]
    texts[:4] = texts[10], f"{texts[11]} <b>", "0 1 2 77 88", "0 1 77 99 2"
    table = pd.DataFrame({"text": texts, "label": ["a", "b"] * 115})
    test = table[200:].assign(text=[texts[20], texts[21][:-2], *texts[202:]])

    run = Run.fit(table[:200], encoder="ngrams", test=test.reset_index(drop=True), memory=memory)

    found = {
        kind: rows[["id", "other_id"]].to_numpy().tolist()
        for kind, rows in run.problems.groupby("kind")
    }
    assert found["duplicate"] == [["11", "1"]]
    assert ["12", "2"] in found["near duplicate"][:2]
    assert len(found["near duplicate"]) <= 2
    assert found["leak"] == [["1", "21"], ["2", "22"]]
    assert {"3", "4"} <= {name for name, _ in found["outlier"]}
    assert run.summary["problems"]["counts"]["leak"] == 2
    assert f"{texts[11]} &lt;b&gt;" in Path("run/report.html").read_text("utf-8")
    with pytest.warns(UserWarning, match="1 of 30 rows were in the run's training data"):
        audited = run.audit(test.reset_index(drop=True), out="batch").problems.query(
            "kind == 'leak'"
        )
    assert audited[["id", "other_id"]].to_numpy().tolist() == found["leak"]


def test_unfamiliar_marks_far_rows_and_few_others(clouds):
    table = rows_of(1000, 7)[0]
    table.loc[:9, ["x", "z"]] = 7.0

    marks = Run.open(clouds.folder).predict_frame(table, unfamiliar=True).unfamiliar

    assert marks[:10].all()
    assert marks[10:].mean() < 0.04


@pytest.mark.parametrize(("rate", "overlap"), [(0.2, None), (0.35, 0.7), (0.5, 1)])
def test_labels_swapped_at_a_rate_overlap_by_twice_that(rate, overlap):
    true = np.repeat([0, 1, 2], 100)
    given = np.where((true < 2) & (np.arange(300) % 100 < 100 * rate), 1 - true, true)

    found = overlapping_classes(given, true[:, None], np.ones((300, 1)))

    assert found == ([] if overlap is None else [(0, 1, pytest.approx(overlap))])


def test_a_class_with_two_names_is_found_merged_and_exported():
    table = rows_of(600, 8, wrong=0.05)[0]
    is_renamed = (table.label == "cat") & (np.random.default_rng(0).random(600) < 0.4)
    table.assign(label=table.label.mask(is_renamed, "Kitten")).to_csv("data.csv", index=False)

    pairs = Run.fit("data.csv").problems.query("kind == 'confused classes'")
    merged = Run.fit("data.csv", merge={"kitten": "cat"}, checked={"s8-0": "KITTEN"})
    said = command("export", "run", "--out", "copy.csv").output

    assert pairs[["id", "other_id"]].to_numpy().tolist() == [["Kitten", "cat"]]
    assert merged.classes.tolist() == ["ant", "bee", "cat"]
    assert pd.read_csv("copy.csv").label.tolist() == ["cat", *table.label[1:]]
    assert f"By --merge: {is_renamed[1:].sum()}." in said
    with pytest.warns(UserWarning, match="were in the run's training data"):
        assert set(merged.audit("data.csv", out="batch").labels.given) == set(merged.classes)


def test_votes_and_several_labels_are_merged_too():
    table = pd.DataFrame({"x": [1.5, 0.2, 3.1, 4.4], "label": ["a|b", "b|c", "a", "c"]})
    votes = pd.DataFrame({"id": [1] * 5 + [2, 3], "annotator": [*"vwxyzvv"], "label": [*"aabbcab"]})

    several = read_training(table, multi_label="|", merge="b=c")
    voted = read_training(table[["x"]], votes=votes, merge=["b=c"])

    assert several.labels.tolist() == ["a|c", "c", "a", "c"]
    assert voted.labels.tolist() == ["c", "a", "c", ""]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--merge cats=ant", "there is no class 'cats'"),
        ("--merge cat=ants", "the nearest of which are 'ant'"),
        ("--merge cat", "needs two classes"),
        ("--merge cat=ant --merge ant=cat", "undoes"),
        ("--merge cat=ant --merge bee=ant", "one class only"),
    ],
)
def test_a_faulty_merge_is_refused_with_the_cause(flags, message):
    rows_of(30, 0)[0].to_csv("data.csv", index=False)

    result = command("fit", "data.csv", *flags.split())

    assert (result.exit_code, message in result.output) == (1, True), result.output
