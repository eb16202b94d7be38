"""Estimators of format 1, restated as the records of format 2."""

from typing import Any

import numpy as np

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


def estimator_builder(build: Build) -> Build:
    """Given the builder of format 2, return that of format 1."""

    def build_old(kind: str, stored: dict[str, Any]) -> Any:
        match kind:
            case "SelfDistilledLogistic" | "SelfDistilledRidge":
                return build(kind, stored)
            case "Classifier":
                shared = stored["plain_"] | {"n_features": stored["n_features_in_"]}
                stored["plain_"] = build("class model", shared | {"scorer": shared["predictor"]})
                scorer = stored.pop("_predictor")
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
