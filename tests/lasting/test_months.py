"""Six months of one run, as `benchmarks.months` plays them."""

import json
import subprocess
import sys
import time
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd

from benchmarks.months import play
from redistill import Run

SEEDS = 4


def assert_every_answer_is_accounted_for(month):
    rows = Run.open(month.run).labels.set_index("id")
    in_force = rows.suggested[rows.status == "checked"].to_dict()
    listed = month.run / "disputes.csv"
    named = pd.read_csv(listed).set_index("id").why.to_dict() if listed.exists() else {}
    for row, label in month.answers.items():
        assert in_force.get(row) == label or named[row] in ("edited or removed", "relabelled since")
    assert in_force.items() <= month.answers.items()


def answer_and_be_killed(month):
    """Three windows each answer a row. The server is then killed, and so is a fit."""
    command = [sys.executable, "-m", "redistill"]
    server = subprocess.Popen(
        [*command, "review", month.run, "--no-browser", "--port", "0"], stdout=subprocess.PIPE
    )
    address, truth = (
        server.stdout.readline().split()[-1].decode(),
        month.table.set_index("id").truth,
    )

    def post(name, path, body):
        headers = {"Content-Type": "application/json", "X-Window": name, "X-Reviewer": name}
        with urlopen(Request(f"{address}api/{path}", json.dumps(body).encode(), headers)) as reply:
            return json.load(reply)

    cards = {name: post(name, "next", {})["card"] for name in ("first", "second", "third")}
    assert len({card["id"] for card in cards.values()}) == 3
    for name, card in cards.items():
        month.answers[card["id"]] = label = truth[card["id"]]
        answer = {"row": card["row"], "action": "label", "label": label, "reason": card["reason"]}
        post(name, "decide", answer)
    server.kill()
    server.communicate()
    fit = subprocess.Popen([*command, "fit", month.run.parent / "data.csv", "--out", month.run])
    while fit.poll() is None and not (month.run / ".staging").exists():
        time.sleep(0.002)
    fit.kill()
    fit.wait()


def test_six_months_lose_no_answer_and_state_the_share_of_wrong_labels(tmp_path_factory):
    holds = []
    for seed in range(SEEDS):
        for step, month in enumerate(play(tmp_path_factory.mktemp("months"), seed)):
            assert_every_answer_is_accounted_for(month)
            low, high = month.summary["noise_range"]
            holds.append(low <= month.wrong <= high)
            if step % 2:
                assert high - low < 0.25
            if (seed, step) == (0, 5):
                answer_and_be_killed(month)
        assert len((month.run / "history.jsonl").read_text().splitlines()) >= 12
        assert [one["name"] for one in month.summary["reviewers"]["each"]] == [
            "first", "second", "third",
        ]  # fmt: skip

    assert np.mean(holds) >= 0.92
