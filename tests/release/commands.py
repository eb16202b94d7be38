"""The commands and the review page's requests, as a user's script would call them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import pandas as pd
from click.testing import CliRunner

from redistill.cli import main


def command(line):
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.output
    return result.output


def columns(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")


@contextmanager
def reviewing(run):
    """Serve a run, and yield a function of a route and, for a POST, its body."""
    line = [sys.executable, "-m", "redistill", "review", run, "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().split()[-1]

        def call(route, body=None):
            data = None if body is None else json.dumps(body).encode()
            request = Request(f"{address}api/{route}", data, {"Content-Type": "application/json"})
            with urlopen(request) as response:
                return json.load(response)

        try:
            yield call
        finally:
            server.kill()


def as_read(run, source, new):
    """Return a run's source as its queue and its export show it, and its answers on new data."""
    copy = f"{run}-copy{Path(source).suffix}"
    said = command(f"review {run} --queue {run}-queue.csv") + command(f"export {run} --out {copy}")
    command(f"predict {run} {new} --out {run}-predicted.csv")
    queue = pd.DataFrame(columns(f"{run}-queue.csv")).sort_values("id")
    predicted = columns(f"{run}-predicted.csv")
    return {
        "is_unchanged": "has changed" not in said,
        "rows": queue.drop(columns=["suggested", "sampled", "reason", "chance"]).to_dict("list"),
        "changes": {
            name: columns(f"{copy}.changes.csv")[name] for name in ("id", "before", "after")
        },
        "copy": None if copy.endswith(".parquet") else Path(copy).read_bytes().decode("latin-1"),
        "predicted": [predicted["id"], predicted["predicted"]],
        "confidence": [float(cell) for cell in predicted["confidence"]],
    }


def as_replayed(run, source):
    """Return the counts, the next question and the changes that a run's decisions come to."""
    command(f"export {run} --out replayed-{source}")
    changes = columns(f"replayed-{source}.changes.csv")
    with reviewing(run) as call:
        tally, card = call("overview")["tally"], call("next", {})["card"]
    return {
        "tally": {n: tally[n] for n in ("checked", "changed", "dropped", "skipped", "sampled")},
        "next": [card["id"], card["reason"]],
        "changes": {name: changes[name] for name in ("id", "after", "change")},
    }
