"""How format_1_rules/ was made, by release 0.1.0, from generated data. Never make it again.

Each source is one that later releases read otherwise in a new run.

python -m tests.release.make_format_1_rules FOLDER
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.release.commands import as_read, as_replayed, command, reviewing

REVIEWED = ["reviewed.csv", "streamed.parquet"]
ROWS = 20
WORDS = [["ok", "top"], ["bad", "dud"]]
TRUE = [row % 2 for row in range(ROWS)]
NAMES = [("yes", "no")[code ^ (row % 7 == 0)] for row, code in enumerate(TRUE)]


def texts(words=WORDS):
    return [f"{words[code][row // 2 % 2]} {row // 4}" for row, code in enumerate(TRUE)]


def table(name, encoding="utf-8", **columns):
    pd.DataFrame(columns).to_csv(name, index=False, encoding=encoding, lineterminator="\n")
    return name


def lines(name, rows):
    Path(name).write_text("".join(f"{row}\n" for row in rows))
    return name


def encoded(name, words, *, new_encoding):
    cells = texts(words)
    source = table(f"{name}.csv", name, text=cells, label=NAMES)
    return source, "--text text", table(f"{name}-new.csv", new_encoding, text=cells[:8])


def objects(name, flags, **columns):
    rows = pd.DataFrame({"text": texts(), **columns}).to_dict("records")
    return lines(name, map(json.dumps, rows)), flags, name


def labelled(name, labels):
    return table(name, text=texts(), label=labels), "--text text", name


def sources():
    """Return each run's source, its flags, and new data for it."""
    quoted = texts()
    quoted[4], quoted[7] = '"ok 1', 'dud 12"'
    table("rules.csv", text=texts())
    votes = [-1 if row % 3 else code for row, code in enumerate(TRUE * 2)]
    ids = [*range(1, ROWS + 1)] * 2
    table("rules-votes.csv", id=ids, annotator=["a"] * ROWS + ["b"] * ROWS, label=votes)
    kinds = {"label": {"names": ["yes", "no"], "_type": "ClassLabel"}}
    hub = pa.table({"text": texts(), "label": [*TRUE[:-4], *[-1] * 4]})
    metadata = {"huggingface": json.dumps({"info": {"features": kinds}})}
    pq.write_table(hub.replace_schema_metadata(metadata), "hub.parquet")
    spellings = ["{}", "**{}**", "Answer: {}", "I cannot determine"]
    answers = [spellings[row // 2 % 4].format(name) for row, name in enumerate(NAMES)]
    work = {"WorkTimeInSeconds": [5 + 9 * code + row % 3 for row, code in enumerate(TRUE)]}
    status = {"AssignmentStatus": ["Approved", "Rejected", "Approved", "Approved"] * 5}
    return {
        # Taken for Windows-1252.
        "cp1250": encoded("cp1250", [["miły", "śmiech"], ["zły", "błąd"]], new_encoding="utf-8"),
        "cp1252": encoded("cp1252", [["été", "génial"], ["raté", "gâché"]], new_encoding="cp1252"),
        "utf-16": encoded("utf-16", [["да", "ура"], ["нет", "увы"]], new_encoding="utf-16"),  # noqa: RUF001
        "quotes": (
            lines("quotes.tsv", ["text\tlabel", *map("{}\t{}".format, quoted, NAMES)]),
            "--text text",
            "quotes.tsv",
        ),
        "headerless": (
            lines("headerless.tsv", map("{}\t{}".format, texts(), NAMES)),
            "--label no --text 'ok 0'",
            "headerless.tsv",
        ),
        "rules": ("rules.csv", "--text text --votes rules-votes.csv", "rules.csv"),
        "hub": ("hub.parquet", "--text text", "hub.parquet"),
        "answers": labelled("answers.csv", answers),
        "apostrophes": labelled("apostrophes.csv", [("'+ve", "'-ve")[code] for code in TRUE]),
        "batch": (table("batch.csv", **work, **status, label=NAMES), "", "batch.csv"),
        "rejected": objects(
            "rejected.jsonl",
            "",
            label=NAMES,
            _input_hash=[7919 * row**3 for row in range(ROWS)],
            answer=["accept", "accept", "reject", "accept"] * 5,
        ),
        "hot": objects(
            "hot.jsonl",
            "--text text --multi-label '|'",
            label=[[code, 1, code] for code in TRUE],
        ),
        "nested": objects(
            "nested.jsonl",
            "--label answer.choices",
            meta=[{"score": code + row / 50} for row, code in enumerate(TRUE)],
            answer=[{"choices": [name]} for name in NAMES],
        ),
    }


def answer(call, card, action, label=""):
    body = {"row": card["row"], "action": action, "label": label, "reason": card["reason"]}
    return call("decide", body)["card"]


def review_briefly(run):
    with reviewing(run) as call:
        state = call("next", {})
        other = next(name for name in state["classes"] if name != state["card"]["given"])
        answer(call, answer(call, state["card"], "label", other), "drop")


def review_with_second_thoughts(run):
    """Each story is told of two rows in turn, so of a random one and of a doubtful one."""
    stories = [
        ["keep"],
        ["change", "skip"],  # In format 1 the skip erases the answer.
        ["change", "new", "undo"],  # In format 1 the undo leaves no answer.
        ["keep", "change"],
        ["drop", "undo", "new"],
        ["skip"],
        ["skip", "change"],
        ["change", "drop"],
    ]
    with reviewing(run) as call:
        undone = []
        for story in (story for story in stories for _ in range(2)):
            card = call("next", {})["card"]
            other = "no" if card["given"] == "yes" else "yes"
            labels = {"keep": card["given"], "change": other, "new": "maybe"}
            for step in story:
                if step in labels:
                    answer(call, card, "label", labels[step])
                elif step != "undo":
                    answer(call, card, step)
                elif story[-1] == "undo":  # Put off, or the row would be asked again.
                    undone.append(card)
                else:
                    call("undo", {"row": card["row"]})
        for card in undone:
            call("undo", {"row": card["row"]})


def make_reviews():
    rng, true = np.random.default_rng(0), np.arange(40) % 2
    labels = np.array(["yes", "no"])[true ^ (np.arange(40) % 7 == 0)]
    rows = pd.DataFrame({"x": (true + rng.normal(0, 0.3, 40)).round(3), "label": labels})
    rows.to_csv("reviewed.csv", index=False)
    rows.to_parquet("streamed.parquet")
    command("fit reviewed.csv --out reviewed")
    command("fit streamed.parquet --out streamed --memory 1GB")
    for run in ("reviewed", "streamed"):
        review_with_second_thoughts(run)
    command("review reviewed --queue queue.csv --rows 6")
    queue = pd.read_csv("queue.csv")
    queue.assign(label=["yes", "no", "no", "maybe", "", ""]).to_csv("queue.csv", index=False)


def tidy(run):
    """Make paths relative, and keep the record alone."""
    manifest = json.loads((run / "manifest.json").read_text().replace(f"{Path.cwd()}/", ""))
    manifest["features"]["cache"] = "cache"
    (run / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    for path in [*run.glob(".*lock"), *run.glob("*.html"), *run.glob("*.csv")]:
        path.unlink()
    (run / "summary.json").unlink()


def make(folder):
    folder.mkdir()
    with chdir(folder):
        cases = sources()
        for run, (source, flags, _) in cases.items():
            command(f"fit {source} --out {run} {flags}" + " --encoder ngrams" * (run != "batch"))
            review_briefly(run)
        make_reviews()
        for run in [*cases, "reviewed", "streamed"]:
            tidy(Path(run))
    with TemporaryDirectory() as home, chdir(shutil.copytree(folder, Path(home, "copy"))):
        answers = {
            "sources": {
                run: {"source": source, "new": new, "as_read": as_read(run, source, new)}
                for run, (source, _, new) in cases.items()
            },
            "reviews": {name: as_replayed(Path(name).stem, name) for name in REVIEWED},
        }
        command("fit reviewed.csv --out reviewed --checked queue.csv")
        checks = json.loads(Path("reviewed/summary.json").read_text())["checks"]
        answers["refit"] = {name: checks[name] for name in ("checked", "sampled", "changed")}
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
