"""The next questions, for a spreadsheet or Label Studio, to come back through `--checked`."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from redistill.checks.asking import OVERLAP_EVERY, Asker, for_a_second_opinion, to_settle
from redistill.checks.checked_file import ROW_ID, fingerprint
from redistill.checks.decisions import DISPUTE, OVERLAP
from redistill.checks.leases import OF_QUEUE
from redistill.checks.ledger import Ledger
from redistill.errors import InputError
from redistill.figures.questions import RANDOM
from redistill.report.pictures import SmallPicture
from redistill.review.contents import Contents
from redistill.runs.disputes import in_words as in_dispute
from redistill.runs.reopening import Reopened
from redistill.storage.atomic import write_whole
from redistill.tables.names import name_key
from redistill.tables.spreadsheet import LONGEST_CELL, write_csv
from redistill.tasks.task import in_words

NO_LABELS = "[]"  # An empty cell would be no answer.
_BEFORE = ("id", "label", "given", "suggested")
_AFTER = ("drop", "sampled", "reason", "chance", "fingerprint")
_LONGEST_SIDE = 512
_NOT_SHOWN = (ROW_ID, "reviewer", "sampled", "reason", "chance", "fingerprint")


def write_queue(run: Reopened, out: Path, count: int, reviewer: str = "") -> int:
    """Write up to `count` questions, and return their number.

    Earlier answers from `--checked` are carried over, so that the newest queue holds them all.
    """
    is_for_studio = out.suffix.lower() == ".json"
    if out.exists():
        raise InputError(f"{out} exists, and may hold answers. Pass a new file name to --queue.")
    if is_for_studio and interface_path(out).exists():
        raise InputError(f"{interface_path(out)} exists. Pass a new file name to --queue.")
    if out.suffix.lower() != ".csv" and not is_for_studio:
        raise InputError(f"Give {out} a .csv name for a spreadsheet, or .json for Label Studio.")
    ledger, dataset = run.ledger(), run.dataset
    if is_for_studio and ledger.cells.form in ("number", "tags"):
        raise InputError(f"A queue for Label Studio offers classes. Give {out} a .csv name.")
    beliefs, contents, labels = run.beliefs(dataset), Contents.of(run, dataset), ledger.labels()
    lines = []

    def written(label: str | None) -> str | None:
        return NO_LABELS if label == "" and ledger.cells.blank_is_label else label or None

    with ledger.leases.lock():
        holder = f"queue {out.absolute()}"
        held = ledger.leases.held(but=holder)
        is_any_free = len(held | ledger.decided.keys()) < len(dataset)
        reasons = _reasons(run, ledger, count, reviewer, held if is_any_free else set())
        ledger.leases.take(holder, dataset.positions[list(reasons)].tolist(), OF_QUEUE)
    for row, (reason, chance) in reasons.items():
        position = int(dataset.positions[row])
        key, decision = ledger.finder.key(position), ledger.decided.get(position)
        # On a random row, the model's agreement would invite a rubber stamp.
        suggested = (
            beliefs.other_than(row, key.given)
            if reason == RANDOM
            else in_words(beliefs.suggested[row])
        )
        # An answer to a row that a person chose is asked for afresh, since now it will measure.
        is_afresh = reason in (OVERLAP, DISPUTE) or ledger.is_chosen(position)
        answer = None if is_afresh else labels.get(position)
        before = (key.id, written(answer), key.given, written(suggested))
        is_dropped = position in ledger.dropped() and not is_afresh
        marks = "yes" * is_dropped, "yes" * (reason == RANDOM)
        after = (*marks, reason, "" if chance is None else f"{chance:g}", fingerprint(key))
        cells = contents.cells(row).items()
        inputs = ledger.cells.remarks(dataset, row) | {
            _heading(n): c[:LONGEST_CELL] for n, c in cells
        }
        named = {
            "reviewer": decision.reviewer
            if decision and (answer is not None or is_dropped)
            else reviewer
        }
        named |= {"answers": in_dispute(ledger.decisions(position))} if reason == DISPUTE else {}
        lines.append(
            dict(zip(_BEFORE, before, strict=True))
            | inputs
            | {n: c for n, c in named.items() if c}
            | dict(zip(_AFTER, after, strict=True))
        )
    unanswered = sum(line["label"] is None and not line["drop"] for line in lines)
    if not unanswered:
        raise InputError(f"Every row of {run.folder} is decided, so there is nothing to ask.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if is_for_studio:
        pictures = [next(iter(contents.pictures(row).values()), None) for row in reasons]
        choices = {name: name for name in (*ledger.cells.classes, *ledger.new_classes())}
        choices |= {"None of these": NO_LABELS} if ledger.cells.blank_is_label else {}
        write_tasks(out, lines, pictures, choices, ledger.cells.settings.get("separator"))
    else:
        table = pd.DataFrame(lines, dtype=object)
        write_csv(out, table[[*(name for name in table if name not in _AFTER), *_AFTER]])
    return unanswered


def _reasons(
    run: Reopened, ledger: Ledger, count: int, reviewer: str, held: set[int]
) -> dict[int, tuple[str, float | None]]:
    """Return each row's reason and chance: answers carried over, disputes, and then questions.

    Some questions are rows that another queue holds, or that another reviewer has answered.
    """
    dataset, answers = run.dataset, ledger.answers()
    rows = {at: row for row, at in enumerate(dataset.positions.tolist())}
    carried = {ledger.finder.find(decision.row) for decision in ledger.imported}
    pending = sorted(held - ledger.decided.keys(), key=lambda at: ledger.finder.key(at).hash)
    shared = [at for at in (*pending, *for_a_second_opinion(ledger, reviewer)) if at in rows]
    shared = shared[: count // OVERLAP_EVERY]
    reasons = {
        rows[at]: (
            RANDOM if at in ledger.drawn else _first_reason(ledger, at),
            ledger.chances.get(at),
        )
        for at in rows
        if at in carried and at in answers and at not in shared
    }
    disputed = [at for at in to_settle(ledger) if at in rows][:count]
    reasons |= {rows[at]: (DISPUTE, None) for at in disputed}
    shared = shared[: count - len(disputed)]
    fresh, asked = count - len(disputed) - len(shared), len(disputed)
    asker, taken = Asker(dataset, ledger, run.options.seed), {*shared, *ledger.standing.aside}
    for question in asker.ask(run.beliefs(dataset), ledger, fresh, held):
        position = int(dataset.positions[question.row])
        if shared and asked % OVERLAP_EVERY == OVERLAP_EVERY - 2:
            reasons[rows[shared.pop()]], asked = (OVERLAP, None), asked + 1
        if position not in taken:
            reasons[question.row] = question.reason, ledger.chances.get(position, question.chance)
            asked += position not in ledger.decided
    reasons |= {rows[at]: (OVERLAP, None) for at in shared}
    return reasons


def _first_reason(ledger: Ledger, position: int) -> str:
    """An answer that is carried over must not read as a question that is asked afresh."""
    reason = ledger.decided[position].reason
    return "" if reason in (OVERLAP, DISPUTE) else reason


def _heading(name: str) -> str:
    return (
        f"input {name}"
        if name_key(name) in (*_BEFORE, "votes", "rowid", "reviewer", "answers", *_AFTER)
        else name
    )


def write_tasks(
    out: Path,
    lines: Sequence[Mapping[str, Any]],
    pictures: Sequence[Path | bytes | None],
    choices: Mapping[str, str],
    separator: str | None,
) -> None:
    """Write `lines` for Label Studio. `choices` maps what is shown to what is exported."""
    names = [name for name in dict.fromkeys(chain(*lines)) if name not in ("id", "label", "drop")]
    keys = {
        name: name if name.isidentifier() and name.isascii() else f"input_{at}"
        for at, name in enumerate(names)
    }
    shown = {key: name for name, key in keys.items() if key not in _NOT_SHOWN}
    has_pictures = any(picture is not None for picture in pictures)
    shown = dict(sorted(shown.items(), key=lambda pair: pair[0] in ("given", "suggested", "votes")))
    target, tasks = f"shown_{'picture' if has_pictures else next(iter(shown))}", []
    for line, picture in zip(lines, pictures, strict=True):
        data = {ROW_ID: line["id"]} | {key: line.get(name) or "" for name, key in keys.items()}
        data |= {"shown_picture": _address(picture)} if has_pictures else {}
        labels = line["label"].split(separator) if separator and line["label"] else [line["label"]]
        results = [
            {"from_name": name, "to_name": target, "type": "choices", "value": {"choices": given}}
            for name, given in (("label", labels), ("drop", [line["drop"]]))
            if all(given)
        ]
        tasks.append({"data": data} | ({"annotations": [{"result": results}]} if results else {}))
    view = _interface(shown, target, choices, has_pictures=has_pictures, is_several=bool(separator))
    write_whole(interface_path(out), view)
    write_whole(out, json.dumps(tasks, indent=1).encode())


def interface_path(queue: Path) -> Path:
    return queue.with_suffix(".xml")


def _interface(
    shown: Mapping[str, str],
    target: str,
    choices: Mapping[str, str],
    *,
    has_pictures: bool,
    is_several: bool,
) -> bytes:
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    if has_pictures:
        add(view, "Image", name="shown_picture", value="$shown_picture", maxWidth="512px")
    for key, name in shown.items():
        add(view, "Header", value=name.replace("$", ""), size="5")
        add(view, "Text", name=f"shown_{key}", value=f"${key}")
    add(view, "Header", value="The right label")
    kind = "multiple" if is_several else "single"
    labels = add(view, "Choices", name="label", toName=target, choice=kind, showInline="true")
    for text, label in choices.items():
        text = text.replace("$", "\uff04")  # Or Label Studio takes what follows for a field.
        add(labels, "Choice", {"value": text} | ({} if text == label else {"alias": label}))
    add(
        add(view, "Choices", name="drop", toName=target),
        "Choice",
        value="Drop this row",
        alias="yes",
    )
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode").encode() + b"\n"


def _address(picture: Path | bytes | None) -> str:
    """Label Studio reads no local path, so the task holds a small copy of the picture."""
    small = SmallPicture.of(picture or b"", _LONGEST_SIDE, lossless_side=0, quality=85)
    return small.uri if small else ""
