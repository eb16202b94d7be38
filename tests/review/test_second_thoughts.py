"""In a browser: no way of looking again, hurrying or typing may lose an answer or invent one."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from redistill import Run


def standing(tab):
    """Ask the server what an export would change."""
    lines = tab.evaluate("fetch('/api/list?show=answered').then(reply => reply.json())")
    return {row["id"]: row["earlier"]["label"] for row in lines["page"]["rows"]}


@pytest.fixture
def corrected(folder, host, tabs):
    """A tab in which one row was corrected, with that answer."""
    tab = tabs(host(folder))
    label = tab.text_content("#accept bdi")
    return tab, {tab.press("ArrowRight"): label}


@pytest.mark.parametrize("key", ["ArrowDown", "Escape"])
def test_a_reopened_row_is_left_as_it_is(corrected, key):
    tab, answers = corrected
    waiting = tab.shown
    tab.click("#recent button")
    assert [tab.shown] == list(answers)

    tab.press(key)

    assert (tab.shown, standing(tab)) == (waiting, answers)


def test_undo_restores_the_answer_before_and_redo_the_one_after(corrected, folder, host, tabs):
    tab, answers = corrected
    [(row, label)] = answers.items()
    tab.click("#recent button")
    given = tab.text_content("#keep bdi")
    tab.press("ArrowLeft")
    assert standing(tab) == {row: given}

    tab.press("ArrowUp")
    assert (tab.shown, standing(tab)) == (row, answers)
    assert tab.inner_text("#last") == (
        f"Undid: kept {given} ({row}). It is back to: {given} → {label}"
    )
    tab.press("ArrowUp")
    assert standing(tab) == {}
    tab.press("Shift+ArrowUp", "Control+Shift+Z")
    assert standing(tab) == {row: given}

    later = tabs(host(folder))
    later.press("Control+z")
    later.click("#to-history")
    assert standing(later) == answers
    fates = later.locator("#answers li").evaluate_all("all => all.map(line => line.className)")
    assert fates == ["undone", "stands", "undone", "undone"]


def test_a_double_click_is_one_answer(folder, host, tabs):
    tab = tabs(host(folder))
    first, box = tab.shown, tab.locator("#accept").bounding_box()
    tab.mouse.move(box["x"] + 20, box["y"] + 20)

    for clicks in (1, 2):  # The next row has come by the second.
        tab.mouse.down(click_count=clicks)
        tab.mouse.up(click_count=clicks)
        tab.settle()

    assert list(standing(tab)) == [first]


def test_a_recent_row_comes_into_view_in_a_small_window(folder, host, tabs):
    tab = tabs(host(folder), {"width": 600, "height": 700})
    first, *_ = (tab.press("ArrowLeft") for _ in range(5))

    tab.click("#recent li:last-child button")

    boxes = [tab.locator(part).bounding_box() for part in ("#content", "#accept")]
    assert tab.shown == first
    assert all(0 <= box["y"] <= 700 - box["height"] for box in boxes)


def test_two_windows_on_one_row_get_a_notice(folder, host, tabs):
    address = host(folder)
    one, other = tabs(address), tabs(address)
    assert one.shown != other.shown
    for tab in (one, other):
        tab.evaluate("location.hash = 'list?search=t11'")
        tab.settle()
        tab.click("li[data-id=t11] .open")
    given, label = (one.text_content(f"#{side} bdi") for side in ("keep", "accept"))
    row = one.press("ArrowRight")

    assert other.press("ArrowLeft") == row == other.shown
    assert "Another window has answered this row" in other.inner_text("#fault")
    assert label in other.inner_text("#earlier")
    assert standing(one) == {row: label}

    other.press("ArrowLeft")
    assert standing(one) == {row: given}


def test_a_source_that_is_sorted_while_serving_is_exported(first_run, fit, host, tabs, tmp_path):
    source = shutil.copy(first_run.parent / "tickets.csv", tmp_path)
    tab = tabs(host(fit(source, tmp_path / "run").folder))
    label, row = tab.text_content("#accept bdi"), tab.press("ArrowRight")
    expected = pd.read_csv(source, index_col="id").sort_values("text")
    expected.to_csv(source)

    copy = pd.read_csv(tab.download(), index_col="id")

    expected.loc[row, "label"] = label
    pd.testing.assert_frame_equal(copy, expected)


@pytest.mark.filterwarnings("ignore:The column")
def test_every_match_can_be_reached_and_a_new_class_is_one_step_up(host, tabs, tmp_path):
    cards = ["card_arrival", *(f"card_{number}_lost" for number in range(12))]
    names = np.array([*cards, "request_refund", "Refund_not_showing_up", "top_up_failed"])
    codes = np.arange(64) % 16
    pd.DataFrame({"x": codes + 0.01 * np.arange(64), "label": names[codes]}).to_csv(
        tmp_path / "in.csv", index=False
    )
    tab = tabs(host(Run.fit(tmp_path / "in.csv", out=tmp_path / "run").folder))

    def offered(typed):
        tab.fill("#search", typed)
        known, new = (f"#matches li{kind} bdi" for kind in (":not(.new)", ".new"))
        return sorted(tab.locator(known).all_inner_texts()), tab.locator(new).all_inner_texts()

    assert offered("card") == (sorted(cards), ["card"])
    assert offered("topup") == (["top_up_failed"], ["topup"])
    assert offered("card arrival") == (["card_arrival"], [])
    offered("card")
    last = tab.locator("#matches li:not(.new) bdi").last.inner_text()
    tab.press("ArrowUp", "ArrowUp", "Enter")
    tab.press("ArrowUp", "Enter", typed="refund")
    tab.press("Enter", typed="card arrival")

    lines = map(json.loads, (tmp_path / "run/decisions.jsonl").read_text().splitlines())
    saved = [line["label"] for line in lines if line["action"] == "label"]
    assert saved == [last, "refund", "card_arrival"]
