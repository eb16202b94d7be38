"""No answer is given or replaced unseen."""

import shutil

import numpy as np
import pandas as pd
import pytest

from redistill import Run
from redistill.progress import Observer
from redistill.runs.reopening import reopen

NARROW = {"width": 600, "height": 700}


def answers(folder):
    return {f"t{at:02}": one for at, one in reopen(folder, Observer()).ledger().answers().items()}


def test_an_answer_to_many_leaves_out_those_answered_unless_asked(folder, host, tabs):
    tab = tabs(host(folder))
    tab.click("#to-fix")
    tab.press("ArrowLeft", "ArrowLeft", "Delete")
    before = answers(folder)
    tab.click("#to-list")
    tab.choose("show", value="flagged")
    tab.click("#select-all")
    assert "replace 3 answers" in tab.inner_text("#bulk-answered")
    tab.click("#bulk-accept")
    assert "Left, as they have your answer: 3 rows" in tab.inner_text("#last")
    assert before.items() < answers(folder).items()

    tab.click("#select-all")
    tab.check("#bulk-replace")
    tab.click("#bulk-drop")
    assert set(answers(folder).values()) == {None}
    tab.click("#select-all")
    assert not tab.is_checked("#bulk-replace")


def test_the_selection_follows_a_row_that_is_answered_meanwhile(folder, host, tabs):
    tab = tabs(host(folder))
    tab.click("#to-list")
    tab.choose("show", value="open")
    for name in (six := tab.listed[:6]):
        tab.check(f"li[data-id={name}] input")
    tab.click(f"li[data-id={six[0]}] .open")
    tab.press("Delete")
    assert tab.inner_text("#selected") == "5 selected"
    tab.click("#bulk-keep")
    assert tab.text_content("#fault") == ""
    assert [answers(folder)[name] is None for name in six] == [True, *[False] * 5]


def test_keys_in_a_filter_change_only_the_filter(folder, host, tabs):
    tab = tabs(host(folder))
    tab.press("ArrowLeft")
    before = answers(folder)
    tab.focus("[name=label]")
    tab.press("ArrowDown", "ArrowDown", "ArrowUp", "t")
    assert (tab.input_value("[name=label]"), tab.input_value("#search")) == ("transfer", "")
    assert answers(folder) == before
    assert "skipped" not in tab.inner_text("#counts")


def test_a_key_only_brings_back_a_row_that_is_out_of_view(folder, host, tabs):
    tab = tabs(host(folder), NARROW)
    tab.press(*["ArrowLeft"] * 4)
    for key in ("ArrowDown", "ArrowRight", "Delete", "ArrowUp"):
        tab.evaluate("scrollTo(0, 1e5)")
        assert tab.press(key) == tab.shown
    assert len(answers(folder)) == 4
    assert tab.press("ArrowLeft") != tab.shown


def test_one_delete_too_many_does_nothing(folder, host, tabs):
    tab = tabs(host(folder))
    tab.press("Home", "Delete", "Delete", "Delete", typed="ab")
    assert answers(folder) == {}
    tab.press("ArrowLeft", "Delete")
    assert None in answers(folder).values()


def test_a_double_click_undoes_one_step(folder, host, tabs, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Playwright cannot send Firefox a double click.")
    tab = tabs(host(folder))
    tab.press("ArrowLeft", "ArrowLeft")
    tab.page.click("#undo", click_count=2, delay=150)
    tab.settle()
    assert len(answers(folder)) == 1


def test_a_new_class_comes_last_is_announced_and_can_be_filtered_by(folder, host, tabs):
    tab = tabs(host(folder))
    tab.press(typed="r")
    second = tab.locator("#matches li").nth(1).inner_text()
    first = tab.press("ArrowDown", "Enter")
    new = tab.press("ArrowUp", "Enter", typed="ref")
    assert answers(folder) == {first: second, new: "ref"}
    assert "New class: ref" in tab.inner_text("#last")
    tab.click("#to-list")
    tab.choose("label", value="ref")
    assert tab.listed == [new]


def test_back_closes_an_opened_row(folder, host, tabs):
    tab = tabs(host(folder))
    tab.click("#to-list")
    for close in (lambda: tab.evaluate("history.back()"), lambda: tab.press("Escape")):
        tab.click("#rows li[data-id] .open")
        close()
        tab.wait_for_selector("#list:visible")
    tab.evaluate("history.back()")
    tab.wait_for_selector("#to-teach[aria-current]")


def test_a_number_far_from_the_others_is_asked_about(fitted, host, tabs, tmp_path):
    tab = tabs(host(folder := shutil.copytree(fitted("numbers").folder, tmp_path / "run")))
    tab.press("Enter", typed="12650")
    assert "Press Enter again" in tab.inner_text("#matches")
    assert answers(folder) == {}
    tab.press("Enter")
    tab.press("Enter", typed="12.5")
    assert sorted(map(float, answers(folder).values())) == [12.5, 12650]


def test_a_narrow_window_has_one_line_of_tabs_and_export_in_view(folder, host, tabs):
    for width in (360, 600):
        tab = tabs(host(folder), NARROW | {"width": width})
        tab.click("#to-list")
        assert tab.locator("nav").bounding_box()["height"] < 50
        redo, refit, export = (
            tab.locator(n).bounding_box() for n in ("#redo", "#refit", "#export")
        )
        assert redo["x"] + redo["width"] < refit["x"] < export["x"] < width - export["width"]
        assert 600 < export["y"] < 700 - export["height"]


def test_the_page_says_what_has_no_signal_and_what_votes_export(fitted, host, tabs, tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame({"x": rng.random(80), "label": rng.choice([*"ab"], 80)}).to_csv(tmp_path / "a.csv")
    tab = tabs(host(Run.fit(tmp_path / "a.csv", out=tmp_path / "noise").folder))
    assert "no sign was found" in tab.inner_text("#warnings")
    assert not tab.is_visible("#of-votes")
    tab = tabs(host(shutil.copytree(fitted("votes").folder, tmp_path / "votes")))
    assert "majority" in tab.inner_text("#of-votes:visible")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault(scheme, folder, host, tabs, serious_faults):
    tab = tabs(host(folder), scheme=scheme)
    tab.press("ArrowRight")
    tab.press(typed="r")
    for view in ("teach", "fix", "list", "history"):
        tab.click(f"#to-{view}")
        assert serious_faults(tab) == []
