import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

import redistill
from redistill.cli import main
from redistill.cli.terminal import Terminal
from redistill.progress import Observer
from redistill.review import Session
from redistill.review.refitting import refit
from redistill.runs.reopening import reopen
from redistill.train.options import METHODS
from redistill.workflow import publish

NAMES = ["left", "middle", "right"]


def write_pictures(folder, count, wrong, seed):
    """A bright column in one of three places. The first `wrong` are filed under the next class."""
    rng = np.random.default_rng(seed)
    for row in range(count):
        pixels = rng.integers(60, size=(9, 9), dtype=np.uint8)
        pixels[:, 3 * (row % 3) : 3 * (row % 3) + 3] += 150
        place = folder / NAMES[(row + (row < wrong)) % 3]
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(place / f"{row}.png")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    write_pictures(folder / "train", 150, wrong=21, seed=0)
    write_pictures(folder / "test", 45, wrong=0, seed=1)
    whole = (folder / "train/left/21.png").read_bytes()
    (folder / "train/left/broken.png").write_bytes(whole[:60])
    return folder


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


@pytest.mark.parametrize("seed", range(3))
def test_train_writes_a_run_that_finds_wrong_labels_and_predicts(data, tmp_path, seed):
    out, flags = tmp_path / "run", ["--rounds", 6, "--seed", seed]
    done = run("train", data / "train", "--test", data / "test", *flags, "--out", out)
    assert done.exit_code == 0, done.output

    summary, labels = summary_of(out), pd.read_csv(out / "labels.csv")
    rows = labels["id"].str.extract(r"(\d+)\.png")[0].astype(int)
    assert (rows[:21] < 21).sum() >= 17
    assert (labels["flagged"] == (rows < 21)).mean() > 0.95
    assert summary["test"]["accuracy"] > 0.9
    assert summary["verdict"]["basis"] == "test set"
    assert [list(curve["lines"]) for curve in summary["curves"]] == [["ours", "plain"]] * 2
    assert "Learning curves" in (out / "report.html").read_text()
    assert "broken.png" in (out / "skipped.csv").read_text()

    answers = redistill.Run.open(out).predict_frame(data / "test")
    hits = answers["predicted"] == answers["id"].str.split("/").str[0]
    assert hits.mean() == summary["test"]["accuracy"]
    assert answers["confidence"].mean() > 0.8


@pytest.mark.parametrize("method", [name for name in METHODS if name != "n2n"])
def test_every_method_trains(method, data, tmp_path):
    done = run("train", data / "test", "--method", method, "--rounds", 2, "--out", tmp_path)
    assert done.exit_code == 0, done.output
    assert summary_of(tmp_path)["method"] == METHODS[method].title


def test_mixed_precision_is_asked_for_by_a_flag(data, tmp_path, monkeypatch):
    seen, autocast = set(), torch.autocast
    monkeypatch.setattr(
        torch,
        "autocast",
        lambda *args, enabled: seen.add(enabled) or autocast(*args, enabled=enabled),
    )

    done = run(
        "train", data / "test", "--method", "ce", "--rounds", 1, "--bfloat16", "--out", tmp_path
    )

    assert done.exit_code == 0, done.output
    assert True in seen


def test_several_values_of_lambda0_are_chosen_among(data, tmp_path):
    values = ["--lambda0", 1e30, "--lambda0", 0.5]
    done = run("train", data / "test", *values, "--rounds", 2, "--out", tmp_path)
    assert done.exit_code == 0, done.output
    assert summary_of(tmp_path)["settings"]["lambda0"] == 0.5


