import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from redistill import Run
from redistill.review import Session
from redistill.review.app import create_app
from redistill.runs.observer import Observer
from redistill.runs.reopening import reopen
from redistill.workflow import publish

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
