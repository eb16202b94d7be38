"""The OpenAPI description of one run's endpoint."""

from importlib.metadata import version
from typing import Any

from redistill.inputs import NUMBER, TEXT
from redistill.runs.saved import SavedRun
from redistill.serving.requests import (
    FEATURES,
    MOST_BYTES,
    MOST_INPUTS,
    PICTURES,
    PROBABILITIES,
    ROWS,
    TEXTS,
    TOKENS,
    Inputs,
)

LIMITS = f"A request may hold {MOST_INPUTS:,} inputs, in {MOST_BYTES // 2**20} MiB."
_PICTURE = {"type": "string", "contentEncoding": "base64", "description": "A picture's file."}
_GREY_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAAAAADhZOFXAAAAEE"
    "lEQVR42mNsYIAAJgaKGAAmCACQtTEKkQAAAABJRU5ErkJggg=="
)
_STRINGS = {"type": "array", "items": {"type": "string"}}
_REFUSALS = {
    "400": "The request is malformed, or one of its inputs cannot be read.",
    "413": LIMITS,
    "415": "The body was not sent as application/json.",
}


def describe(saved: SavedRun, inputs: Inputs, *, has_promise: bool = False) -> dict[str, Any]:
    error = _object({"error": {"type": "string", "description": "The cause, and its cure."}})
    bodies = [_body(key, inputs) for key in inputs.keys]
    request = {"schema": {"oneOf": bodies}, "example": example(inputs)}
    answer = _object({"predictions": _list(_prediction(saved, has_promise)), "warnings": _STRINGS})
    predict = {
        "operationId": "predict",
        "summary": "Predict a batch. The answers are in its order.",
        "requestBody": {"required": True, "content": {"application/json": request}},
        "responses": {"200": _response("One prediction for each input.", answer)}
        | {status: _response(words, error) for status, words in _REFUSALS.items()},
    }
    health = {
        "operationId": "health",
        "summary": "Which run is loaded, what it takes, and the limits.",
        "responses": {"200": _response("It is ready.", _object({"status": {"const": "ok"}}))},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "redistill", "version": version("redistill"), "description": LIMITS},
        "paths": {"/predict": {"post": predict}, "/health": {"get": health}},
    }


def example(inputs: Inputs) -> dict[str, Any]:
    cells = {NUMBER.name: 1, TEXT.name: "some text"}
    row = {
        name: _GREY_PNG if kind.in_files else cells.get(kind.name)
        for name, kind in inputs.schema.input_kinds.items()
    }
    items = {
        TEXTS: "some text",
        PICTURES: _GREY_PNG,
        FEATURES: [0] * (inputs.width or 0),
        ROWS: row,
    }
    return {inputs.keys[0]: [items[inputs.keys[0]]]}


def _body(key: str, inputs: Inputs) -> dict[str, Any]:
    cell = {"type": ["string", "number", "boolean", "null"]}
    columns = {
        name: _PICTURE if kind.in_files else cell | {"description": f"Read as: {kind.name}."}
        for name, kind in inputs.schema.input_kinds.items()
    }
    items: dict[str, dict[str, Any]] = {
        TEXTS: {"type": "string"},
        TOKENS: _STRINGS,
        PICTURES: _PICTURE,
        FEATURES: _list({"type": "number"}) | dict.fromkeys(["minItems", "maxItems"], inputs.width),
        ROWS: _object(columns),
    }
    flag = {PROBABILITIES: {"type": "boolean", "default": False}}
    body = _object({key: _list(items[key]) | {"maxItems": MOST_INPUTS}}, flag)
    return body | {"additionalProperties": False}


def _prediction(saved: SavedRun, has_promise: bool) -> dict[str, Any]:
    always: dict[str, Any] = {
        "predicted": {"type": ["string", "number", "boolean"]},
        "confidence": {"type": ["number", "null"], "description": "Null for a numeric target."},
    }
    if has_promise:
        always["accepted"] = {"type": "boolean", "description": "False where it should defer."}
    doubt = {"type": "boolean", "description": "Whether the input is unlike any that was fitted."}
    share: dict[str, Any] = {"type": "number"}
    if saved.schema.has_tokens:
        text, place = {"type": "string"}, {"type": "integer", "description": "In characters."}
        entity = _object({"type": text, "text": text, "start": place, "end": place})
        always |= {"tags": _STRINGS, "entities": _list(entity)}
        share = _list(share)
    shares = _object(dict.fromkeys(saved.class_names, share))
    return _object(
        always | ({"unfamiliar": doubt} if saved.model.reference else {}),
        {PROBABILITIES: shares} if saved.schema.classes else {},
    )


def _object(required: dict[str, Any], optional: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _response(words: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": words, "content": {"application/json": {"schema": schema}}}