def test_the_same_command_resumes_an_interrupted_run(data, tmp_path, monkeypatch):
    command = ["train", data / "test", "--rounds", 3, "--out"]
    steps = []

    def interrupt_once(self, stage, done, total):
        if stage == "Training":
            steps.append(done)
            if len(steps) == 5:
                raise KeyboardInterrupt

    run(*command, tmp_path / "whole")
    monkeypatch.setattr(Terminal, "progress", interrupt_once)
    assert run(*command, tmp_path / "broken").exit_code == 130
    assert run(*command, tmp_path / "broken").exit_code == 0

    assert steps == [1, 2, 3, 4, 5, 4, 5, 6, 7, 8, 9]
    whole, resumed = (tmp_path / name / "model/network.safetensors" for name in ("whole", "broken"))
    assert whole.read_bytes() == resumed.read_bytes()
    assert not (tmp_path / "broken/.checkpoints").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--xi", 2], "--xi does nothing with --method n2n"),
        (["train", "--method", "coteaching", "--noise-rate", 40], "from 0 to 1"),
        (["train", "--checked", "x.csv"], "pass --method posterior"),
        (["train", "--method", "ce", "--loss", "sce"], "pass --method n2n"),
        (["train", "--device", "tpu"], "cpu or cuda"),
        (["train/left/21.png"], "takes a folder"),
        (["test", "--lambda0", 1e30], "Lower lambda0"),
    ],
)
def test_a_fault_gets_one_message_and_no_run(arguments, message, data, tmp_path):
    done = run("train", data / arguments[0], *arguments[1:], "--out", tmp_path)
    assert done.exit_code == 1
    assert message in done.output
    assert not (tmp_path / "manifest.json").exists()


def test_n2n_regularises_another_methods_loss_with_its_flags(data, tmp_path):
    flags = ["--loss", "distill", "--xi", 0.5, "--rounds", 2]
    done = run("train", data / "test", *flags, "--out", tmp_path)
    assert done.exit_code == 0, done.output
    assert summary_of(tmp_path)["method"] == "N2N over the loss of Self-distillation"
    assert summary_of(tmp_path)["settings"]["xi"] == 0.5


def test_the_posterior_takes_checks_and_its_run_is_reviewed(data, tmp_path):
    out, queue, checked = tmp_path / "run", tmp_path / "queue.csv", tmp_path / "checked.csv"
    checked.write_text("id,label\nmiddle/0.png,left\nleft/30.png,blank\n")
    flags = ["--method", "posterior", "--rounds", 4, "--checked", checked, "--no-compare"]
    done = run("train", data / "train", "--test", data / "test", *flags, "--out", out)
    assert done.exit_code == 0, done.output

    labels = pd.read_csv(out / "labels.csv").set_index("id")
    rows = labels.index.str.extract(r"(\d+)\.png")[0].astype(int).to_numpy()
    assert (labels["flagged"] == (rows < 21)).mean() > 0.95
    assert labels.loc["middle/0.png", ["status", "suggested"]].tolist() == ["checked", "left"]
    assert redistill.Run.open(out).classes.tolist() == ["blank", *NAMES]
    assert "`redistill train` command again" in run("review", out, "--queue", queue).output

    session, stages = Session(reopen(out, Observer()), publish), set()
    for _ in range(45):
        card = session.next_card()
        true = NAMES[int(re.search(r"(\d+)\.png", card["id"])[1]) % 3]
        session.decide(card["row"], "label", true, card["reason"])
    reopened = reopen(out, Observer())
    refitted = refit(reopened, None, reopened.ledger(), Observer(lambda at, *_: stages.add(at)))
    summary = publish(refitted, out)

    assert "Training" in stages
    assert not any("teacher" in stage for stage in stages)
    assert summary["checks"]["checked"] == 47
    assert (
        summary["checks"]["noise_rate"]["low"] < 22 / 150 < summary["checks"]["noise_rate"]["high"]
    )
    assert summary["checks"]["accuracy"] is None  # The network has seen those rows.
    assert summary["test"]["accuracy"] > 0.9


def test_a_run_of_another_method_names_the_one_to_review(data, tmp_path):
    run("train", data / "test", "--method", "ce", "--rounds", 1, "--out", tmp_path)
    assert "--method posterior" in run("review", tmp_path).output
