import json
import socket
import tracemalloc
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest

from redistill.runs.saved import SavedRun
from redistill.serving.app import create_app

JSON = {"Content-Type": "application/json"}


def test_a_body_past_the_limit_is_refused_before_it_is_sent(table_run):
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 40000000\r\n\r\n"
    with table_run[0].serve(port=0) as server:
        place = urlsplit(server.address)
        with socket.create_connection((place.hostname, place.port), timeout=20) as connection:
            connection.sendall(head)
            answer = b"".join(iter(lambda: connection.recv(4096), b""))
        with pytest.raises(HTTPError) as refused:
            urlopen(Request(f"{server.address}predict", b" " * 40_000_000, JSON))

    assert answer.startswith(b"HTTP/1.1 413")
    assert "32 MiB" in json.loads(answer.partition(b"\r\n\r\n")[2])["error"]
    assert refused.value.code == 413


def test_too_many_rows_are_refused_unparsed_and_commas_in_a_text_do_not_count(table_run):
    client = create_app(SavedRun.open(table_run[0].folder)).test_client()
    body = b'{"rows": [' + b"{}," * 3_000_000 + b"{}]}"

    tracemalloc.start()
    status = client.post("/predict", data=body, headers=JSON).status_code
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (status, peak < 8 * len(body)) == (413, True)
    row = {"age": 1, "income": 1, "renewed": None, "plan": "", "note": '\\",' * 400_000}
    assert client.post("/predict", json={"rows": [row]}).status_code == 200


def test_the_review_page_refuses_deep_nesting(table_run):
    with table_run[0].review(port=0, browser=False) as server, pytest.raises(HTTPError) as refused:
        urlopen(Request(f"{server.address}api/next", b"[" * 200_000, JSON))

    assert refused.value.code == 400
