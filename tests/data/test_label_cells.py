"""Labels inside lists, dressed up by a language model, or withheld."""

import json
from itertools import permutations

import pandas as pd
import pytest

from redistill.runs.reading import read_training
from tests.exports import CLASSES, LABELS, ROWS, TEXTS, as_lines, export
from tests.reading import read_test

FORMS = [
    *("{}", "{}.", "**{}**", '"{}"', "Topic: {}", "**Label:** {}", "The topic is {}.", "`{}`"),
    *("{}\n\nThe text asks about it.", '{{"label": "{}"}}', "<answer>{}</answer>", "['{}']"),
    *("<think>Hm.\nWell.</think>\n{}", "{} - the text asks about it", '[{{"label": "{}"}}]'),
]


def read(labels, **flags):
    return read_training(pd.DataFrame({"text": TEXTS[: len(labels)], "label": labels}), **flags)


@pytest.mark.parametrize("form", FORMS[1:])
def test_a_dressed_up_answer_is_its_class(form):
    dataset = read([*LABELS[:-3], *(form.format(name.title()) for name in CLASSES)])

    assert dataset.labels.tolist() == LABELS


def test_a_test_set_has_the_plain_names_of_classes_that_were_all_dressed_up():
    dataset = read(["Sorry, I do not know.", *(f"Topic: {label}" for label in LABELS[1:])])

    test = read_test(pd.DataFrame({"text": TEXTS, "label": LABELS}), dataset.schema)

    assert dataset.labels[0] == ""
    assert test.labels[1:].tolist() == dataset.labels[1:].tolist()


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["['a' 'b c']", "['a']"], ["a|b c", "a"]), (["[1. 0. 1.]", "[0 1 0]"], ["0|2", "1"])],
)
def test_lists_as_numpy_prints_them_are_parted(cells, labels):
    assert read(cells * 3, multi_label="|").labels.tolist() == labels * 3


@pytest.mark.parametrize("separator", [", ", "\n"])
def test_a_rare_set_of_labels_is_not_taken_for_an_answer_and_its_reason(separator):
    sets = [separator.join(names) for names in permutations(CLASSES)]

    dataset = read([*sets, *LABELS[:9]], multi_label=separator)

    assert set(dataset.labels[:6]) == {separator.join(CLASSES)}


def test_merges_are_listed_and_refusals_named():
    dataset = read(["**card**", "I cannot determine the topic.", *LABELS[2:]])

    assert dataset.labels.tolist() == ["card", "", *LABELS[2:]]
    assert any("'**card**' as 'card'" in note for note in dataset.notes)
    assert "refusals to answer, 1 label: 'I cannot determine the topic.'" in dataset.warnings[0]


@pytest.mark.parametrize(
    "classes",
    [
        ["*", "**", "***"],
        ["U.S.", "Misc.", "__init__"],
        ["EU: sport", "sport"],
        ["card - lost or stolen", "card"],
        ["I cannot log in", "x"],
    ],
    ids=str,
)
def test_classes_that_only_look_dressed_up_stay_as_typed(classes):
    dataset = read(classes * 4)

    assert (dataset.schema.classes, dataset.warnings) == (sorted(classes), ())


def test_an_answer_that_people_were_offered_is_a_class_unless_declared():
    labels = ["I can't tell", *LABELS[1:]]

    assert "--abstain" in read(labels).warnings[0]
    assert read(labels, abstain="i can't tell").labels.tolist() == ["", *LABELS[1:]]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_an_abstention_is_no_label_in_training_and_in_the_test_set(task):
    frame = pd.DataFrame({"text": TEXTS, "label": [-1.0, 0.0, 1.0, 2.0] * 6})

    dataset = read_training(frame, abstain=-1, task=task)

    assert dataset.is_labelled.tolist() == [False, True, True, True] * 6
    assert len(read_test(frame, dataset.schema)) == 18


@pytest.mark.parametrize(("classes", "warns"), [([-1, 1], 0), ([-1, 0, 1], 0), ([-1, 0, 1, 2], 1)])
def test_minus_one_draws_a_warning_unless_it_is_on_a_scale(classes, warns):
    assert len(read(classes * 4).warnings) == warns


@pytest.mark.parametrize(
    ("cells", "flags", "labels", "answer", "written"),
    [
        ([["a"], ["b"], []], {}, ["a", "b", ""], "c", ["c"]),
        ([[3], [5], [3]], {}, ["3", "5", "3"], "7", [7]),
        ([[1, 0], [0, 1], [0, 0]], {}, ["0", "1", ""], "1", [0, 1]),
        (
            [[1, 0, 1], [0, 1, 0], [0, 0, 0]],
            {"multi_label": "|"},
            ["0|2", "1", ""],
            "1|2",
            [0, 1, 1],
        ),
        ([[0, 1], [1], [2, 0]], {"multi_label": "|"}, ["0|1", "1", "0|2"], "1|2", [1, 2]),
    ],
    ids=["names", "numbers", "one-hot", "multi-hot", "indices"],
)
def test_labels_in_lists_are_read_and_written_back_in_kind(
    write, tmp_path, cells, flags, labels, answer, written
):
    rows = [{"text": text, "label": cells[row % 3]} for row, text in enumerate(TEXTS)]
    path = write(as_lines(rows), "data.jsonl")

    export(path, tmp_path / "out.jsonl", {0: answer}, **flags)

    assert read_training(path, **flags).labels.tolist() == labels * (ROWS // 3)
    copy = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert copy == [rows[0] | {"label": written}, *rows[1:]]
