"""The exports of labelling tools are read as they are, and written back as they were."""

import base64
import csv
import json
import re

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from redistill import InputError
from redistill.runs.reading import read_training
from tests import exports
from tests.exports import CLASSES, LABELS, ROWS, TEXTS, VOTES, as_csv, as_lines, export, votes_of
from tests.reading import read_test

EVERY = exports.WITH_VOTES | exports.WITH_LABELS


@pytest.mark.parametrize("name", EVERY)
def test_an_export_gives_its_texts_and_labels_and_no_bookkeeping(write, name):
    dataset = read_training(write(EVERY[name], name))

    assert (dataset.inputs, dataset.labels.tolist()) == ({"text": TEXTS}, LABELS)
    assert not dataset.warnings
    assert name in exports.WITH_LABELS or votes_of(dataset) == VOTES


@pytest.mark.parametrize("name", EVERY)
def test_a_copy_without_changes_has_the_same_bytes(write, tmp_path, name):
    export(write(EVERY[name], name), tmp_path / "out" / name, {})

    assert (tmp_path / "out" / name).read_bytes() == EVERY[name].encode()


@pytest.mark.parametrize("name", sorted(EVERY.keys() - {"radio.csv", "form.csv"}))
def test_one_change_replaces_that_label_and_no_other_byte(write, tmp_path, name):
    """Row 1's votes all say login. In the other two files a label is a box that is ticked."""
    export(write(EVERY[name], name), tmp_path / "out" / name, {1: "card"})

    sides = EVERY[name], (tmp_path / "out" / name).read_bytes().decode()
    pairs = zip(*(re.split(r"(login|card)", side) for side in sides), strict=True)
    changes = [pair for pair in pairs if pair[0] != pair[1]]
    assert changes == [("login", "card")] * (3 if name in exports.WITH_VOTES else 1)


@pytest.mark.parametrize("name", ["studio.csv", "batch.csv"])
def test_only_the_answers_of_a_changed_item_differ(write, tmp_path, name):
    export(write(EVERY[name], name), tmp_path / "out.csv", {1: "card", 2: None})

    before = list(csv.reader(EVERY[name].splitlines()))
    expected = [[c.replace("login", "card") for c in line] for line in before[4:7]]
    after = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert after == [*before[:4], *expected, *before[10:]]


def test_label_studio_keeps_skips_and_types_and_gains_an_annotation(write, tmp_path):
    tasks = exports.studio_tasks()
    skip = {"id": 99, "completed_by": 4, "result": [], "was_cancelled": True}
    tasks[0]["annotations"] = [skip]
    tasks[1]["annotations"].append(exports.annotation(98, 4, "refund", ground_truth=True))
    path = write(json.dumps(tasks), "tasks.json")

    export(path, tmp_path / "out.json", {0: "login", 2: "card"})

    assert read_training(path).labels[:2].tolist() == ["", "refund"]
    copy, tasks = json.loads((tmp_path / "out.json").read_text()), json.loads(json.dumps(tasks))
    result = tasks[3]["annotations"][0]["result"][0] | {"value": {"choices": ["login"]}}
    assert copy[0]["annotations"] == [skip, {"result": [result], "was_cancelled": False}]
    assert copy[1:] == [
        tasks[1],
        json.loads(json.dumps(tasks[2]).replace('"refund"', '"card"')),
        *tasks[3:],
    ]


def test_of_two_questions_one_is_named_and_the_other_is_no_input(write):
    path = write(exports.turk(lambda v: {"Answer.topic": v, "Answer.urgent": v == "card"}))

    dataset = read_training(path, label="Answer.urgent", text="Input.text")

    assert (dataset.schema.classes, list(dataset.inputs)) == (["False", "True"], ["text"])
    assert read_training(path, votes=path, vote_label="Answer.topic").labels.tolist() == LABELS
    with pytest.raises(InputError, match=r"--label, from 'Answer.topic', 'Answer.urgent'\.$"):
        read_training(path)


def test_a_rejected_assignment_does_not_vote(write):
    text = EVERY["batch.csv"].replace('"A2","Approved"', '"A2","Rejected"')

    assert votes_of(read_training(write(text))) == [vote for vote in VOTES if vote[1] < 2]


