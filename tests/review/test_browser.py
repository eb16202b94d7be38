import json
import signal
from urllib.parse import urlsplit

import pandas as pd


def test_from_the_first_row_to_the_export(folder, serve, tabs, tickets):
    process, address = serve(folder)
    page, rows = tabs(address), tickets.set_index("id")
    assert urlsplit(address).hostname == "127.0.0.1"
    assert page.inner_text("#content") == rows.text[page.shown]
    assert page.get_attribute("#similar", "open") is None
    assert "%" not in page.inner_text(".choices")

    page.press("ArrowLeft")
    suggestion = page.text_content("#accept bdi")
    accepted = page.press("ArrowRight")
    typed = page.press("Enter", typed="REF")
    page.press("ArrowDown")
    dropped = page.press("Delete")
    mistaken = page.press("Delete")
    page.press("ArrowUp")
    assert page.shown == mistaken
    assert page.press("Enter", typed="fraud") == page.shown  # A new class takes a further key.
    page.keyboard.press("ArrowDown")
    new = page.press("Enter")
    assert page.locator("body i, body img").count() == 0
    assert "<i>refund</i>" in page.inner_text("#recent")

    page.keyboard.press("Control+Enter")
    page.wait_for_selector("text=The model is up to date")
    page.click("#export")
    page.wait_for_selector("text=Rows dropped: 1")

    expected = rows.drop(columns="truth", index=dropped)
    expected.loc[[accepted, typed, new], "label"] = [suggestion, "<i>refund</i>", "fraud"]
    assert (folder / "corrected-1.csv").read_text() == expected.to_csv(lineterminator="\n")
    assert set(pd.read_csv(folder / "corrected-1.csv.changes.csv").by) == {"person"}
    assert json.loads((folder / "summary.json").read_text())["checks"]["checked"] == 4
    process.send_signal(signal.SIGINT)
    assert "Rows checked: 4" in process.stdout.read()
    assert process.wait() == 0


def test_two_tabs_and_a_killed_server_lose_no_answer(folder, serve, tabs):
    process, address = serve(folder)
    one = tabs(address)
    answered = [one.press("ArrowLeft")]
    other = tabs(address)
    answered += [other.press("ArrowLeft"), other.press("ArrowLeft")]
    process.kill()
    process.wait()

    assert other.press("ArrowLeft") == other.shown
    assert "Not saved" in other.inner_text("#fault")

    serve(folder, urlsplit(address).port)
    answered.append(other.press("ArrowLeft"))
    lines = [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]
    assert [line["row"]["id"] for line in lines if line["action"] == "label"] == answered
    assert other.inner_text("#checked") == "4"
    assert other.is_hidden("#fault")


def test_labels_are_toggled_from_the_keyboard(tickets, fit, host, tabs, tmp_path):
    table = tickets.drop(columns="truth").assign(label=tickets.label + ";urgent")
    table.to_csv(tmp_path / "in.csv", index=False)
    folder = fit(tmp_path / "in.csv", tmp_path / "run", multi_label=";").folder
    page, given = tabs(host(folder)), tickets.set_index("id").label

    assert page.press("Enter") == page.shown  # Only a change is saved by Enter.
    assert page.press("Enter", typed="urg") == page.shown
    assert page.locator("#hints [aria-pressed=true] bdi").all_inner_texts() == [given[page.shown]]
    first = page.press("Enter")
    page.press("Enter", typed="urg")
    page.press("Escape")
    kept = page.press("ArrowLeft")
    page.press("Enter", typed="urg")
    page.press("Enter", typed=given[page.shown])
    bare = page.press("ArrowLeft")
    page.click("#export")
    page.wait_for_selector("text=corrected by a person: 2")

    copy = pd.read_csv(folder / "corrected-1.csv", keep_default_na=False).set_index("id").label
    assert copy[[first, kept, bare]].tolist() == [given[first], f"{given[kept]};urgent", ""]
    assert page.locator("body i").count() == 0
