"""A queue as tasks to import into Label Studio, with the labelling interface that shows them."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from redistill.checks.checked_file import ROW_ID
from redistill.errors import InputError
from redistill.inputs import open_picture
from redistill.storage.atomic import write_whole

_LONGEST_SIDE = 512
_NOT_SHOWN = (ROW_ID, "sampled", "reason", "chance", "fingerprint")


def write_tasks(
    out: Path,
    lines: Sequence[Mapping[str, Any]],
    pictures: Sequence[Path | bytes | None],
    choices: Mapping[str, str],
    separator: str | None,
) -> None:
    """`lines` are those of the CSV queue. `choices` maps what is shown to what is exported."""
    names = [name for name in lines[0] if name not in ("id", "label", "drop")]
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
    with suppress(InputError):
        small, file = open_picture(picture or b""), io.BytesIO()
        small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        small.save(file, "JPEG", quality=85)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return ""
