import io
import json
import os
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from redistill import Run
from redistill.review.cards import Neighbours


def answer(client, card, label=None, action="label"):
    body = {"row": card["row"], "action": action, "label": label or card["given"]}
    return client.post("/api/decide", json={**body, "reason": card["reason"]})


def first_card(client):
    return client.post("/api/next", json={}).json["card"]


def refit(client):
    state = client.post("/api/refit", json={}).json
    while "stage" in state["refit"]:
        time.sleep(0.02)
        state = client.get("/api/overview").json
    return state


def logged(folder):
    return [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]


def test_a_refit_measures_the_sample_and_encodes_nothing(folder, connect, tickets, monkeypatch):
    client, truth = connect(folder), tickets.set_index("id").truth
    card = first_card(client)
    gone = card["id"]
    card = answer(client, card, action="drop").json["card"]
    for _ in range(45):
        assert (card["chances"] is None) == (card["reason"] == "random")
        card = answer(client, card, truth[card["id"]]).json["card"]
    monkeypatch.setattr("redistill.inputs.ngrams.NgramEncoder.encode", None)
    assert client.get("/api/overview").json["unfitted"] == 46

    state = refit(client)

    checks = Run.open(folder).summary["checks"]
    assert state["refit"] == {}
    assert "the 45 checked rows" in state["gains"]["basis"]
    assert (checks["checked"], checks["sampled"]) == (45, 45)
    rate = checks["noise_rate"]
    assert rate["low"] < (tickets.label != tickets.truth).mean() < rate["high"]
    assert pd.read_csv(folder / "skipped.csv").id.tolist() == [gone]
    assert "What the checks show" in client.get("/report").text
    monkeypatch.undo()
    assert state["unfitted"] == connect(folder).get("/api/overview").json["unfitted"] == 0


def test_every_row_is_asked_once_and_then_the_review_ends(folder, connect):
    client, asked = connect(folder), []
    card = first_card(client)
    while card:
        asked.append(card["id"])
        card = answer(client, card, action=("label", "skip", "drop")[len(asked) % 3]).json["card"]

    assert len(asked) == len(set(asked)) == 60


def test_two_servers_see_each_other_and_lose_nothing(folder, connect):
    one, other = connect(folder), connect(folder)
    first = first_card(one)
    second = answer(one, first).json["card"]
    third = answer(other, second).json["card"]

    assert answer(one, third).json["tally"]["checked"] == 3
    answered = [line["row"]["id"] for line in logged(folder) if line["action"] == "label"]
    assert answered == [card["id"] for card in (first, second, third)]


def test_an_answer_that_the_disk_refuses_is_not_counted(folder, connect, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    client = connect(folder)
    card = answer(client, first_card(client)).json["card"]
    monkeypatch.setattr(os, "fsync", full)

    assert "No space" in answer(client, card).json["error"]
    assert len(logged(folder)) == 1
    assert first_card(client)["id"] == card["id"]


def test_a_sorted_source_keeps_its_questions_and_an_old_tab_is_refused(
    folder, connect, tickets, tmp_path
):
    card = first_card(connect(folder))
    tickets.drop(columns="truth")[::-1].to_csv(tmp_path / "sorted.csv", index=False)
    client = connect(folder, data=tmp_path / "sorted.csv")

    state = client.post("/api/next", json={}).json
    assert (state["card"]["id"], state["card"]["others"]) == (card["id"], card["others"])
    assert "has changed" in state["warnings"][0]
    assert "Reload" in answer(client, card).json["error"]
    assert not (folder / "decisions.jsonl").exists()


def test_a_refit_leaves_a_newer_fit_alone(folder, first_run, connect, fit):
    client = connect(folder)
    fit(first_run.parent / "tickets.csv", folder, seed=1)

    assert "Another command" in refit(client)["refit"]["error"]
    assert json.loads((folder / "manifest.json").read_text())["options"]["seed"] == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.test"},
        {"Host": "localhost.elsewhere.test"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"},
    ],
)
def test_other_hosts_and_origins_are_refused(folder, connect, headers):
    client = connect(folder)
    body = {"row": first_card(client)["row"], "action": "drop"}

    assert client.get("/api/overview", headers=headers).status_code == 403
    assert client.post("/api/decide", json=body, headers=headers).status_code == 403
    assert not (folder / "decisions.jsonl").exists()


