"""No command writes over what it was given, and a failure leaves no false or broken state."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill import InputError, Run, errors
from redistill.cli import main
from redistill.cli.text import command
from redistill.runs import folder
from tests import exports
from tests.exports import CLASSES, LABELS, TEXTS


def redistill(line):
    return CliRunner().invoke(main, line)


def contents():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.name != ".lock"}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv(home / "train.csv", index=False)
    pd.DataFrame({"text": exports.PHRASES, "label": CLASSES}).to_csv(home / "test.csv", index=False)
    pd.DataFrame({"text": TEXTS}).to_csv(home / "new.csv", index=False)
    Run.fit(home / "train.csv", out=home / "run", encoder="ngrams", test=home / "test.csv")
    assert (
        redistill(["review", str(home / "run"), "--queue", str(home / "queue.csv")]).exit_code == 0
    )
    return shutil.copytree(home, tmp_path_factory.mktemp("kept") / "home"), home


@pytest.fixture(autouse=True)
def _at_home(fitted, monkeypatch):
    kept, home = fitted
    shutil.rmtree(home)
    monkeypatch.chdir(shutil.copytree(kept, home))


@pytest.mark.parametrize(
    "line",
    [
        "predict run new.csv --out train.csv",
        "predict run new.csv --out test.csv",
        "predict run new.csv --out queue.csv",
        "corrupt train.csv --kind random --rate 0.2 --out queue.csv",
        "corrupt train.csv --kind random --rate 0.2 --out run/labels.csv",
        "export run --out train.csv",
        "fit run/labels.csv --label given --text text --out run",
        "fit train.csv --checked run/labels.csv --out run",
    ],
)
def test_an_input_a_source_or_a_queue_is_never_overwritten(line):
    before = contents()

    result = redistill(line)

    assert (result.exit_code, contents()) == (1, before)
    assert "another" in result.output


@pytest.mark.parametrize("step", range(3))
def test_an_interrupted_export_leaves_no_copy_beside_a_false_list(monkeypatch, step):
    assert redistill("export run --out copy.csv").exit_code == 0
    answer = {"id": "1", "label": "login"}
    pd.DataFrame([answer]).to_csv("checked.csv", index=False)
    Run.fit("train.csv", encoder="ngrams", checked="checked.csv")
    steps = iter(range(99))

    def stopping(method):
        def stop_or_go(path, *arguments, **keywords):
            is_final = (
                "copy.csv" in str(arguments[0] if arguments else path)
                and Path(*arguments or [path]).parent.resolve() == Path.cwd()
            )
            if is_final and next(steps) == step:
                raise KeyboardInterrupt
            return method(path, *arguments, **keywords)

        return stop_or_go

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping(Path.replace))
        patch.setattr(Path, "unlink", stopping(Path.unlink))
        assert redistill("export run --out copy.csv").exit_code == 130

    if Path("copy.csv").exists():
        changed = (pd.read_csv("copy.csv").label != LABELS).sum()
        assert changed == len(pd.read_csv("copy.csv.changes.csv"))
    assert redistill("export run --out copy.csv").exit_code == 0
    assert (pd.read_csv("copy.csv").label[0], len(pd.read_csv("copy.csv.changes.csv"))) == (
        "login",
        1,
    )
    assert not list(Path().glob(".*"))


def test_a_folder_that_holds_files_takes_no_copy_of_a_folder():
    Path("shards").mkdir()
    pd.read_csv("train.csv").to_parquet("shards/0.parquet")
    Run.fit("shards", encoder="ngrams")
    assert redistill("export run --out copy").exit_code == 0
    before = contents()

    assert "not a new or empty folder" in redistill("export run --out copy").output
    assert contents() == before


def test_a_run_with_a_damaged_manifest_is_fitted_again_with_its_decisions():
    Run.fit("train.csv", encoder="ngrams", checked={"1": "login"})
    Path("run/checked.jsonl").rename("run/decisions.jsonl")
    Path("run/manifest.json").write_text('{"prod')

    assert "fit again" in redistill("predict run new.csv").output
    assert Run.fit("train.csv", encoder="ngrams").summary["checks"]["checked"] == 1


def hold_open(monkeypatch, methods):
    """As on Windows, where a file that Excel has open can be neither written nor replaced."""

    def refusing(method, is_refused):
        def refuse_or_go(path, *arguments, **keywords):
            if is_refused(path, *arguments[:1]):
                raise PermissionError(13, "The file is in use")
            return method(path, *arguments, **keywords)

        return refuse_or_go

    held = Path("run/labels.csv").absolute()
    rules = {
        "open": lambda path, mode="r": path.absolute() == held and "+" in mode,
        "replace": lambda path, target: Path(target).absolute() == held,
    }
    for name in methods:
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name), rules[name]))


def test_a_file_that_is_open_elsewhere_stops_a_refit_before_it_changes_anything(monkeypatch):
    before = contents()
    hold_open(monkeypatch, ["open", "replace"])

    with pytest.raises(InputError, match=r"labels\.csv is open in another program"):
        Run.fit("train.csv", encoder="ngrams")
    assert contents() == before


def test_a_file_opened_at_the_last_moment_leaves_the_run_usable(monkeypatch):
    with monkeypatch.context() as patch:
        hold_open(patch, ["replace"])
        with pytest.raises(InputError, match=r"labels\.csv is open in another program"):
            Run.fit("train.csv", encoder="ngrams", checked={"1": "login"})

        assert Run.open("run").summary["checks"]["checked"] == 1

    Run.open("run")
    assert "checked" in set(pd.read_csv("run/labels.csv").status)
    assert not Path("run", folder.READY).exists()


def test_printed_commands_use_the_quotes_of_the_platform(monkeypatch):
    assert command("review", "my run") == "redistill review 'my run'"
    monkeypatch.setattr(errors, "IS_WINDOWS", True)
    assert command("fit", r"C:\runs\a", "my run", "|") == r'redistill fit C:\runs\a "my run" "|"'


@pytest.mark.parametrize("name", ["CON", "nul", "Com1.txt"])
def test_a_class_with_a_name_that_windows_reserves_gets_another_folder(picture, tmp_path, name):
    from tests.runs.test_export import export

    for row in range(4):
        picture(f"photos/{'ab'[row % 2]}/{row}.png")

    [path] = export(tmp_path / "photos", tmp_path / "copy", {0: name})

    assert path == f"_{name}/0.png"


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_queue_goes_to_label_studio_and_returns_as_checked(form):
    assert redistill("review run --queue tasks.json --rows 5").exit_code == 0
    tasks, setup = json.loads(Path("tasks.json").read_text()), ElementTree.parse("tasks.xml")
    assert [
        one.get("value") for one in setup.findall(".//Choices[@name='label']/Choice")
    ] == CLASSES
    used = {v[1:] for one in setup.iter() for v in one.attrib.values() if v.startswith("$")}
    assert used <= tasks[0]["data"].keys()
    rows = [TEXTS.index(task["data"]["text"]) for task in tasks]
    answers = ["login", "card", LABELS[rows[2]]]
    if form == "json":
        for number, task in enumerate(tasks):
            notes = [exports.annotation(number, 1, label) for label in answers[number : number + 1]]
            task |= {"id": 900 + number, "annotations": notes}
        Path("back").write_text(json.dumps(tasks).replace('"topic"', '"label"'))
    else:
        own = enumerate(zip(tasks, answers, strict=False))
        lines = [
            t["data"] | {"id": 900 + n, "label": a, "annotator": 1, "annotation_id": n}
            for n, (t, a) in own
        ]
        Path("back").write_text(exports.as_csv(lines))

    labels = Run.fit("train.csv", encoder="ngrams", checked="back").labels

    checked = labels[labels.status == "checked"].suggested.to_dict()
    assert checked == dict(zip(rows, answers, strict=False))


@pytest.mark.filterwarnings("ignore:No row has two labels")
def test_the_next_tasks_carry_over_sets_of_labels_and_drops():
    answers = {"id": [1, 2, 3], "label": ["card|login", "[]", ""], "drop": ["", "", "yes"]}
    pd.DataFrame(answers).to_csv("checked.csv", index=False)
    flags = {"encoder": "ngrams", "multi_label": "|"}
    before = Run.fit("train.csv", checked="checked.csv", **flags).labels
    assert redistill("review run --queue tasks.json --rows 2").exit_code == 0

    after = Run.fit("train.csv", checked="tasks.json", **flags).labels

    assert after[after.status == "checked"].suggested.to_dict() == {0: "card|login", 1: ""}
    assert sorted(after.index) == sorted(before.index) == [0, 1, *range(3, len(TEXTS))]


def test_another_export_of_a_tool_is_checked_by_its_texts_and_not_its_own_numbers():
    tasks = [task | {"id": 1 + number} for number, task in enumerate(exports.studio_tasks()[7:9])]
    Path("project.json").write_text(json.dumps(tasks))

    labels = Run.fit("train.csv", encoder="ngrams", checked="project.json").labels

    assert labels[labels.status == "checked"].suggested.to_dict() == {7: "login", 8: "refund"}


def test_a_frame_of_another_library_gets_a_prediction_for_each_row():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(
        {"text": TEXTS, "kind": LABELS}, schema_overrides={"kind": polars.Categorical}
    )

    assert Run.open("run").predict_frame(frame).predicted.tolist() == LABELS
    assert Run.fit(frame, out="other", encoder="ngrams").predict(frame["text"]).tolist() == LABELS


@pytest.mark.parametrize("form", ["frame", "a.parquet", "a.jsonl"])
def test_a_column_of_embeddings_is_the_input(form):
    codes = np.arange(60) % 3
    vectors = 9 * np.eye(20)[codes] + np.random.default_rng(0).normal(size=(60, 20))
    data = frame = pd.DataFrame({"v": list(vectors), "label": np.array(CLASSES)[codes]})
    if form != "frame":
        data = form
        frame.to_parquet(form) if "parquet" in form else frame.to_json(
            form, orient="records", lines=True
        )

    run = Run.fit(data, out="other")

    assert run.predict(data).tolist() == run.predict(vectors).tolist() == frame.label.tolist()
