"""Label Studio's own converter writes the flat formats, and reads what we export."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface

from redistill import Run
from redistill.cli import main
from redistill.runs.reading import read_training
from tests import exports
from tests.exports import CLASSES, LABELS, TEXTS, export

OPTIONS = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
# For each type of result: its control, and a class as its value and as we name it.
TYPES = {
    "choices": (f'<Choices name="topic" toName="t">{OPTIONS}</Choices>', lambda v: [v], str),
    "rating": ('<Rating name="topic" toName="t"/>', len, lambda v: str(len(v))),
    "number": ('<Number name="topic" toName="t"/>', len, lambda v: str(len(v))),
    "taxonomy": (
        f'<Taxonomy name="topic" toName="t"><Choice value="bank">{OPTIONS}</Choice></Taxonomy>',
        lambda v: [["bank", v]],
        "bank > {}".format,
    ),
}


def converted(kind, tasks, form, folder):
    config = f'<View><Text name="t" value="$text"/>{TYPES[kind][0]}</View>'
    Converter(config, str(folder)).convert(str(tasks), str(folder), form, is_dir=False)
    return next(folder.glob("result.*"))


def tasks_of(kind):
    tasks = exports.studio_tasks()
    for result in (one["result"][0] for task in tasks for one in task["annotations"]):
        result |= {"type": kind, "value": {kind: TYPES[kind][1](result["value"]["choices"][0])}}
    return json.dumps(tasks)


@pytest.mark.parametrize("form", ["CSV", "TSV", "JSON_MIN"])
@pytest.mark.parametrize("kind", TYPES)
def test_changing_and_converting_give_the_same_in_either_order(write, tmp_path, kind, form):
    tasks, named = write(tasks_of(kind), "tasks.json"), TYPES[kind][2]
    flat = converted(kind, tasks, form, tmp_path / "flat")

    export(tasks, tmp_path / "changed.json", {1: named("card")})
    export(flat, tmp_path / "out" / flat.name, {1: named("card")})

    dataset = read_training(flat)
    assert (dataset.inputs, dataset.labels.tolist()) == ({"text": TEXTS}, [*map(named, LABELS)])
    theirs = converted(kind, tmp_path / "changed.json", form, tmp_path / "again")
    assert (tmp_path / "out" / flat.name).read_bytes() == theirs.read_bytes()


def test_a_queues_interface_and_tasks_are_valid(write, tmp_path):
    labels = [f"${len(label)} plan" for label in LABELS]
    run = Run.fit(
        write(pd.DataFrame({"text": TEXTS, "label": labels}).to_csv(index=False)),
        out=tmp_path / "run",
        encoder="ngrams",
    )

    CliRunner().invoke(main, ["review", str(run.folder), "--queue", str(tmp_path / "q.json")])

    interface = LabelInterface(next(tmp_path.glob("q*.xml")).read_text())
    interface.validate()
    assert not any(
        "$" in one.attr["value"] for one in interface.get_control("label").labels_attrs.values()
    )
    tasks = json.loads((tmp_path / "q.json").read_text())
    assert tasks
    assert all(interface.validate_task(task) for task in tasks)
    assert sorted(interface.get_control("label").labels) == ["$4 plan", "$5 plan", "$6 plan"]
