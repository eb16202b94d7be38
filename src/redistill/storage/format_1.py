"""Estimators, encoders and runs of format 1, restated as format 2 has them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from redistill.storage.codec import Build

# Every kind of record in format 1, with its fields.
RECORDS = {
    "audit": "given suggested p_wrong flagged status index",
    "blended lift": "landmarks gamma blend",
    "checks": "checked sampled changed noise_rate accuracy plain_accuracy unchecked_accuracy",
    "class model": "predictor classes multi_label",
    "columns": "centres scales ranked knots",
    "estimate": "value low high",
    "kernel": "metric lift",
    "lift": "landmarks gamma",
    "linear model": "coef intercept",
    "multi-label audit": "given suggested p_wrong flagged status index p_wrong_by_label classes",
    "multi-label summary": "method settings noise_rate missed spurious average_precision "
    "plain_average_precision top_probabilities checks",
    "predictor": "scaling linear kernel on_kernel",
    "regression summary": "method settings noise_rate xi xi_grid xi_errors",
    "ridge model": "coef intercept columns stretch lift dual",
    "scaling": "shift factors",
    "summary": "method settings flips noise_rate class_noise recall plain_recall xi xi_agreement "
    "top_classes top_probabilities checks",
    "verdict": "outcome basis metric gain low high rows signal plain",
}
RENAMED = {"blended lift": "blended nystroem", "lift": "nystroem", "flips": "transition"}

_ENCODER_ARRAYS = "encoder.safetensors"
_NUMERIC = ("skewed", "log_units", "gappy", "medians", "spreads", "scales")
# For each encoder of format 1: its kind, its state's names in the JSON, and those among the arrays.
_ENCODERS: dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "number": ("number", (), _NUMERIC),
    "date": ("date", (), _NUMERIC),
    "category": ("category", ("levels",), ()),
    "embedding": ("embedding", ("width",), ()),
    "ngrams": ("text", (), ("buckets", "idf")),
    "text": ("text", ("name", "revision", "digest"), ()),
    "image": ("image", ("name", "revision", "digest"), ()),
}
_DIGESTED_TOGETHER = 2**16


def estimator_builder(build: Build) -> Build:
    """Given the builder of format 2, return that of format 1."""

    def build_old(kind: str, stored: dict[str, Any]) -> Any:
        match kind:
            case "SelfDistilledLogistic" | "SelfDistilledRidge":
                return build(kind, stored)
            case "Classifier":
                shared = stored["plain_"] | {"n_features": stored["n_features_in_"]}
                plain, scorer = shared.pop("predictor"), stored.pop("_predictor")
                stored["plain_"] = build("class model", shared | {"scorer": plain})
                stored["_model"] = build("class model", shared | {"scorer": scorer})
                return build(kind, stored)
            case "Regressor":
                for name in ("_model", "plain_"):
                    fields = {"model": stored[name], "n_features": stored["n_features_in_"]}
                    stored[name] = build("target model", fields)
                return build(kind, stored)
        fields = {RENAMED.get(name, name): stored[name] for name in RECORDS[kind].split()}
        if kind == "class model":  # Its `Classifier` completes it.
            return fields
        if kind == "predictor":
            return _blend(build, **fields)
        return build(RENAMED.get(kind, kind), fields)

    return build_old


def _blend(build: Build, scaling: Any, linear: Any, kernel: Any, on_kernel: Any) -> Any:
    """A predictor was the sum of a linear part and perhaps a kernel part."""
    parts = [(None, linear), *([] if kernel is None else [(kernel, on_kernel)])]
    scorers = [
        build("linear scorer", {"scaling": scaling, "kernel": kernel, "model": model})
        for kernel, model in parts
    ]
    weights = np.ones((len(scorers), len(linear.intercept)), np.float32)
    return build("blend", {"scorers": scorers, "weights": weights, "offsets": 0 * weights[0]})


def encoder_blocks(description: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    """Return the blocks of the encoder whose `description` is at `path`."""
    packed = path.with_name(_ENCODER_ARRAYS).read_bytes()
    is_whole = hashlib.sha256(packed).hexdigest() == description["arrays_sha256"]
    if not (is_whole and description["blocks"]):
        raise ValueError(f"{_ENCODER_ARRAYS} does not match {path.name}")
    arrays, blocks = safetensors.numpy.load(packed), []
    for block in description["blocks"]:
        encoder = block["kind"]
        kind, in_json, in_arrays = _ENCODERS[encoder]
        state = {name: block["state"][name] for name in in_json}
        state |= {name: arrays[f"{encoder}.{name}"] for name in in_arrays}
        blocks.append(block | {"kind": kind, "encoder": encoder, "state": state})
    return blocks


def schema(stored: Mapping[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    """It called votes and several labels "classification", and told them by other entries."""
    fields = {**stored, "task_settings": {}, "rules": 1}
    if (separator := fields.pop("separator")) is not None:
        fields.update(task="several labels", task_settings={"separator": separator})
    elif manifest.get("options", {}).get("votes"):
        fields.update(task="votes")
    return fields | {"encoding": (manifest["source"]["dialect"] or {}).get("encoding")}


def source(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """It did not record whether rows were streamed."""
    stored, options = manifest["source"], manifest["options"]
    is_asked = any(options.get(flag) is not None for flag in ("memory", "cluster"))
    return {**stored, "streamed": is_asked or (stored["dialect"] or {}).get("format") == "shards"}


def streamed_digest(hashes: Any, ids: Any, labels: Any) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(hashes).data)
    for start in range(0, len(labels), _DIGESTED_TOGETHER):
        some = slice(start, start + _DIGESTED_TOGETHER)
        digest.update("\0".join([*ids[some], *map(str, labels[some].tolist())]).encode())
    return digest.hexdigest()[:32]
