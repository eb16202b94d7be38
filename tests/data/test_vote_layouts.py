"""Votes give the same rows, annotators and labels in every layout, whatever its columns' names."""

import numpy as np
import pandas as pd
import pytest

from redistill import InputError
from redistill.runs.reading import read_training
from tests.exports import CLASSES, LABELS, ROWS, TEXTS, VOTES, export, votes_of

IDS = [f"t{row:02}" for row in range(ROWS)]
LONG = pd.DataFrame([(IDS[r], f"w{w}", v) for r, w, v in VOTES], columns=["id", "who", "vote"])
WIDE = LONG.pivot(index="id", columns="who", values="vote").reset_index()
DATA = pd.DataFrame({"id": IDS, "text": TEXTS})
NOISE = np.random.default_rng(0).choice(["sure", "unsure"], len(LONG))


@pytest.fixture
def save(tmp_path):
    def saved(frame, name="votes.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("in_the_data", [False, True])
@pytest.mark.parametrize(
    "names", [("_unit_id", "_worker_id", "topic"), ("ticket", "person", "said"), ("a", "b", "c")]
)
def test_a_line_for_each_vote(save, names, in_the_data):
    lines = LONG.assign(certainty=NOISE, seconds=np.arange(len(LONG)) * 1.5)
    lines = lines.merge(DATA) if in_the_data else lines
    lines = lines.rename(columns=dict(zip(LONG, names, strict=True)))
    votes = save(lines[lines.columns[::-1]])

    dataset = read_training(votes if in_the_data else save(DATA, "data.csv"), votes=votes)

    assert (votes_of(dataset), dataset.inputs) == (VOTES, {"text": TEXTS})


@pytest.mark.parametrize("in_the_data", [False, True])
@pytest.mark.parametrize(
    "names",
    [("annotator_1", "annotator_2", "annotator_3"), ("a1", "a2", "a3"), ("ada", "bo", "cy")],
)
def test_a_column_for_each_annotator(save, names, in_the_data):
    data = DATA.assign(shop=["north", "south"] * (ROWS // 2))
    columns = WIDE.set_axis(["id", *names], axis=1)
    votes = save(data.merge(columns) if in_the_data else columns[::-1])

    dataset = read_training(votes if in_the_data else save(data, "data.csv"), votes=votes)

    assert (votes_of(dataset), list(dataset.inputs)) == (VOTES, ["text", "shop"])


@pytest.mark.parametrize("form", ["array", "npy", "csv", "frame"])
def test_snorkels_matrix_goes_row_for_row(save, tmp_path, form):
    matrix = np.where(np.arange(ROWS)[:, None] % 3 == np.arange(3), np.arange(3), -1)
    frame = pd.DataFrame(matrix, columns=["has_card", "says_sign", "wants_money"])
    np.save(tmp_path / "L.npy", matrix)
    votes = {"array": matrix, "npy": tmp_path / "L.npy", "csv": save(frame), "frame": frame}[form]

    dataset = read_training(DATA, votes=votes, abstain=-1)

    assert dataset.labels.tolist() == [str(row % 3) for row in range(ROWS)]
    assert "pass --abstain -1" in read_training(DATA, votes=votes).warnings[0]
    with pytest.raises(InputError, match=r"24 rows.* has 23"):
        read_training(DATA[1:], votes=votes)


def test_rules_that_are_silent_or_vote_for_one_class_each(save):
    rules = {f"lf_{name}": [name * (label == name) for label in LABELS] for name in CLASSES}
    path = save(DATA.assign(**rules))

    dataset = read_training(path, votes=path)

    assert (dataset.labels.tolist(), list(dataset.inputs)) == (LABELS, ["text"])


def test_flags_settle_what_is_unclear(save):
    data, twice = save(DATA, "data.csv"), LONG.set_axis(["a", "b", "c"], axis=1).assign(d=LONG.vote)

    with pytest.raises(InputError, match="Name it with --vote-label"):
        read_training(data, votes=save(twice))
    assert votes_of(read_training(data, votes=save(twice), vote_label="d")) == VOTES
    two = read_training(data, votes=save(WIDE), annotator=["w0", "w1"])
    assert votes_of(two) == [vote for vote in VOTES if vote[1] < 2]


def test_without_the_flag_a_column_for_each_annotator_is_pointed_out(save):
    with pytest.raises(InputError, match="pass this file as --votes too"):
        read_training(save(DATA.merge(WIDE)))


def test_without_the_flag_a_line_for_each_vote_draws_a_warning(save):
    lines = LONG.merge(DATA).rename(columns={"who": "worker", "vote": "label"})

    assert "If 'worker' names who gave" in "".join(read_training(save(lines)).warnings)


@pytest.mark.parametrize(
    "cells",
    [
        lambda row: {"annotator_labels": row},
        lambda row: {"annotators": {"label": row[::-1], "annotator_id": [9, 8, 7]}},
        lambda row: {"votes": [{"worker": 7 + who, "label": row[who]} for who in (2, 0, 1)]},
    ],
    ids=["labels", "two lists", "objects"],
)
def test_a_list_of_votes_in_each_row(cells):
    votes = WIDE.drop(columns="id").to_numpy().tolist()
    rows = [{"text": text} | cells(own) for text, own in zip(TEXTS, votes, strict=True)]

    dataset = read_training(rows, votes=rows)

    assert (votes_of(dataset), dataset.inputs) == (VOTES, {"text": TEXTS})


def test_votes_without_ids_go_by_their_text_or_by_the_index_that_pandas_wrote(save, tmp_path):
    WIDE.drop(columns="id").to_csv(tmp_path / "indexed.csv")

    for votes in (save(LONG.merge(DATA).drop(columns="id")), tmp_path / "indexed.csv"):
        assert votes_of(read_training(DATA[["text"]], votes=votes)) == VOTES


def test_a_frame_may_be_its_own_votes():
    frame = DATA.merge(WIDE)

    dataset = read_training(frame, votes=frame)

    assert (votes_of(dataset), list(dataset.inputs)) == (VOTES, ["text"])


def test_a_copy_keeps_the_annotators_columns_and_gains_the_label(save, tmp_path):
    path = save(DATA.merge(WIDE))

    export(path, tmp_path / "out.csv", dict(enumerate(LABELS)), votes=path)

    assert pd.read_csv(tmp_path / "out.csv").equals(DATA.merge(WIDE).assign(label=LABELS))
