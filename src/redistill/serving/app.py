"""The routes: /predict, /health and /openapi.json."""

import json
import re
from collections.abc import Collection
from importlib.metadata import version
from threading import Lock
from typing import Any

from flask import Flask, abort, request
from werkzeug.exceptions import HTTPException

from redistill.data import ReadOptions
from redistill.errors import InputError
from redistill.figures.promise import Promise
from redistill.progress import Observer
from redistill.runs.manifest import to_plain
from redistill.runs.saved import Answers, Extras, SavedRun
from redistill.serving.description import LIMITS, describe
from redistill.serving.requests import MOST_BYTES, MOST_INPUTS, PROBABILITIES, Inputs, TooMany

_CURES = {
    404: "There is no such route. POST to /predict, or GET /health or /openapi.json.",
    405: "POST to /predict, and GET /health or /openapi.json.",
    413: f"The request is too large. {LIMITS} Send it in parts.",
    500: "This is a fault in redistill. The server's log says where.",
}


def inputs_of(saved: SavedRun) -> Inputs:
    return Inputs(saved.schema, saved.width)


def create_app(
    saved: SavedRun, hosts: Collection[str] | None = None, promise: Promise | None = None
) -> Flask:
    """With `hosts`, a request must call the server by one of those names."""
    app, inputs, one_at_a_time = Flask(__name__, static_folder=None), inputs_of(saved), Lock()
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.register_error_handler(
        HTTPException, lambda e: ({"error": _CURES.get(e.code, e.description)}, e.code)
    )
    app.register_error_handler(InputError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(TooMany, lambda error: ({"error": str(error)}, 413))

    @app.before_request
    def refuse_other_names() -> None:
        """A site in the user's browser can point its own name at this machine."""
        name = re.sub(r":\d+$", "", request.headers.get("Host", "localhost")).lower()
        if hosts is not None and name not in hosts:
            abort(403, "This server answers only as localhost. To allow other names, pass --host.")

    @app.get("/health")
    def health() -> dict[str, Any]:
        return {
            "status": "ok",
            "version": version("redistill"),
            "run": dict(saved.identity),
            "accuracy": promise and promise.accuracy,
            "takes": inputs.keys,
            "columns": saved.schema.kinds,
            "classes": saved.classes.tolist(),
            "limits": {"inputs": MOST_INPUTS, "bytes": MOST_BYTES},
        }

    @app.get("/openapi.json")
    def openapi() -> dict[str, Any]:
        return describe(saved, inputs, has_promise=promise is not None)

    @app.post("/predict")
    def predict() -> dict[str, Any]:
        data, with_probabilities = inputs.read(_body(inputs))
        if not len(data):
            return {"predictions": [], "warnings": []}
        extras = Extras(with_probabilities, unfamiliar=saved.model.reference is not None)
        with one_at_a_time:  # The encoder uses every core, and memory stays that of one batch.
            parts = list(saved.predict(data, ReadOptions(), Observer(), extras=extras))
        answers = Answers.joined(parts).accepting(promise)
        for at, reason in answers.unreadable.items():
            raise InputError(f"Input {at} (counting from 0): {reason}. Mend it, or leave it out.")
        return {"predictions": _predictions(answers, saved), "warnings": answers.warnings}

    return app


def _body(inputs: Inputs) -> Any:
    if not request.is_json:
        abort(415, "Send JSON, with the header Content-Type: application/json.")
    inputs.require_few_values(body := request.get_data(cache=False))
    try:
        return json.loads(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON in UTF-8 ({error}). Mend it.") from error


def _predictions(answers: Answers, saved: SavedRun) -> list[dict[str, Any]]:
    columns = {name: to_plain(one) for name, one in answers.columns.items() if name != "id"}
    shares = {c: columns.pop(f"p({c})") for c in saved.class_names if f"p({c})" in columns}
    return [
        {name: values[row] for name, values in columns.items()}
        | ({PROBABILITIES: {name: one[row] for name, one in shares.items()}} if shares else {})
        for row in range(len(columns["predicted"]))
    ]
