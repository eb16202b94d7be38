"""Every figure leads to the right rows."""

import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill import Run
from redistill.cli import main
from tests.layout import DESKTOP, FAULTS, PHONE

NAMES = ["ABBREVIATION", "DESCRIPTION", *(f"a_class_with_a_long_name_{at}" for at in range(16))]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Many classes and columns, with a confusion too large for the page, and a class of one row."""
    rng, home = np.random.default_rng(0), tmp_path_factory.mktemp("wide")
    true = np.r_[np.zeros(1500, int), np.arange(900) % 18]
    table = pd.DataFrame(5 * np.eye(18)[true] + rng.normal(size=(2400, 18)) / 2).add_prefix("x")
    table["label"] = np.array(NAMES, object)[true + (true == 0) * (rng.random(2400) < 0.33)]
    table.loc[2399, "label"] = "rare"
    table.round(3).to_csv(home / "data.csv", index=False)
    return Run.fit(
        home / "data.csv", out=home / "run", label_kind="judged", test=table[1::9].assign(x5=0.0)
    )


def test_a_gross_target_is_pinned_at_the_edge_and_leads_to_its_row(report, tmp_path):
    x = np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"x": x, "target": 125 + 10 * x + np.sin(np.arange(300))})
    table.loc[[7, 20, 40], "target"] = [170.5, -999, 60.5]
    page = report(Run.fit(table, out=tmp_path, label_kind="judged"))
    assert page.locator(".scatter g.series-0").bounding_box()["height"] > 120
    assert page.locator(".error").first.get_attribute("data-id") == "21"
    page.click(".scatter a[aria-label='Row 21'] .pinned")
    assert "999" in page.inner_text(".error:target:visible")


def test_a_poor_annotator_is_named_and_shown_by_their_own_votes(report, tmp_path):
    rng, true = np.random.default_rng(0), np.arange(200) % 3
    table = pd.DataFrame(4 * np.eye(3)[true] + rng.normal(size=(200, 3))).add_prefix("x")
    rates = {"ann": 0.05, "bo": 0.05, "cy": 0.6}
    votes = {k: np.array([*"abc"])[(true + (rng.random(200) < r)) % 3] for k, r in rates.items()}
    page = report(Run.fit(table, out=tmp_path, votes=pd.DataFrame(votes)))
    page.click("#next a:has-text('cy')")
    rows = page.locator(".error:visible").evaluate_all("all => all.map(row => row.dataset.id)")
    said = page.locator(".vote:visible").all_inner_texts()
    assert said == [f"cy said {votes['cy'][int(row) - 1]}" for row in rows] != []


def test_a_link_says_how_many_of_its_rows_are_here(report, wide):
    page = report(wide)
    total = (link := page.locator(".pairs a").first).inner_text()
    link.click()
    assert f"{page.locator('.error:visible').count()} of {total}" in page.inner_text(
        ".group:target"
    )


def test_a_row_is_found_by_its_id_and_a_filter_keeps_the_search(report, wide):
    page = report(wide)
    name = page.locator(".error").nth(30).get_attribute("data-id")
    page.fill(".browser input", f"Row {name}")
    assert page.locator(".error:visible .row-id").all_inner_texts() == [f"Row {name}"]
    page.focus(".browser select")
    page.keyboard.press("ArrowDown")
    page.wait_for_selector("#all:target")
    page.wait_for_selector(".browser select:focus")
    assert page.input_value(".browser input") == f"Row {name}"
    page.fill(".browser input", "Row 99999")
    assert "Not on this page" in page.inner_text(".browser output")


def test_a_class_that_was_not_judged_has_no_figure_and_the_verdict_is_given_once(report, wide):
    page = report(wide)
    assert "%" not in page.text_content(".classes tr:has-text('rare')")
    assert page.locator(".map tbody tr").last.inner_text().split() == ["rare"]
    assert page.inner_text("#verdict").count("95% interval") <= 1


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_no_name_is_cut_off_or_broken(report, wide, screen):
    page = report(wide)
    page.set_viewport_size(screen)
    is_cut = "x => x.scrollWidth > x.clientWidth + 1 || x.scrollHeight > x.clientHeight + 3"
    assert page.locator(".map th span").evaluate_all(f"all => all.filter({is_cut}).length") == 0
    assert page.evaluate(FAULTS) == []


def test_a_phone_explains_only_the_columns_that_it_shows(report, fitted):
    page = report(fitted("several labels"))
    assert page.inner_text("#labels").count("Average precision") == 2
    page.set_viewport_size(PHONE)
    assert "Average precision" not in page.inner_text("#labels")
    assert page.evaluate(FAULTS) == []


def test_the_commands_work_as_printed(report, tickets, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets.to_parquet("tickets.parquet")
    page = report(fit("tickets.parquet", "audits/week new"))
    review, export = (
        shlex.split(one)[1:] for one in page.locator("#next code").all_inner_texts()[:2]
    )
    for words in ([*review, "--queue", "queue.csv"], export):
        assert CliRunner().invoke(main, words).exit_code == 0
    assert pd.read_parquet("corrected.parquet").equals(tickets)


@pytest.mark.parametrize("form", ["texts", "pictures", "votes", "several labels", "numbers"])
def test_axe_finds_no_serious_fault(form, report, fitted, serious_faults):
    page = report(fitted(form))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert serious_faults(page) == []
