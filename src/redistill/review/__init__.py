"""Checking rows: on a local page, or in a queue for another tool."""

import webbrowser
from pathlib import Path
from threading import Thread
from typing import Any

from redistill.errors import InputError
from redistill.listening import LOOPBACK, Server, listen
from redistill.progress import Observer
from redistill.review.app import LONGEST_REQUEST, create_app
from redistill.review.session import Session
from redistill.runs.folder import reading
from redistill.runs.manifest import read_manifest
from redistill.runs.network import NetworkModel
from redistill.runs.reopening import Reopened, has_teachers, reopen

USUAL_PORT = 8765  # The same each time, so that a tab left open works after a restart.


def open_run(folder: Path, observer: Observer, **source: Any) -> Reopened:
    """Reopen a run that can learn from checks."""
    with reading(folder):
        stored = read_manifest(folder)
    if stored.get("model") == NetworkModel.kind and not has_teachers(stored):
        raise InputError(
            f"{folder} holds a network whose method cannot learn from checked rows. Train it "
            "with --method posterior, or run `redistill fit` on the same pictures, and review "
            "that run."
        )
    run = reopen(folder, observer, **source)
    observer.hear(warnings=[*run.warnings, *run.ledger().warnings()])
    return run


def server_for(session: Session, port: int | None, *, browser: bool) -> Server:
    """Serve the page to this machine alone."""
    server = Server(
        create_app(session), listen(LOOPBACK, port, USUAL_PORT), LONGEST_REQUEST, threads=6
    )
    if browser:  # One that runs in the terminal would hold this thread.
        Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    return server
