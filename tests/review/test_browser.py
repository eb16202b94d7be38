import json
import signal
from urllib.parse import urlsplit

import pandas as pd
import pytest


@pytest.fixture
def tabs(browser):
    context = browser.new_context()
    context.set_default_timeout(120_000)
    surprises = []

    def open_tab(address):
        page = context.new_page()
        page.on("dialog", lambda dialog: surprises.append(dialog.message))
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("request", lambda r: r.url.startswith(address) or surprises.append(r.url))
        page.goto(address)
        page.wait_for_selector("#question")
        return page

    yield open_tab
    context.close()
    assert surprises == []


def shown(page):
    return page.get_attribute("#question", "data-id")


def press(page, key, typed=""):
    """Answer the row on the page, wait until the page has dealt with that, and return its id."""
    row = shown(page)
    page.keyboard.type(typed)
    page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")
    return row


def test_from_the_first_row_to_the_export(folder, serve, tabs, tickets):
    process, address = serve(folder)
    page, rows = tabs(address), tickets.set_index("id")
    assert urlsplit(address).hostname == "127.0.0.1"
    assert page.inner_text("#content") == rows.text[shown(page)]
    assert page.get_attribute("#similar", "open") is None
    assert "%" not in page.inner_text(".choices")

    press(page, "ArrowLeft")
    suggestion = page.text_content("#accept bdi")
    accepted = press(page, "ArrowRight")
    typed = press(page, "Enter", "REF")
    press(page, "ArrowDown")
    dropped = press(page, "Delete")
    mistaken = press(page, "Delete")
    press(page, "ArrowUp")
    assert shown(page) == mistaken
    assert press(page, "Enter", "fraud") == shown(page)  # A new class takes a further key.
    page.keyboard.press("ArrowDown")
    new = press(page, "Enter")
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
    answered = [press(one, "ArrowLeft")]
    other = tabs(address)
    answered += [press(other, "ArrowLeft"), press(other, "ArrowLeft")]
    process.kill()
    process.wait()

    assert press(other, "ArrowLeft") == shown(other)
    assert "Not saved" in other.inner_text("#fault")

    serve(folder, urlsplit(address).port)
    answered.append(press(other, "ArrowLeft"))
    lines = [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]
    assert [line["row"]["id"] for line in lines if line["action"] == "label"] == answered
    assert other.inner_text("#checked") == "4"
    assert other.is_hidden("#fault")


def test_labels_are_toggled_from_the_keyboard(tickets, fit, serve, tabs, tmp_path):
    table = tickets.drop(columns="truth").assign(label=tickets.label + ";urgent")
    table.to_csv(tmp_path / "in.csv", index=False)
    folder = fit(tmp_path / "in.csv", tmp_path / "run", multi_label=";").folder
    page, given = tabs(serve(folder)[1]), tickets.set_index("id").label

    assert press(page, "Enter") == shown(page)  # Only a change is saved by Enter.
    assert press(page, "Enter", "urg") == shown(page)
    assert page.locator("#hints [aria-pressed=true] bdi").all_inner_texts() == [given[shown(page)]]
    first = press(page, "Enter")
    press(page, "Enter", "urg")
    press(page, "Escape")
    kept = press(page, "ArrowLeft")
    press(page, "Enter", "urg")
    press(page, "Enter", given[shown(page)])
    bare = press(page, "ArrowLeft")
    page.click("#export")
    page.wait_for_selector("text=corrected by a person: 2")

    copy = pd.read_csv(folder / "corrected-1.csv", keep_default_na=False).set_index("id").label
    assert copy[[first, kept, bare]].tolist() == [given[first], f"{given[kept]};urgent", ""]
    assert page.locator("body i").count() == 0
