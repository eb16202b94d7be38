"""In a browser: from a class, a confusion or an annotator to its rows."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from redistill.progress import Observer
from redistill.runs import fitting
from redistill.runs.options import FitOptions
from redistill.tasks.task import Curve
from tests.layout import assert_well_laid_out


def shown(page, part):
    return page.locator(f".error:visible {part}:visible").all_inner_texts()


def ids_of(page):
    lines = page.locator(".error:visible .input").all_text_contents()
    return [int(re.search(r"Row (\d+)", line)[1]) - 1 for line in lines]


@pytest.mark.parametrize("visit", [False], indirect=True, ids=["no script"])
def test_every_class_and_confusion_leads_to_its_rows(visit, make_findings):
    page = visit(make_findings(["a", "b", "c"], text="word " * 400 + "the end"))

    for given, likely in ("ba", "cb", "ac"):
        page.click(f".map [title$='true {likely} labelled {given}'] a")
        assert set(zip(shown(page, ".given"), shown(page, ".suggested"), strict=True)) == {
            (given, likely)
        }
        page.click(f".classes a:text-is('{likely}'), .classes a:has(:text-is('{likely}'))")
        assert set(shown(page, ".given")) == {likely}
    page.locator(".pairs a").first.click()
    assert f"{len(shown(page, '.given'))} rows" == page.locator(".pairs a").first.inner_text()

    row = page.locator(".error:visible").first
    folded = row.bounding_box()["height"]
    row.click()
    assert row.bounding_box()["height"] > 3 * folded
    assert "the end" in row.inner_text()


def test_each_of_many_classes_has_a_row_though_few_are_flagged(visit, make_findings):
    findings = make_findings([f"class {number}" for number in range(150)])
    audit = replace(findings.audit, flagged=findings.audit.flagged & (np.arange(600) < 30))

    page = visit(replace(findings, audit=audit))

    assert page.locator(".classes a").count() == 150
    assert ids_of(page) == np.flatnonzero(audit.flagged).tolist()


def test_rows_are_searched_and_filtered(visit, make_findings):
    findings = make_findings(["cat", "dog"], text="Number")
    page, audit = visit(findings), findings.audit
    row = np.flatnonzero(audit.flagged)[-3]

    page.fill(".browser input", f"{row} number")
    assert f"Number {row}" in shown(page, ".text")
    assert len(shown(page, ".text")) == 1
    page.fill(".browser input", "")
    page.select_option(".browser select", label="Labelled dog, but perhaps cat")
    page.wait_for_selector(".group:target")

    assert ids_of(page) == np.flatnonzero(audit.flagged & (audit.given == "dog")).tolist()


def test_a_reader_learns_what_run_it_is_and_what_to_do(visit, make_findings):
    findings = make_findings(["cat", "dog"])

    page = visit(findings)

    fitted = datetime.fromisoformat(page.get_attribute("time", "datetime"))
    assert 0 <= (datetime.now(UTC) - fitted).total_seconds() < 600
    assert "my run" in page.inner_text("#about")
    assert findings.dataset.origin.digest[:12] in page.inner_text("#about")
    assert "logistic regression" in page.inner_text("#plain")
    assert "the commonest confusion" in page.inner_text("#next")
    for link in page.locator("nav a").all():
        assert page.is_visible(link.get_attribute("href"))
    assert page.is_hidden("#method dl")


def test_with_several_labels_the_flagged_rows_are_listed_and_no_others(visit):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 2))
    has = (points > 0) ^ (rng.random((150, 2)) < 0.05)
    labels = ["|".join(np.array(["east", "north"])[row]) for row in has]
    table = pd.DataFrame(points, columns=["x", "y"]).assign(label=labels)
    run = fitting.fit(table, FitOptions(multi_label="|"), Observer())
    flagged = np.isin(np.arange(150), np.argsort(-run.audit.p_wrong)[:22:2])

    page = visit(replace(run, audit=replace(run.audit, flagged=flagged)))

    assert sorted(ids_of(page)) == np.flatnonzero(flagged).tolist()
    assert page.locator(".labels a").count() == 2
    assert_well_laid_out(page)


def test_with_votes_rows_show_the_audits_suggestion_and_annotators_lead_to_theirs(visit):
    rng, true = np.random.default_rng(0), np.arange(90) % 3
    table = pd.DataFrame(4 * np.eye(3)[true] + rng.normal(0, 0.3, (90, 3)), columns=[*"xyz"])
    names, slips = np.array([*"abc"]), np.arange(90) % 10 == 0
    cast = {"ann": names[true], "bo": names[true], "careless": names[(true + slips) % 3]}
    votes = pd.DataFrame({"id": np.arange(1, 91), **cast}).melt("id", None, "annotator", "label")
    few = votes[:10].assign(annotator="few")
    run = fitting.fit(table, FitOptions(votes=pd.concat([votes, few])), Observer())

    flagged = np.arange(90) < 6
    suggested = np.where(flagged, names[(true + 2) % 3], run.audit.suggested)

    page = visit(replace(run, audit=replace(run.audit, flagged=flagged, suggested=suggested)))

    assert len(shown(page, ".given")) == 6
    pairs = set(zip(shown(page, ".given"), shown(page, ".suggested"), strict=True))
    assert pairs == {("a", "c"), ("b", "a"), ("c", "b")}
    low = page.locator(".annotators tr:has-text('few') td").nth(2).inner_text().split("%")[0]
    assert 60 <= int(low) <= 80  # Ten of ten give 78% by Jeffreys' interval.
    assert page.locator(".annotators a").count() == 4
    page.click(".annotators a:has-text('careless')")
    assert sorted(ids_of(page)) == np.flatnonzero(slips).tolist()
    assert_well_laid_out(page)


def test_tiny_targets_are_spelt_plainly_and_a_tiny_change_looks_flat(visit, make_findings):
    findings = make_findings(np.linspace(1e-5, 9e-5, 50).tolist())
    curve = Curve("Error", "Round", "RMSE", [1, 2, 3], {"ours": [0.500002, 0.5, 0.500001]})

    page = visit(replace(findings, curves=[curve]))
    page.click("#method summary")

    assert not re.search(r"\de[-−+]\d|\.e", page.text_content("main"))
    heights = [dot.bounding_box()["y"] for dot in page.locator(".curve circle").all()]
    assert len(heights) == 3
    assert np.ptp(heights) < 1
    assert_well_laid_out(page)