def test_boxes_and_spans_are_named_as_what_is_not_read(write):
    text = EVERY["studio.json"].replace('"type": "choices"', '"type": "rectanglelabels"')

    with pytest.raises(InputError, match="of the type 'rectanglelabels'"):
        read_training(write(text, "boxes.json"))


def test_the_ratings_of_several_annotators_are_averaged_for_regression(write):
    lines = [line | {"topic": line["id"] + line["annotator"]} for line in exports.studio_lines()]

    dataset = read_training(write(as_csv(lines)), task="regression")

    assert dataset.labels.tolist() == [row + 3 for row in range(ROWS)]


@pytest.mark.parametrize(
    "name",
    [
        "studio.json",
        "choice.jsonl",
        "doccano.jsonl",
        "doccano.csv",
        "fasttext.txt",
        "studio.csv",
        "studio-min.json",
        "radio.csv",
    ],
)
def test_several_labels_go_out_and_come_back(write, tmp_path, name):
    export(write(EVERY[name], name), tmp_path / f"out-{name}", {0: "card|login"}, multi_label="|")

    labels = read_training(tmp_path / f"out-{name}", multi_label="|").labels

    assert labels.tolist() == ["card|login", *LABELS[1:]]


def test_prodigys_pictures_are_read_from_their_addresses(write, picture):
    pictures = [picture(f"{row}.png").read_bytes() for row in range(4)]
    lines = [
        {"image": f"data:image/png;base64,{base64.b64encode(one).decode()}", "label": "ab"[row % 2]}
        | {"_input_hash": row, "answer": "accept"}
        for row, one in enumerate(pictures)
    ]

    assert read_training(write(as_lines(lines), "db.jsonl")).inputs == {"image": pictures}


def test_doccanos_spans_are_entities(write):
    lines = exports.doccano(
        lambda label: [[0, 1 + (label != "login") + 2 * (label == "refund"), "X"]]
    )

    labels = read_training(write(as_lines(lines), "spans.jsonl")).labels

    assert [label.split()[0] for label in labels[:3]] == ["my/B-X", "I/B-X", "send/B-X"]


def test_prodigys_rejected_and_ignored_labels_are_not_given(write, tmp_path):
    lines = exports.prodigy(label=str)[::3]
    lines[0]["answer"], lines[1]["answer"] = "reject", "ignore"
    path = write(as_lines(lines), "db.jsonl")

    export(path, tmp_path / "out.jsonl", {0: "login"})

    assert read_training(path).labels.tolist() == ["", "", *LABELS[2:]]
    lines[0] |= {"label": "login", "answer": "accept"}
    assert (tmp_path / "out.jsonl").read_text() == as_lines(lines)


def test_where_prodigy_asks_about_one_label_a_rejection_is_the_other_class(write):
    lines = exports.prodigy(
        label=lambda _: "CARD", answer=lambda v: "accept" if v == "card" else "reject"
    )

    assert read_training(write(as_lines(lines))).labels[:2].tolist() == ["CARD", "not CARD"]


def openai(text):
    message = {"role": "assistant", "content": text}
    return {"response": {"body": {"model": "m", "choices": [{"index": 0, "message": message}]}}}


