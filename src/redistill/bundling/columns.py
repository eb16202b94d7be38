"""A table's columns, embeddings and pictures: from a graph's inputs to the run's features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from redistill.bundling.steps import single, unit_rows
from redistill.errors import InputError
from redistill.inputs.categories import CategoryEncoder
from redistill.inputs.dates import CYCLES_IN_DAYS, DateEncoder
from redistill.inputs.image_networks import can_be_built, picture_steps
from redistill.inputs.images import ImageEncoder
from redistill.inputs.numbers import LINEAR_REACH, NumberEncoder
from redistill.inputs.onnx_graphs import Graph, Transformer
from redistill.inputs.pretrained import Weights, read_settings

Described = list[dict[str, Any]]  # What bundle.json says of each column.


def numbers(graph: Graph, encoder: NumberEncoder, names: Sequence[str]) -> str:
    """Work in double precision as the encoder does, or a row could fall across a tree's split."""
    op = graph.op
    columns = [op("Unsqueeze", graph.input(name, np.float64, ["n"]), [1]) for name in names]
    if isinstance(encoder, DateEncoder):
        columns = [part for days in columns for part in (days, _cycles(graph, days))]
    x = series = op("Concat", *columns, axis=1)
    if len(encoder.skewed):
        scaled = op("Div", op("Gather", x, encoder.skewed, axis=1), encoder.log_units)
        root = op("Sqrt", op("Add", op("Mul", scaled, scaled), 1.0))
        logs = op("Mul", op("Sign", scaled), op("Log", op("Add", op("Abs", scaled), root)))
        series = op("Concat", x, logs, axis=1)
    scores = op("Div", op("Sub", series, encoder.medians), encoder.spreads)
    scores = op("Clip", op("Where", op("IsNaN", scores), 0.0, scores), -1e300, 1e300)
    excess = op("Max", op("Sub", op("Abs", scores), LINEAR_REACH), 0.0)
    for _ in range(2):
        excess = op("Log", op("Add", excess, 1.0))
    within = op("Clip", scores, -LINEAR_REACH, LINEAR_REACH)
    scores = op("Add", within, op("Mul", op("Sign", scores), excess))
    features = graph.cast(op("Mul", scores, encoder.scales))
    if not len(encoder.with_nan):
        return features
    gaps = graph.cast(op("IsNaN", op("Gather", x, encoder.with_nan, axis=1)))
    return op("Concat", features, gaps, axis=1)


def _cycles(graph: Graph, days: str) -> str:
    op, lengths = graph.op, np.repeat(CYCLES_IN_DAYS, 2)
    turns = op("Div", op("Where", op("IsNaN", days), 0.0, days), lengths)
    angles = op("Mul", op("Sub", turns, op("Floor", turns)), 2 * np.pi)
    waves = op("Sin", op("Add", angles, np.resize([0, np.pi / 2], len(lengths))))
    return op("Div", op("Round", op("Mul", waves, 1e6)), 1e6)


def categories(graph: Graph, encoder: CategoryEncoder, names: Sequence[str]) -> str:
    codes = (graph.op("Unsqueeze", graph.input(name, np.int64, ["n"]), [1]) for name in names)
    marks = [
        graph.cast(graph.op("Equal", own, np.arange(len(levels) + 1)))
        for own, levels in zip(codes, encoder.levels, strict=True)
    ]
    return graph.op("Concat", *marks, axis=1)


def pictures(graph: Graph, encoder: ImageEncoder, name: str) -> tuple[str, dict[str, Any]]:
    """Return the features, and how a picture is to be resized for them."""
    folder, op = encoder.model.folder, graph.op
    if not can_be_built(folder) or (steps := picture_steps(folder)) is None:
        raise InputError(
            f"A bundle holds a DINOv2 or a ViT, and {encoder.model.state()['name']} is neither. "
            "Fit with another --encoder, or with the default one."
        )
    config, final = read_settings(folder / "config.json"), steps["final"]
    side = config["patch_size"]
    rows, columns = final["height"] // side, final["width"] // side
    x = graph.input(name, np.uint8, ["n", final["height"], final["width"], 3])
    x = graph.cast(op("Slice", x, [0, 0], [rows * side, columns * side], [1, 2]))
    x = op("Sub", op("Mul", x, single(steps["rescale_factor"])), single(steps["image_mean"]))
    x = op("Reshape", op("Div", x, single(steps["image_std"])), [0, rows, side, columns, side, 3])
    patches = op("Reshape", op("Transpose", x, perm=(0, 1, 3, 5, 2, 4)), [0, rows * columns, -1])
    weights = Weights(encoder.model.weights, f"{config['model_type']}.")
    network = Transformer(graph, config, weights, quantised=True, portable=True)
    resizing = {key: steps[key] for key in ("size", "final", "resample")}
    return unit_rows(graph, network.vision(patches, (rows, columns))), resizing
