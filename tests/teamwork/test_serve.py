import base64
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from redistill import Run
from redistill.runs.saved import SavedRun
from redistill.serving.app import create_app
from tests.inputs.conftest import randomised  # noqa: F401
from tests.inputs.test_images import backbone  # noqa: F401
from tests.teamwork.conftest import NAMES, rows_of

ROWS = rows_of(24, 9)[0][["x", "z"]].to_dict("records")


def client_of(run):
    return create_app(SavedRun.open(run.folder), {"localhost"}).test_client()


def posted(address, body):
    request = Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as response:
        return json.load(response)


def test_clients_together_get_what_predict_gives_and_the_port_then_closes(clouds):
    with clouds.serve(port=0) as server, ThreadPoolExecutor(8) as pool:
        bodies = [{"rows": [row], "probabilities": True} for row in ROWS]
        answers = list(pool.map(lambda body: posted(f"{server.address}predict", body), bodies))

    found = [answer["predictions"][0] for answer in answers]
    assert [one["predicted"] for one in found] == clouds.predict(ROWS).tolist()
    proba = [[one["probabilities"][name] for name in NAMES] for one in found]
    assert_allclose(proba, clouds.predict_proba(ROWS), atol=1e-4)
    host, port = server.address[7:-1].split(":")
    assert host == "127.0.0.1"
    socket.create_server((host, int(port))).close()


def test_the_description_tells_what_is_taken_and_given(clouds):
    client = client_of(clouds)

    operation = client.get("/openapi.json").json["paths"]["/predict"]["post"]
    example = operation["requestBody"]["content"]["application/json"]["example"]
    answer = client.post("/predict", json=example).json

    promised = operation["responses"]["200"]["content"]["application/json"]["schema"]
    assert list(answer) == promised["required"]
    assert (
        list(answer["predictions"][0]) == promised["properties"]["predictions"]["items"]["required"]
    )
    assert client.get("/health").json["limits"]["inputs"] == 1000


@pytest.mark.parametrize(
    ("sent", "status", "cure"),
    [
        ({"json": {"texts": ["a"]}}, 400, "a list under 'rows'"),
        ({"json": ROWS}, 400, "a list under 'rows'"),
        ({"json": {"rows": ROWS[0]}}, 400, "must be a list"),
        ({"json": {"rows": [ROWS[0], {"x": 1}]}}, 400, "rows[1] has no 'z'"),
        ({"json": {"rows": [{"x": 1, "z": [2]}]}}, 400, "rows[0]['z'] must be"),
        ({"json": {"rows": ROWS, "probabilities": "yes"}}, 400, "true or false"),
        ({"json": {"rows": ROWS * 50}}, 413, "Send up to 1,000"),
        ({"data": b" " * (2**25 + 1), "content_type": "application/json"}, 413, "32 MiB"),
        ({"data": "{", "content_type": "application/json"}, 400, "not JSON"),
        ({"data": "x=1"}, 415, "Content-Type: application/json"),
        ({"json": {"rows": ROWS}, "headers": {"Host": "other.test"}}, 403, "only as localhost"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cure(clouds, sent, status, cure):
    response = client_of(clouds).post("/predict", **sent)

    assert (response.status_code, cure in response.json["error"]) == (status, True)


def test_texts_and_embeddings_are_served():
    table = pd.DataFrame({"text": [f"{n} {w}" for n in range(20) for w in ("good", "bad")]})
    table["label"] = [1, 0] * 20
    texts = client_of(Run.fit(table, encoder="ngrams", out="a"))
    vectors = client_of(Run.fit(table[["label"]], features=np.eye(2)[table.label], out="b"))

    by_text = texts.post("/predict", json={"texts": ["3 bad", "7 good", "%%%"]}).json["predictions"]
    by_vector = vectors.post("/predict", json={"features": [[1, 0], [0, 1]]}).json["predictions"]

    assert [one["predicted"] for one in by_text[:2] + by_vector] == [0, 1, 0, 1]
    assert texts.post("/predict", json={"texts": []}).json["predictions"] == []
    assert "2 finite" in vectors.post("/predict", json={"features": [[1]]}).json["error"]


def test_pictures_come_as_bytes_and_never_as_paths(picture, backbone):  # noqa: F811
    paths = [picture(f"data/{n % 2}/{n}.png") for n in range(8)]
    run = Run.fit("data", encoder=backbone()[0])
    client, sent = client_of(run), base64.b64encode(paths[0].read_bytes()).decode()

    def answer(key, item):
        return client.post("/predict", json={key: [item]})

    expected = pytest.approx(run.predict_frame(paths[:1]).confidence[0])
    for key, item in (("pictures", sent), ("rows", {"image": f"data:image/png;base64,{sent}"})):
        assert answer(key, item).json["predictions"][0]["confidence"] == expected
    for key, item in (("pictures", str(paths[0])), ("rows", {"image": str(paths[0])})):
        assert "A path or an address is not opened" in answer(key, item).json["error"]
    assert answer("pictures", "AAAA").status_code == 400