BATCHES = {
    "chat": openai,
    "structured": lambda text: openai(json.dumps({"reason": f"It says {text}.", "label": text})),
    "responses": lambda text: {
        "response": {
            "body": {
                "output": [
                    {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
                    {"type": "message", "content": [{"type": "output_text", "text": text}]},
                ]
            }
        }
    },
    "messages": lambda text: {
        "result": {"type": "succeeded", "message": {"content": [{"type": "text", "text": text}]}}
    },
    "candidates": lambda text: {
        "response": {"candidates": [{"content": {"parts": [{"text": text}]}}]}
    },
}


def batch(form, name="row-{}"):
    """The lines come in any order, and the first row's request has failed."""
    lines = [
        {"custom_id": name.format(r)} | BATCHES[form](LABELS[r]) for r in range(ROWS - 1, 0, -1)
    ]
    return as_lines(
        [*lines, {"custom_id": name.format(0), "response": None, "error": {"code": "x"}}]
    )


@pytest.mark.parametrize("form", BATCHES)
def test_a_batch_of_answers_is_joined_to_the_data_by_its_custom_id(write, table_of, form):
    data = table_of(id=[f"row-{row}" for row in range(ROWS)], text=TEXTS)

    dataset = read_training(data, votes=write(batch(form), "output.jsonl"))

    assert dataset.labels.tolist() == ["", *LABELS[1:]]


@pytest.mark.parametrize("ids", [{}, {"id": range(ROWS)}], ids=["row numbers", "bare ids"])
def test_a_custom_id_may_be_a_number_behind_a_prefix(write, table_of, ids):
    dataset = read_training(table_of(text=TEXTS, **ids), votes=write(batch("chat"), "output.jsonl"))

    assert dataset.labels.tolist() == ["", *LABELS[1:]]


def test_the_requests_may_be_the_data_and_the_answers_alone_may_not(write):
    requests = [
        {"custom_id": f"row-{row}", "method": "POST"}
        | {
            "body": {
                "messages": [
                    {"role": r, "content": t} for r, t in (("system", "Sort."), ("user", text))
                ]
            }
        }
        for row, text in enumerate(TEXTS)
    ]
    answers = write(batch("chat"), "output.jsonl")

    dataset = read_training(write(as_lines(requests), "input.jsonl"), votes=answers)

    assert (dataset.inputs, dataset.labels[1:].tolist()) == ({"text": TEXTS}, LABELS[1:])
    with pytest.raises(InputError, match=r"no inputs\. Pass it as --votes"):
        read_training(answers)


def test_an_export_may_be_the_votes_of_other_data_or_a_test_set(write, table_of):
    path = write(EVERY["batch.csv"], "batch.csv")

    dataset = read_training(table_of(text=TEXTS[::-1]), votes=path)

    assert dataset.labels.tolist() == LABELS[::-1]
    assert read_test(path, dataset.schema).labels.tolist() == LABELS


def hub_file(path, columns, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(exist_ok=True)
    parquet.write_table(pa.table(columns).replace_schema_metadata(metadata), path)
    return path


CLASS_LABEL = {"_type": "ClassLabel", "names": CLASSES}


@pytest.mark.parametrize("flags", [{}, {"memory": "2GB"}], ids=["whole", "streamed"])
def test_hugging_faces_classes_are_named_and_written_back_as_numbers(tmp_path, flags):
    codes = [-1, *(row % 3 for row in range(1, ROWS))]
    path = hub_file(tmp_path / "hub.parquet", {"text": TEXTS, "label": codes}, label=CLASS_LABEL)

    export(path, tmp_path / "out.parquet", {0: "refund", 1: "card"}, **flags)

    assert read_training(path, **flags).labels.tolist() == ["", *LABELS[1:]]
    assert pd.read_parquet(tmp_path / "out.parquet").label.tolist() == [2, 0, *codes[2:]]
    with pytest.raises(InputError, match="'other' is not among the classes"):
        export(path, tmp_path / "out.parquet", {0: "other"}, **flags)


def test_hugging_faces_lists_of_classes_are_named(tmp_path):
    columns = {"text": TEXTS, "labels": [[0, 2], [1], []] * 8}
    path = hub_file(
        tmp_path / "hub.parquet", columns, labels={"feature": CLASS_LABEL, "_type": "List"}
    )

    export(path, tmp_path / "out.parquet", {2: "card|login"}, multi_label="|")

    assert read_training(path, multi_label="|").labels[:3].tolist() == ["card|refund", "login", ""]
    assert pd.read_parquet(tmp_path / "out.parquet").labels[2].tolist() == [0, 1]


@pytest.mark.parametrize("form", ["file", "shards", "frame"])
def test_pictures_may_be_stored_in_the_table(tmp_path, picture, form):
    pictures = [picture(f"{row}.png").read_bytes() for row in range(6)]
    columns = {"image": [{"bytes": one, "path": None} for one in pictures], "label": [0, 1] * 3}
    path = hub_file(tmp_path / "hub" / "train.parquet", columns, label=CLASS_LABEL)

    dataset = read_training(
        {"file": path, "shards": path.parent, "frame": pd.DataFrame(columns)}[form]
    )

    assert (dataset.schema.kinds, dataset.inputs) == ({"image": "image"}, {"image": pictures})
    assert dataset.ids[:2].tolist() == ["1", "2"]
