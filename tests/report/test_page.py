from dataclasses import replace

import numpy as np
import pytest

from redistill.figures.verdict import Verdict
from redistill.tasks.task import Curve
from tests.layout import assert_well_laid_out

MARKUP = '"><img src=x onerror=alert(1)></style><script>alert(1)</script>{{ 7 * 7 }}'


def names(count):
    return [f"a_long_name_without_any_space_in_it_{index:03}" for index in range(count)]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_verdict_comes_first_with_its_interval_and_limits(visit, make_findings):
    page = visit(make_findings(["cat", "dog"]))

    sections = page.locator("main > section").evaluate_all("all => all.map(s => s.id)")
    assert sections == ["verdict", "next", "errors", "flips", "classes", "method"]
    verdict = page.locator(".verdict").inner_text()
    for words in ("Helped", "+5.0 points", "+2.0 to +8.0", "given labels", "cannot see"):
        assert words in verdict
    zero, eight = (centre(page.locator(".interval text", has_text=t))[0] for t in "08")
    gain = centre(page.locator(".interval circle"))[0]
    assert 8 * (gain - zero) / (eight - zero) == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("classes", [2, 10, 26, 150])
def test_nothing_spills_sideways_on_a_phone_or_a_desktop(visit, make_findings, classes):
    page = visit(make_findings(names(classes), text="unbroken" * 200))
    page.locator("details").evaluate_all("all => all.forEach(d => d.open = true)")

    assert_well_laid_out(page)
    for width in (360, 720):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".classes tbody tr").count() == classes
    assert page.locator(".map .flip").count() >= page.locator(".pairs tbody tr").count() > 0


def test_a_flip_is_drawn_in_its_true_row_and_given_column(visit, make_findings):
    page = visit(make_findings(["a", "b", "c"]))

    cells = page.locator(".map tbody tr").first.locator("td")

    assert [cell.get_attribute("class") for cell in cells.all()] == ["right", "flip", None]
    assert cells.nth(1).get_attribute("title").endswith("of true a labelled b")


def test_more_errors_open_on_request(visit, make_findings):
    page = visit(make_findings(["cat", "dog"]))
    assert page.locator(".error:visible").count() == 12

    page.click(".rest a")

    assert page.locator(".error:visible").count() == 120


def test_markup_in_users_text_shows_as_text(visit, make_findings):
    findings = make_findings([MARKUP, "plain"], text=MARKUP)
    dataset = replace(findings.dataset, notes=(MARKUP,), warnings=(MARKUP,))

    page = visit(replace(findings, dataset=dataset, title=MARKUP))

    page.click("#method summary")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    for place in ("h1", ".warning", ".error .text", ".pairs", ".classes", "#method"):
        assert MARKUP in page.locator(place).first.inner_text()


def test_pictures_are_inside_the_page_and_a_lost_one_is_said(visit, make_findings, picture):
    findings = make_findings(["cat", "dog"])
    pictures = [picture] * len(findings.dataset)
    pictures[findings.audit.flagged.argmax()] = b"no longer a picture"

    page = visit(replace(findings, pictures=pictures))

    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [224] * 119
    assert "could not be read" in page.locator(".error").first.inner_text()


def test_a_numeric_target_gets_a_scatter_and_no_class_sections(visit, make_findings):
    verdict = Verdict("worse", "test set", "RMSE", -0.5, -0.8, -0.2, 100)

    page = visit(make_findings(np.linspace(-5, 5, 50).tolist(), verdict=verdict))

    assert page.locator("#flips, #classes").count() == 0
    assert page.locator(".scatter .series-1 circle").count() == 120
    assert "RMSE is 0.5 higher" in page.locator(".verdict.worse").inner_text()
    zero = centre(page.locator(".interval text", has_text="plain"))[0]
    assert centre(page.locator(".interval circle"))[0] < zero


def test_learning_curves_are_drawn_to_scale_without_a_verdict(visit, make_findings):
    lines = {"given": [0.2, np.nan, 0.6], "test": [0.4] * 3}
    curve = Curve("Learning", "Round", "Accuracy", [1, 2, 3], lines, percent=True)

    page = visit(replace(make_findings(["cat", "dog"], verdict=None, xi=[]), curves=[curve]))
    page.click("#method summary")

    assert "No verdict" in page.locator(".verdict").inner_text()
    assert page.locator(".key").all_inner_texts() == ["given", "test"]
    heights = [centre(dot)[1] for dot in page.locator(".curve .series-0 circle").all()]
    ticks = [centre(page.locator(".curve text", has_text=t))[1] for t in ("20%", "60%")]
    assert heights == pytest.approx(ticks, abs=2)


def test_near_certain_errors_are_shown_from_each_label_in_turn(visit, make_findings):
    findings = make_findings(["a", "b", "c"])
    chances = {"a": 1.0, "b": 0.999, "c": 0.9}
    p_wrong = np.array([chances[label] for label in findings.audit.given])

    page = visit(replace(findings, audit=replace(findings.audit, p_wrong=p_wrong)))

    assert page.locator(".error:visible .given").all_inner_texts() == ["a", "b"] * 6
