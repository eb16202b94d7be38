"""These tests run in Firefox too, where it is installed."""

import os
import shutil
from functools import cache
from pathlib import Path

import pytest

from tests.review.conftest import connect, first_run, fit, folder, host, tabs, tickets  # noqa: F401
from tests.review.test_every_form import table_and_run

AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")


@pytest.fixture(scope="session", params=["chromium", *["firefox"] * bool(FIREFOX)])
def browser(request, browser, playwright):
    if request.param == "chromium":
        return browser
    from playwright.sync_api import Error

    firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
    try:
        firefox.new_context().close()
    except Error:
        pytest.skip(f"Firefox {firefox.version} cannot be driven by this Playwright.")
    return firefox


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    return cache(lambda form: table_and_run(form, tmp_path_factory.mktemp("form"))[1])


@pytest.fixture
def report(browser):
    page = browser.new_page()

    def open_report(run):
        page.goto((run.folder / "report.html").as_uri())
        return page

    yield open_report
    page.close()


@pytest.fixture(scope="session")
def serious_faults():
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs `npm install` in tests.")

    def find(page):
        page.evaluate(f"() => {{ {AXE.read_text(encoding='utf-8')} }}")
        faults = page.evaluate("axe.run().then(found => found.violations)")
        serious = (one for one in faults if one["impact"] in ("serious", "critical"))
        return [(one["id"], one["nodes"][0]["html"][:150]) for one in serious]

    return find
