"""Lists, steps of many answers, and what may count as drawn at random."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from redistill import InputError, Run
from redistill.progress import Observer
from redistill.review.queue import write_queue
from redistill.runs.reopening import reopen


def listed(client, **filters):
    return client.get("/api/list", query_string=filters).json["page"]["rows"]


def answer_all(client, rows, label=None):
    answers = {
        row["row"]: {"action": "label", "label": label or row["given"], "seen": row["seen"]}
        for row in rows
    }
    return client.post("/api/decide-many", json={"rows": answers}).json


def ask(client, **queue):
    return client.post("/api/next", json=queue).json


def decide(client, card, action="label", label=None):
    body = {key: card[key] for key in ("row", "reason", "seen")}
    return client.post(
        "/api/decide", json=body | {"action": action, "label": label or card["given"]}
    )


def test_rows_that_a_person_chose_measure_nothing_until_they_are_drawn(folder, connect, tmp_path):
    client = connect(folder)
    first = ask(client)["card"]
    decide(client, ask(client, mode="fix")["card"])
    decide(client, ask(client, mode="teach", filters={"label": "transfer"})["card"])
    answer_all(client, [*listed(client, sort="place")[:40], first])

    state = ask(client)
    assert state["tally"]["sampled"] == 0
    assert (state["card"]["id"], state["card"]["reason"]) == (first["id"], "random")
    write_queue(reopen(folder, Observer()), tmp_path / "queue.csv", 10)
    assert pd.read_csv(tmp_path / "queue.csv").label.isna().all()

    state = decide(client, state["card"]).json
    assert state["tally"]["sampled"] == 1
    assert state["card"]["id"] != first["id"]


def test_an_undo_of_format_1_still_leaves_no_answer(folder, connect):
    client, log = connect(folder), folder / "decisions.jsonl"
    name = decide(client, card := ask(client, mode="fix")["card"]) and card["row"]
    decide(client, client.get(f"/api/rows/{name}").json["card"], "drop")
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    for line in lines:
        line["format"] = 1
        del line["row"]["seen"]

    assert client.post("/api/undo", json={"step": lines[1]["time"]}).json["tally"]["checked"] == 1
    assert json.loads(log.read_text().splitlines()[-1])["format"] == 2

    for action, skipped in (("undo", 0), ("skip", 1)):
        log.write_text(
            "".join(json.dumps(x) + "\n" for x in [*lines, lines[1] | {"action": action}])
        )
        tally = connect(folder).get("/api/overview").json["tally"]
        assert (tally["checked"], tally["dropped"], tally["skipped"]) == (0, 0, skipped)


def test_a_step_of_many_rows_spares_what_another_window_did(folder, connect):
    one, other = connect(folder), connect(folder)
    rows = listed(one, sort="place")[:5]
    answer_all(other, rows[:1], "theirs")

    reply = answer_all(one, rows, "mine")
    assert (reply["answered"], reply["notice"][-6:]) == (4, "1 row.")
    answer_all(other, listed(other, sort="place")[1:2], "theirs")
    assert one.post("/api/undo", json={"step": reply["step"]}).json["rows"] == 3
    answer_all(other, listed(other, sort="place")[2:3], "theirs")
    assert one.post("/api/redo", json={"step": reply["step"]}).json["rows"] == 2

    labels = [row["earlier"]["label"] for row in listed(connect(folder), sort="place")[:5]]
    assert labels == ["theirs"] * 3 + ["mine"] * 2


@pytest.mark.parametrize("source", ["held", "shards"])
def test_the_list_is_what_pandas_would_choose(source, tickets, fit, connect, tmp_path, monkeypatch):
    monkeypatch.setattr("redistill.runs.reopening.SAMPLED_ROWS", 10)
    monkeypatch.setattr("redistill.runs.reopening.MOST_HELD_ROWS", 20)
    monkeypatch.setattr("redistill.review.sheet.BATCH_ROWS", 16)
    monkeypatch.setattr("redistill.review.opinions.BATCH_ROWS", 7)
    table, data = tickets.drop(columns="truth"), tmp_path / "shards"
    data.mkdir()
    for start in (0, 30):
        table[start : start + 30].to_parquet(data / f"{start}.parquet", index=False)
    if source == "held":
        table.to_csv(data := tmp_path / "tickets.csv", index=False)
    audit = fit(data, tmp_path / "run").labels.join(table.text)
    client = connect(tmp_path / "run")

    def ids(**filters):
        return [row["id"] for row in listed(client, **filters)]

    has = audit.text.str.contains
    assert [row["texts"][0][1] for row in listed(client, sort="place")] == table.text.tolist()
    assert ids() == audit.id.tolist()
    assert ids(show="flagged") == audit.id[audit.flagged].tolist() != []
    assert ids(search="WIRE  send") == audit.id[has("wire") & has("send")].tolist() != []
    assert (ids(search="alert(7)"), ids(search=".*"), ids(search="t07")) == (["t07"], [], ["t07"])
    assert ids(label="transfer") == audit.id[audit.given == "transfer"].tolist()
    assert (
        ids(sort="-given") == audit.sort_values("given", ascending=False, kind="stable").id.tolist()
    )
    for row in listed(client)[:6]:
        similar = client.get(f"/api/rows/{row['row']}/similar").json["similar"]
        assert len(similar) == 5
        assert row["id"] not in [other["id"] for other in similar]
    for fault in ({"sort": "size"}, {"show": "some"}):
        assert client.get("/api/list", query_string=fault).status_code == 400

    answer_all(client, listed(client)[:3], "transfer")
    reply = client.post("/api/export", json={}).json
    assert "Wrote" in reply["message"]
    exported = connect(tmp_path / "run").get("/api/overview").json["exported"]
    copy = io.BytesIO(client.get(f"/exports/{exported['name']}").data)
    if source == "held":
        copy = pd.read_csv(copy)
    else:
        archive = zipfile.ZipFile(copy)
        copy = pd.concat(pd.read_parquet(archive.open(name)) for name in archive.namelist())
    assert not exported["isStale"]
    assert copy.label.tolist() == table.label.mask(table.id.isin(audit.id[:3]), "transfer").tolist()
    assert client.get("/exports/summary.json").status_code == 404


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    """Rows 1 to 3 are a hundred times too large, and row 4 has no target."""
    x = np.random.default_rng(0).uniform(1, 5, 80).round(2)
    price = (3 * x + np.random.default_rng(1).normal(0, 0.1, 80)).round(1)
    given = price * np.r_[100, 100, 100, np.nan, np.ones(76)]
    path = tmp_path_factory.mktemp("prices") / "prices.csv"
    pd.DataFrame({"x": x, "price": given.round(1)}).to_csv(path, index=False)
    return path, price


def test_checked_targets_come_from_a_file_and_reach_the_export(prices, connect, tmp_path):
    path, price = prices
    (tmp_path / "checked.csv").write_text(
        f"id;label\n1;7,5\n4;12\n5;{price[4]}\n".replace(".", ",")
    )

    run = Run.fit(path, label="price", checked=tmp_path / "checked.csv", out=tmp_path / "run")

    audit, client = run.labels.sort_index(), connect(run.folder)
    assert audit.suggested[audit.status == "checked"].to_dict() == {0: 7.5, 3: 12, 4: price[4]}
    assert (run.summary["checks"]["checked"], run.summary["checks"]["changed"]) == (3, 1)
    assert client.get("/api/overview").json["unfitted"] == 0
    card = ask(client, mode="fix")["card"]
    assert float(card["others"][0]) == pytest.approx(price[int(card["id"]) - 1], abs=0.5)
    for typed in ("many", "1,234", "inf"):
        assert "is not a number" in decide(client, card, label=typed).json["error"]
    client.post("/api/export", json={})
    expected = path.read_text().splitlines()
    for row, target in ((1, "7.5"), (4, "12")):
        expected[row] = f"{expected[row].split(',')[0]},{target}"
    assert (run.folder / "corrected-1.csv").read_text().splitlines() == expected


def test_a_queue_of_targets_measures_their_errors(prices, tmp_path):
    path, price = prices
    Run.fit(path, label="price", out=tmp_path / "run")
    write_queue(reopen(tmp_path / "run", Observer()), tmp_path / "queue.csv", 50)
    queue = pd.read_csv(tmp_path / "queue.csv")
    queue.assign(label=price[queue.id - 1]).to_csv(tmp_path / "queue.csv", index=False)

    run = Run.fit(path, label="price", checked=tmp_path / "queue.csv", out=tmp_path / "run")

    checks = run.summary["checks"]
    assert (checks["checked"], checks["changed"]) == (50, (queue.id <= 3).sum())
    assert checks["noise_rate"]["low"] < 3 / 79 < checks["noise_rate"]["high"]
    with pytest.raises(InputError, match="data row 2: 'dear' is not a number"):
        Run.fit(path, label="price", checked={1: 3.0, 2: "dear"}, out=tmp_path / "run")
