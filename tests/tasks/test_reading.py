import numpy as np
import pandas as pd
import pytest

from redistill import InputError
from redistill.runs.reading import read_training
from redistill.tasks import fit_for
from tests.reading import read_test

DATA = pd.DataFrame({"id": ["01", "1", "2", "3"], "text": ["a b", "c d", "e f", "g h"]})
VOTES = "id,annotator,label\n01,x,cat\n01,y,Cat \n01,z,NA\n1,x,NA\n1,y,\n"


def voted(tmp_path, text=VOTES, data=DATA, **flags):
    (tmp_path / "votes.csv").write_text(text)
    return read_training(data, votes=tmp_path / "votes.csv", **flags)


def test_votes_are_matched_by_id_and_spelt_alike(tmp_path):
    dataset = voted(tmp_path, VOTES.replace("id,annotator", "Task,Worker").replace("Cat", "cat"))

    assert dataset.labels.tolist() == ["cat", "NA", "", ""]
    votes = [dataset.annotations.of(at) for at in range(4)]
    assert votes == [[("x", "cat"), ("y", "cat"), ("z", "NA")], [("x", "NA")], [], []]
    assert any("single vote" in note and "'y', 'z'" in note for note in dataset.notes)
    fitted = fit_for(dataset.schema).fit_arguments(dataset.without({0: "gone"}), None)["y"]
    assert (fitted.rows.tolist(), fitted.names, fitted.labels.tolist()) == ([0], ["x"], ["NA"])


def test_the_tables_own_label_counts_only_where_nobody_voted(tmp_path):
    dataset = voted(tmp_path, data=DATA.assign(label=["NA", "dog", "dog", ""]))

    assert list(dataset.schema.kinds) == ["text"]
    assert dataset.labels.tolist()[1:] == ["NA", "dog", ""]
    assert [len(dataset.annotations.of(at)) for at in range(4)] == [3, 1, 1, 0]


def test_a_repeated_vote_is_named_and_counts_once(tmp_path):
    dataset = voted(tmp_path, VOTES + "01,z,NA\n" * 3)

    assert dataset.labels[0].lower() == "cat"
    assert "more than once on 1 row" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (VOTES + "9,x,cat\n", {}, r"votes.csv, data row 6: no row .* has the id '9'"),
        (VOTES + "2,,cat\n", {}, "data row 6: 'annotator' is empty"),
        (VOTES, {"data": DATA.assign(id=["01", "1", "1", "3"])}, "data row 4: 2 rows"),
        ("id\n1\n", {}, "not clear which columns hold the votes. Name it with --annotator"),
        ("id,annotator,label\n1,x,\n", {}, "holds no votes"),
        ("id,annotator,label\n1,x,cat\n2,y,cat\n", {}, "one class only"),
        (VOTES, {"task": "regression"}, "for classes"),
        (VOTES, {"multi_label": "|"}, "cannot go with"),
    ],
)
def test_faulty_votes_are_named(tmp_path, text, flags, message):
    with pytest.raises(InputError, match=message):
        voted(tmp_path, text, **flags)


@pytest.mark.parametrize(
    "labels",
    [
        ["joy|fear", " fear | Joy|joy", "", "joy|"],
        [["joy", "fear"], ("fear", "joy"), [], ["joy"]],
        [{"joy", "fear"}, frozenset(["fear", "joy"]), set(), {"joy"}],
        ["['joy', 'fear']", '["fear","joy"]', "[]", "['joy']"],
    ],
)
def test_a_set_reads_the_same_however_it_is_written(labels):
    dataset = read_training(DATA.assign(label=labels), multi_label="|")
    test = read_test(DATA.assign(label=["JOY", "", "awe|fear", "joy"]), dataset.schema)

    assert dataset.labels.tolist() == ["fear|joy", "fear|joy", "", "joy"]
    assert dataset.schema.classes == ["fear", "joy"]
    assert dataset.is_labelled.all()
    assert test.labels.tolist() == ["joy", "", "awe|fear", "joy"]
    assert "1 row of classes that training lacks" in test.warnings[0]


def test_a_missing_or_wrong_separator_draws_a_warning():
    table = DATA.assign(label=["joy;fear", "fear", "joy", "joy"])

    assert "--multi-label ';'" in read_training(table).warnings[0]
    assert "Check --multi-label" in read_training(table, multi_label="|").warnings[0]
    assert (
        "Each list" in read_training(DATA.assign(label=[["joy", "fear"], ["joy"]] * 2)).warnings[0]
    )


def test_an_empty_label_is_kept_for_training_and_left_out_of_a_test():
    table = DATA.assign(label=["a", " ", "b", None], target=["1.5", "n/a", "high", "2.5"])

    classes = read_training(table, text="text")
    numbers = read_training(table, text="text", label="target", task="regression")

    assert (classes.labels.tolist(), classes.schema.classes) == (["a", "", "b", ""], ["a", "b"])
    assert read_test(table, classes.schema).ids == ["01", "2"]
    assert np.array_equal(numbers.labels, [1.5, np.nan, 2.5], equal_nan=True)
    assert [row.id for row in numbers.skipped] == ["2"]