def test_bad_requests_get_a_message_and_record_nothing(folder, connect):
    client = connect(folder)
    good = {"row": first_card(client)["row"], "action": "label", "label": "transfer"}
    faults = [{"row": "99-0"}, {"row": 1}, {"action": "sample"}, {"label": " "}, {"label": "a\nb"}]

    for body in [[], *({**good, **fault} for fault in faults)]:
        assert client.post("/api/decide", json=body).status_code == 400
    assert client.post("/api/decide", data=json.dumps(good)).status_code == 415
    assert not (folder / "decisions.jsonl").exists()


def test_only_the_rows_own_pictures_are_served(connect, tmp_path):
    shades = np.arange(24) * 10
    for shade in shades:
        Image.new("L", (4, 4), int(shade)).save(tmp_path / f"{shade}.png")
    table = pd.DataFrame(
        {"file": [f"{s}.png" for s in shades], "label": np.where(shades < 120, "dark", "light")}
    )
    table.to_csv(tmp_path / "pictures.csv", index=False)
    np.save(tmp_path / "shades.npy", np.column_stack([shades, shades % 7]) / 100)
    Run.fit(tmp_path / "pictures.csv", features=tmp_path / "shades.npy", out=tmp_path / "run")
    client = connect(tmp_path / "run")
    card = first_card(client)
    shade, own = int(card["id"].removesuffix(".png")), f"/pictures/{card['row']}/0"

    assert Image.open(io.BytesIO(client.get(own).data)).getpixel((0, 0)) == (shade,) * 3
    for path in (
        f"/pictures/{card['row']}/1",
        "/pictures/0.png/0",
        "/static/../app.py",
        "/manifest.json",
    ):
        assert client.get(path).status_code == 404
    (tmp_path / f"{shade}.png").write_text("no longer a picture")
    assert client.get(own).status_code == 404


@pytest.mark.parametrize("sparse", [False, True])
def test_similar_rows_are_the_nearest(sparse):
    from scipy.sparse import csr_array

    points = np.random.default_rng(0).normal(size=(30, 4))
    expected = np.argsort(np.linalg.norm(points - points[7], axis=1))[1:6]

    assert Neighbours(csr_array(points) if sparse else points).of(7, 5) == expected.tolist()


def test_a_run_with_votes_and_unlabelled_rows_is_reviewed(tickets, fit, connect, tmp_path):
    tickets[["id", "text"]].to_csv(tmp_path / "in.csv", index=False)
    votes = tickets[:40].melt("id", ["label", "truth"], "annotator", "vote")
    votes.to_csv(tmp_path / "votes.csv", index=False)
    folder = fit(tmp_path / "in.csv", tmp_path / "run", votes=tmp_path / "votes.csv").folder
    client, rows, seen = connect(folder), tickets.set_index("id"), []
    card = answer(client, first_card(client), action="drop").json["card"]
    for _ in range(20):
        seen.append(card)
        card = answer(client, card, rows.truth[card["id"]]).json["card"]

    state = refit(client)

    blank = [card for card in seen if not card["given"]]
    assert {card["id"] for card in blank} == {card["id"] for card in seen} & set(rows.index[40:])
    assert all(card["others"][0] == rows.truth[card["id"]] and not card["votes"] for card in blank)
    assert all(other["given"] for card in seen for other in card["similar"])
    assert (state["refit"], state["unfitted"], state["tally"]["filled"]) == ({}, 0, len(blank))
    assert "Filled in: 20 by a person" in client.post("/api/export", json={}).json["message"]
