"""Files in the shapes that surveys, sheets, batch jobs and picture sets really have."""

import json
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from redistill import InputError
from redistill.data.folders import table_in
from redistill.runs.reading import read_training
from tests import exports
from tests.exports import CLASSES, LABELS, ROWS, TEXTS, as_csv, as_lines, export, votes_of
from tests.reading import read_test

PLAIN = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]


def assert_is_plain(dataset):
    assert (list(dataset.inputs.values()), dataset.labels.tolist()) == ([TEXTS], LABELS)


def chat_reply(label, ending="stop"):
    choice = {"message": {"content": label}, "finish_reason": ending}
    return {"response": {"body": {"model": "m", "choices": [choice]}}}


def voted(write, replies):
    data = write(as_csv([{"id": f"r{row}", "text": text} for row, text in enumerate(TEXTS)]))
    lines = [{"custom_id": f"r{row}"} | reply for row, reply in enumerate(replies)]
    return read_training(data, votes=write(as_lines(lines), "out.jsonl"))


@pytest.mark.parametrize("answered", [range(1, ROWS), range(ROWS // 2, ROWS)])
def test_ids_that_could_count_from_0_or_1_are_not_guessed(write, answered):
    lines = [{"custom_id": str(row)} | chat_reply(LABELS[row]) for row in answered]
    data = write(as_csv([{"text": text} for text in TEXTS]))

    with pytest.raises(InputError, match="from 0 or from 1"):
        read_training(data, votes=write(as_lines(lines), "out.jsonl"))


@pytest.mark.parametrize("service", ["anthropic", "gemini"])
def test_a_tool_call_outranks_the_remark_before_it(write, service):
    def reply(label):
        remark, answer = {"text": "Let me think about that."}, {"label": label}
        if service == "gemini":
            parts = [remark, {"functionCall": {"name": "sort", "args": answer}}]
            return {"response": {"candidates": [{"content": {"parts": parts}}]}}
        content = [remark | {"type": "text"}, {"type": "tool_use", "input": answer}]
        return {"result": {"message": {"content": content, "stop_reason": "tool_use"}}}

    assert_is_plain(voted(write, map(reply, LABELS)))


def test_a_reply_that_was_cut_off_is_counted_and_an_unknown_ending_refused(write):
    whole = [chat_reply(label) for label in LABELS[2:]]

    dataset = voted(write, [chat_reply("ca", "length"), chat_reply("lo", "length"), *whole])

    assert dataset.labels.tolist() == ["", "", *LABELS[2:]]
    assert "Left out, as the reply was cut off or withheld: 2." in dataset.notes
    with pytest.raises(InputError, match=r"data row 2: .*'tired'"):
        voted(write, [whole[0], chat_reply("lo", "tired"), *whole])


def test_vertex_results_are_found_by_their_requests(write):
    lines = [
        {"request": {"contents": [{"role": "user", "parts": [{"text": row["text"]}]}]}}
        | {"response": {"candidates": [{"content": {"parts": [{"text": row["label"]}]}}]}}
        for row in reversed(PLAIN)
    ]
    data = write(as_csv([{"text": text} for text in TEXTS]))

    assert_is_plain(read_training(data, votes=write(as_lines(lines), "out.jsonl")))


def test_pictures_in_requests_are_not_dropped(write):
    parts = [{"type": "text", "text": "Which?"}, {"type": "image_url", "image_url": {"url": "x"}}]
    line = {"custom_id": "a", "body": {"messages": [{"role": "user", "content": parts}]}}

    with pytest.raises(InputError, match="requests hold pictures"):
        read_training(write(as_lines([line]), "in.jsonl"), classes=CLASSES)


def test_an_imported_label_is_not_taken_for_the_annotators(write):
    lines = [
        {"text": row["text"], "label": CLASSES[at % 2], "id": at + 1, "topic": row["label"]}
        | {"annotator": 1, "annotation_id": at}
        for at, row in enumerate(PLAIN)
    ]

    assert read_training(write(json.dumps(lines), "min.json")).labels.tolist() == LABELS
    with pytest.raises(InputError, match="--label, from 'label', 'topic'"):
        read_training(write(as_csv([dict(sorted(line.items())) for line in lines])))


def test_a_task_with_nothing_ticked_has_none_of_the_labels(write):
    tasks = exports.studio_tasks()
    tasks[0]["annotations"] = [{"id": 1, "completed_by": 1, "result": []}]

    dataset = read_training(write(json.dumps(tasks), "tasks.json"), multi_label="|")

    assert dataset.labels.tolist() == ["", *LABELS[1:]]


def test_an_unknown_type_of_result_is_refused(write):
    tasks = exports.studio_tasks()
    tasks[0]["annotations"][0]["result"].append({"from_name": "x", "type": "hologram"})

    with pytest.raises(InputError, match="'hologram'"):
        read_training(write(json.dumps(tasks), "tasks.json"))


@pytest.mark.parametrize(
    ("cell", "given", "new", "written"),
    [
        (lambda n: {"rating": n + 1}, "1", "3", '[{"rating":3}]'),
        (lambda n: {"taxonomy": [["a", "xyz"[n]]]}, "a > x", "a > z", '[{"taxonomy":[["a","z"]]}]'),
    ],
)
def test_label_studios_flat_types_keep_their_shape(write, tmp_path, cell, given, new, written):
    lines = [
        {"annotation_id": row, "annotator": 1, "id": row + 1, "text": text}
        | {"topic": json.dumps([cell(row % 3)], separators=(",", ":"))}
        for row, text in enumerate(TEXTS)
    ]

    export(path := write(as_csv(lines)), tmp_path / "out.csv", {0: new})

    assert read_training(path).labels[0] == given
    assert pd.read_csv(tmp_path / "out.csv").topic[0] == written


def test_tolokas_rejected_work_does_not_vote(write):
    lines = [
        line | {"ASSIGNMENT:status": "REJECTED"} if line["ASSIGNMENT:worker_id"] == "w2" else line
        for line in exports.toloka()
    ]
    path = write(as_csv(lines, delimiter="\t"), "pool.tsv")

    assert votes_of(read_training(path, votes=path)) == [v for v in exports.VOTES if v[1] < 2]


def test_no_label_is_lost_among_lines_of_another_kind(write):
    choices = exports.prodigy(options=lambda _: exports.OPTIONS, accept=lambda label: [label])
    mixed = [*choices[:36], *exports.prodigy(label=str)[36:]]
    quoted = [f'"__label__{row["label"]} {row["text"]}"\n' for row in PLAIN]
    unread = exports.doccano(lambda label: [label] * (label != "card"))

    assert_is_plain(read_training(write(as_lines(mixed), "db.jsonl")))
    assert_is_plain(read_training(write("".join(quoted), "all.txt")))
    assert len(read_training(write(as_lines(unread), "all.jsonl"), multi_label="|")) == 16


def test_a_turk_list_is_written_as_a_list(write, tmp_path):
    path = write(exports.turk(lambda v: {"Answer.taskAnswers": json.dumps([{"topics": [v]}])}))

    export(path, tmp_path / "out.csv", {0: "card|login"}, multi_label="|")

    cell = pd.read_csv(tmp_path / "out.csv")["Answer.taskAnswers"][0]
    assert json.loads(cell) == [{"topics": ["card", "login"]}]


def test_rows_of_headers_are_no_data(write):
    survey = [{"text": "What is wrong?", "label": "Which team?"}]
    survey.append({name: json.dumps({"ImportId": name}) for name in survey[0]})

    assert_is_plain(dataset := read_training(path := write(as_csv(survey + PLAIN))))
    assert_is_plain(read_test(path, dataset.schema))
    assert_is_plain(read_training(write(as_csv([{"text": "Open", "label": "Response"}, *PLAIN]))))
    assert_is_plain(read_training(write(as_csv([{"text": "Text", "label": "Team?"}, *PLAIN]))))
    assert_is_plain(read_training(write(as_csv(PLAIN[:9]) + as_csv(PLAIN[9:]))))


def test_a_ticked_box_in_the_first_row_is_no_header(write):
    rows = [row | {"urgent": "Urgent" * (at % 2 == 0)} for at, row in enumerate(PLAIN)]

    assert len(read_training(write(as_csv([rows[0] | {"label": "rare"}, *rows[1:]])))) == ROWS


def test_a_response_is_read_under_any_name_and_a_turn_in_parts(write):
    responses = [
        {"text": row["text"], "topic": [{"user_id": "u", "value": row["label"]}]}
        | {"topic-suggestion": CLASSES[at % 2]}
        for at, row in enumerate(PLAIN)
    ]
    chats = exports.chats("messages", "role", "content", "user", "assistant")
    for turn in (chat["messages"][1] for chat in chats):
        turn["content"] = [{"type": "text", "text": turn["content"]}]

    assert_is_plain(read_training(write(as_lines(responses), "records.jsonl")))
    assert_is_plain(read_training(write(as_lines(chats), "chats.jsonl")))


def test_only_a_repeated_name_that_is_used_matters(write):
    lines = "".join(f"{row['text']},{row['label']},x,y\n" for row in PLAIN)

    assert_is_plain(read_training(write(f"text,label,tag,tag\n{lines}"), text="text"))
    with pytest.raises(InputError, match=r"data\.csv has more than one column named 'label'"):
        read_training(write(f"text,label,label,tag\n{lines}"))


@pytest.mark.parametrize("tiers", [1, 2])
def test_a_merged_label_is_each_rows_and_is_parted_by_a_change(tmp_path, tiers):
    book, ordered = openpyxl.Workbook(), sorted(PLAIN, key=lambda row: row["label"])
    if tiers == 2:
        book.active.append(["label", "Ticket", None])
    book.active.append(["label" if tiers == 1 else None, "text", "note"])
    for row in ordered:
        book.active.append([row["label"], row["text"]])
    merges = [f"A{top}:A{top + 7}" for top in range(tiers + 1, ROWS, 8)]
    for cells in merges + ["A1:A2", "B1:C1"] * (tiers == 2):
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "themes.xlsx")

    export(path, tmp_path / "out.xlsx", {3: "login"})

    assert read_training(path).labels.tolist() == sorted(LABELS)
    copy = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    cells = [cell.value for cell in copy["A"][tiers : tiers + 10]]
    assert cells == [*["card"] * 3, "login", *["card"] * 4, "login", None]
    assert {*map(str, copy.merged_cells.ranges)} >= {*merges[1:]}


def test_a_column_for_each_class_is_one_label_or_several(write, tmp_path):
    rows = [{"text": r["text"]} | {c: int(c == r["label"]) for c in CLASSES} for r in PLAIN]

    export(path := write(as_csv(rows)), tmp_path / "out.csv", {0: "login"}, label=CLASSES)

    assert_is_plain(dataset := read_training(path, label=CLASSES))
    assert read_test(tmp_path / "out.csv", dataset.schema).labels[0] == "login"
    assert pd.read_csv(tmp_path / "out.csv").iloc[0, 1:].tolist() == [0, 1, 0]
    rows[0]["refund"] = 1
    assert read_training(write(as_csv(rows)), label=CLASSES).labels[0] == "card|refund"
    rows[4]["login"] = "perhaps"
    with pytest.raises(InputError, match="data row 5: 'login' is 'perhaps'"):
        read_training(write(as_csv(rows)), label=CLASSES)


def test_spans_and_the_annotator_are_no_inputs(write):
    rows = [
        {"text": row["text"], "cats": [row["label"]], "annotator": f"n{at % 2}"}
        | {"entities": [[0, 2, row["label"]]]}
        for at, row in enumerate(PLAIN)
    ]

    assert_is_plain(read_training(write(as_lines(rows), "all.jsonl"), label="cats"))


@pytest.mark.parametrize(
    "form",
    [
        "{:02}/Jan/24 9:05 AM",
        "2024/01/{:02} 10:05:00 AM GMT+1",
        "{} Jan 2024 09:05:00 +0000",
        "{}. Januar 2024 09:05",
        "{} janvier 2024 à 09:05",
        "2024年1月{}日 9:05",
    ],
)
def test_dates_are_read_as_forms_mail_and_other_languages_write_them(form):
    table = pd.DataFrame({"sent": [form.format(day + 1) for day in range(ROWS)], "label": LABELS})

    dataset = read_training(table, keep="sent")

    first = datetime(2024, 1, 1, 9, 5, tzinfo=UTC).timestamp() / 86_400
    assert dataset.schema.kinds == {"sent": "date"}
    np.testing.assert_allclose(dataset.inputs["sent"], first + np.arange(ROWS), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "cell",
    ["/data/upload/7/{}", "/data/local-files/?d=shots%2F7%2F{}", "https://a.example/x/{}", "{}"],
)
def test_pictures_are_found_beside_an_export_or_in_a_named_folder(write, picture, tmp_path, cell):
    paths = [picture(f"media/7/{row}.png") for row in range(6)]
    rows = [
        {"image": cell.format(path.name), "label": "ab"[at % 2]} for at, path in enumerate(paths)
    ]

    beside = read_training(write(as_csv(rows)))
    named = read_training(write(as_csv(rows), "other/data.csv"), pictures=tmp_path / "media")

    assert beside.inputs == named.inputs == {"image": paths}


def test_a_table_among_the_pictures_of_a_split_has_their_labels(write, picture, tmp_path):
    for part in ("train", "valid"):
        names = [picture(f"set/{part}/{row}.png").name for row in range(4)]
        lines = (f"{name}, {at % 2}, {1 - at % 2}\n" for at, name in enumerate(names))
        write("filename, red, blue\n" + "".join(lines), f"set/{part}/_classes.csv")
        write(
            as_csv([{"file_name": n, "label": "xy"[n < "2"]} for n in names]),
            f"hub/{part}/metadata.csv",
        )
        [picture(f"hub/{part}/{name}") for name in names]

    dataset = read_training(table_in(tmp_path / "set"))

    assert dataset.labels.tolist() == ["blue", "red"] * 2
    assert read_test(tmp_path / "set/valid", dataset.schema).labels.tolist() == ["blue", "red"] * 2
    assert read_training(table_in(tmp_path / "hub")).labels.tolist() == [*"yyxx"]


@pytest.mark.parametrize("other", ["dev", "Validation", "eval", "test_set", "unlabelled test"])
def test_a_split_is_no_class(picture, tmp_path, other):
    picture("train/a/1.png"), picture("train/b/2.png"), picture(f"{other}/3.png")

    assert read_training(tmp_path).schema.classes == ["a", "b"]


def test_a_nested_class_label_has_its_names(tmp_path):
    codes = [-1, *(CLASSES.index(label) for label in LABELS[1:])]
    table = pa.table({"text": TEXTS, "meta": [{"topic": code} for code in codes]})
    features = {"meta": {"topic": {"_type": "ClassLabel", "names": CLASSES}}}
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(table.replace_schema_metadata(described), tmp_path / "data.parquet")

    dataset = read_training(tmp_path / "data.parquet", label="meta.topic")

    assert dataset.labels.tolist() == ["", *LABELS[1:]]
