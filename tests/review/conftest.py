import os
import shutil
import subprocess
import sys
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from werkzeug.serving import make_server

from redistill import Run
from redistill.progress import Observer
from redistill.review import Session
from redistill.review.app import create_app
from redistill.runs.reopening import reopen
from redistill.workflow import publish
from tests.layout import DESKTOP

TOPICS = {
    "card_lost": ["stolen", "wallet", "missing", "freeze"],
    "<i>refund</i>": ["money", "returned", "charge", "back"],
    "transfer": ["send", "abroad", "recipient", "wire"],
}


@pytest.fixture(scope="session")
def tickets():
    """Texts that hold markup, with their true class. Every sixth label is wrong."""
    rng, names = np.random.default_rng(0), np.array(list(TOPICS))
    codes = np.arange(60) % 3
    words = [" ".join(rng.choice(TOPICS[name], 4)) for name in names[codes]]
    return pd.DataFrame(
        {
            "id": [f"t{row:02}" for row in range(60)],
            "text": [f"{text} <img src=x onerror=alert({row})>" for row, text in enumerate(words)],
            "label": names[(codes + (rng.permutation(60) < 10)) % 3],
            "truth": names[codes],
        }
    )


@pytest.fixture(scope="session")
def fit():
    def fit_table(data, out, **flags):
        return Run.fit(data, out=out, text="text", encoder="ngrams", **flags)

    return fit_table


@pytest.fixture(scope="session")
def first_run(tickets, fit, tmp_path_factory):
    home = tmp_path_factory.mktemp("tickets")
    tickets.drop(columns="truth").to_csv(home / "tickets.csv", index=False)
    return fit(home / "tickets.csv", home / "run").folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "run")


@pytest.fixture(scope="session")
def connect():
    def client(folder, **source):
        return create_app(Session(reopen(folder, Observer(), **source), publish)).test_client()

    return client


@pytest.fixture
def host(connect):
    """Serve a run from this process, which starts sooner than the command."""
    servers = []

    def start(folder):
        server = make_server("127.0.0.1", 0, connect(folder).application, threaded=True)
        servers.append(server)
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return f"http://127.0.0.1:{server.port}/"

    yield start
    for server in servers:
        server.shutdown()


class Tab:
    """A page of the review. Its actions return once the page has dealt with them."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    @property
    def shown(self):
        return self.get_attribute("#question:not([hidden])", "data-id")

    @property
    def listed(self):
        lines = "section:not([hidden]) > ol > li[data-id]"
        return self.locator(lines).evaluate_all("all => all.map(line => line.dataset.id)")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.wait_for_selector("body[aria-busy=false]")

    def click(self, selector, **how):
        self.page.click(selector, **how)
        self.settle()

    def choose(self, name, **option):
        self.select_option(f"[name={name}]", **option)
        self.settle()

    def press(self, *keys, typed=""):
        """Return the id of the row that was asked about."""
        row = self.get_attribute("#question", "data-id")
        self.keyboard.type(typed)
        for key in keys:
            self.keyboard.press(key)
            self.settle()
        return row

    def download(self):
        self.page.click("#export")
        self.wait_for_selector("#export:enabled")
        assert "It has every answer" in self.inner_text("#exported")
        with self.expect_download() as download:
            self.page.click("#exported a")
        return download.value.path()


@pytest.fixture
def tabs(browser):
    """Open tabs that may fetch nothing from elsewhere, raise no error and show no dialog."""
    context = browser.new_context()
    context.set_default_timeout(60_000)
    surprises = []

    def open_tab(address, viewport=DESKTOP, scheme="light"):
        page = context.new_page()
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        page.on("dialog", lambda dialog: surprises.append(dialog.message))
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("request", lambda r: r.url.startswith(address) or surprises.append(r.url))
        page.goto(address)
        page.wait_for_selector("body[aria-busy=false]")
        assert page.text_content("#fault") == ""
        return Tab(page)

    yield open_tab
    context.close()
    assert surprises == []


@pytest.fixture
def serve():
    """Start the real command, and return its process and the address that it printed."""
    started = []

    def start(folder, port=0):
        command = ["review", str(folder), "--no-browser", "--port", str(port)]
        process = subprocess.Popen(
            [sys.executable, "-m", "redistill", *command],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ,
        )
        started.append(process)
        return process, process.stdout.readline().split()[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
