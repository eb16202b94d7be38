"""Small exports of labelling tools, laid out as each tool's documentation has them."""

import csv
import io
import json

from redistill.export.changes import Change, as_edits
from redistill.runs.options import FitOptions
from redistill.runs.reading import open_training

CLASSES = ["card", "login", "refund"]
PHRASES = ["my card was refused", "I cannot sign in", "send my money back"]
ROWS = 24
TEXTS = [f"{PHRASES[row % 3]} on day {row}" for row in range(ROWS)]
LABELS = [CLASSES[row % 3] for row in range(ROWS)]
# Three annotators, of whom the last is wrong on every fourth row.
VOTES = [
    (row, who, CLASSES[(row + (who == 2 and row % 4 == 0)) % 3])
    for row in range(ROWS)
    for who in range(3)
]


def as_csv(rows, **options):
    text, rows = io.StringIO(), list(rows)
    writer = csv.DictWriter(text, rows[0], **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def annotation(number, who, *labels, **fields):
    result = {"from_name": "topic", "to_name": "t", "type": "choices", "value": {"choices": labels}}
    return {"id": number, "completed_by": who, "result": [result], "lead_time": 1.5} | fields


def studio_tasks():
    return [
        {
            "id": row + 1,
            "annotations": [annotation(3 * r + w, w + 1, v) for r, w, v in VOTES if r == row],
            "predictions": [],
            "data": {"text": text},
            "created_at": f"2024-03-{row + 1:02}T10:00:00Z",
            "total_annotations": 3,
        }
        for row, text in enumerate(TEXTS)
    ]


def studio_lines():
    return [
        {"annotation_id": 3 * row + who, "annotator": who + 1, "id": row + 1}
        | {"lead_time": row + who / 4, "text": TEXTS[row], "topic": label}
        for row, who, label in VOTES
    ]


def prodigy(**fields):
    return [
        {"text": TEXTS[row], "meta": {"score": row / 50}, "_input_hash": -7 * row - 1}
        | {"_task_hash": 91 * row, "_annotator_id": f"tickets-{who}", "answer": "accept"}
        | {name: make(label) for name, make in fields.items()}
        for row, who, label in VOTES
    ]


def turk(answer):
    rows = [
        {"HITId": f"3H{row:03}", "Reward": "$0.05", "RequesterAnnotation": "BatchId:7;Template:2;"}
        | {"WorkerId": f"A{who}", "AssignmentStatus": "Approved", "WorkTimeInSeconds": row + who}
        | {"Input.text": TEXTS[row]}
        | answer(label)
        | {"Approve": "", "Reject": ""}
        for row, who, label in VOTES
    ]
    # Its rows stop short of the last two columns.
    return as_csv(rows, quoting=csv.QUOTE_ALL).replace(',"",""\r\n', "\r\n")


def doccano(label):
    return [
        {"id": row + 1, "text": text, "label": label(LABELS[row]), "Comments": [f"see {row % 2}"]}
        for row, text in enumerate(TEXTS)
    ]


def ticks(label):
    return {name: name == label for name in CLASSES}


def toloka():
    return [
        {"INPUT:text": TEXTS[row], "OUTPUT:topic": label, "ASSIGNMENT:worker_id": f"w{who}"}
        | {"ASSIGNMENT:status": "APPROVED"}
        for row, who, label in VOTES
    ]


def argilla(*, is_flat):
    rows = []
    for row, text in enumerate(TEXTS):
        own = [{"value": v, "user_id": f"u{who}"} for at, who, v in VOTES if at == row]
        nested = {"fields": {"text": text}, "responses": {"topic": own}}
        nested["suggestions"] = {"topic": {"value": "card", "score": row / 30}}
        flat = {"text": text, "topic.responses": [one["value"] for one in own]}
        flat |= {
            "topic.responses.users": [one["user_id"] for one in own],
            "topic.suggestion": "card",
        }
        rows.append({"id": f"r{row}", "status": "completed"} | (flat if is_flat else nested))
    return rows


def chats(column, role, key, user, model):
    turns = lambda text, label: [("system", "Sort it."), (user, text), (model, label)]  # noqa: E731
    return [
        {column: [{role: who, key: said} for who, said in turns(*pair)]}
        for pair in zip(TEXTS, LABELS, strict=True)
    ]


def objects(as_cell):
    return [
        {"text": text, "annotations": as_cell([{"label": label, "user": row % 2}])}
        for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]


OPTIONS = [{"id": name, "text": name.title()} for name in CLASSES]
WITH_VOTES = {
    "studio.json": json.dumps(studio_tasks(), indent=1),
    "studio.csv": as_csv(studio_lines()),
    "studio-min.json": json.dumps(studio_lines()),
    "binary.jsonl": as_lines(prodigy(label=str)),
    "choice.jsonl": as_lines(prodigy(options=lambda _: OPTIONS, accept=lambda label: [label])),
    "batch.csv": turk(lambda label: {"Answer.topic.label": label}),
    "radio.csv": turk(lambda v: {f"Answer.topic.{n}": json.dumps(t) for n, t in ticks(v).items()}),
    "form.csv": turk(lambda v: {"Answer.taskAnswers": json.dumps([{"topic": ticks(v)}])}),
    "toloka.tsv": as_csv(toloka(), delimiter="\t"),
    "argilla.json": json.dumps(argilla(is_flat=False), indent=2),
    "argilla-flat.jsonl": as_lines(argilla(is_flat=True)),
}
WITH_LABELS = {
    "doccano.jsonl": as_lines(doccano(lambda label: [label])),
    "doccano.csv": as_csv(doccano(str)),
    "chats.jsonl": as_lines(chats("messages", "role", "content", "user", "assistant")),
    "sharegpt.json": json.dumps(chats("conversations", "from", "value", "human", "gpt"), indent=1),
    "objects.jsonl": as_lines(objects(list)),
    "objects.csv": as_csv(objects(lambda cell: json.dumps(cell, separators=(",", ":")))),
    "printed.csv": as_csv(objects(repr)),
    "object.csv": as_csv(
        {"text": row["text"], "label": row["annotations"]}
        for row in objects(lambda cell: json.dumps(cell[0]))
    ),
    "padded.jsonl": as_lines(
        {"text": t, "label": f" {v}\n"} for t, v in zip(TEXTS, LABELS, strict=True)
    ),
    "fasttext.txt": "".join(f"__label__{v} {t}\n" for t, v in zip(TEXTS, LABELS, strict=True)),
}


def export(source, out, answers, **flags):
    """`answers` holds a new label, or None to drop the row, by the row's number from 0."""
    draft = open_training(source, FitOptions(**flags))
    changes = [Change(row, "", "", label, "person") for row, label in answers.items()]
    return draft.source.write_copy(as_edits(draft.source, draft.finish(), changes), out)


def votes_of(dataset):
    """Return each vote's row, its annotator's place among them all, and its label."""
    cast = dataset.annotations
    votes = zip(cast.positions, cast.annotators, cast.classes[cast.codes], strict=True)
    return [(int(row), int(who), label) for row, who, label in votes]
