import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill.cli import main

TOPICS = {
    "card lost": ["card", "lost", "stolen", "wallet", "missing", "freeze"],
    "refund": ["refund", "money", "returned", "charge", "back", "receipt"],
    "transfer": ["transfer", "send", "abroad", "recipient", "wire", "iban"],
}


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, "refusal": more.pop("refusal", None)}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason, **more}],
        "usage": {"prompt_tokens": 50, "completion_tokens": 5},
    }


class StandIn(ThreadingHTTPServer):
    """A chat server. `answer` takes a request, and gives a class, a reply, or a status and more."""

    daemon_threads = True

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests, self.lock = answer, [], Lock()
        self.flags = f"--endpoint http://127.0.0.1:{self.server_port}/v1 --model stand-in"

    def handle_error(self, *_):
        """A client that has given up is no fault here."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        shown = request["messages"][-1]["content"]
        request |= {"path": self.path, "key": self.headers["Authorization"], "time": time.time()}
        request["text"] = json.loads(shown).get("text") if isinstance(shown, str) else None
        with self.server.lock:
            request["tries"] = sum(one["text"] == request["text"] for one in self.server.requests)
            self.server.requests.append(request)
        reply = self.server.answer(request)
        reply = completion(json.dumps({"label": reply})) if isinstance(reply, str) else reply
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in():
    servers = []

    def start(answer):
        servers.append(server := StandIn(answer))
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def tickets(tmp_path, monkeypatch):
    """Write texts without labels and a codebook, and return each text's true class."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    lines = [
        (name, f"About <b>{words[2]}</b>", " ".join(words[:2])) for name, words in TOPICS.items()
    ]
    pd.DataFrame(lines, columns=["class", "description", "example"]).to_csv(
        "classes.csv", index=False
    )

    def write(rows, seed=0, foreign=1):
        rng, every = np.random.default_rng(seed), [w for own in TOPICS.values() for w in own]
        true = rng.choice(list(TOPICS), rows)
        texts = [
            " ".join([*rng.choice(TOPICS[name], 3), *rng.choice(every, foreign), f"no{row}"])
            for row, name in enumerate(true)
        ]
        pd.DataFrame({"id": range(100, 100 + rows), "text": texts}).to_csv("data.csv", index=False)
        return pd.Series(true, texts)

    return write


@pytest.fixture(scope="session")
def redistill():
    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
