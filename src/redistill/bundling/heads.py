"""From features to a model's scores, (n_samples, n_outputs), for each kind of fitted model."""

import re
from functools import singledispatch
from typing import Any

import numpy as np
from onnx import helper

from redistill.bundling.steps import affine, single, squared_distances
from redistill.errors import InputError, how_to_install
from redistill.input_types import NativeColumns
from redistill.inputs.onnx_graphs import Graph
from redistill.linear.features import LinearScorer
from redistill.models.base import Blend, Flipped, FlippedLabels
from redistill.models.boosting import Trees
from redistill.models.trees import TreeScorer
from redistill.regression.columns import Columns, rank_knots
from redistill.regression.features import RidgeModel
from redistill.regression.kernel import FARTHEST
from redistill.regression.trees import RidgeAndTrees


@singledispatch
def scores(model: Any, graph: Graph, x: str) -> str:
    raise InputError(f"A bundle cannot hold the run's {type(model).__name__}. Fit it again.")


@scores.register
def _(model: Blend, graph: Graph, x: str) -> str:
    members = zip(model.scorers, model.weights, strict=True)
    terms = [graph.op("Mul", scores(one, graph, x), single(weight)) for one, weight in members]
    return graph.op("Sum", *terms, single(model.offsets))


@scores.register
def _(model: LinearScorer, graph: Graph, x: str) -> str:
    op, scaling, kernel = graph.op, model.scaling, model.kernel
    x = x if scaling.shift is None else op("Sub", x, single(scaling.shift))
    x = op("Mul", x, single(scaling.factors))
    if kernel is not None:
        x = x if kernel.metric is None else op("MatMul", x, single(kernel.metric))
        distances = squared_distances(graph, x, single(kernel.nystroem.landmarks))
        exponents = op("Mul", distances, single(-kernel.nystroem.gamma))
        x = op("Exp", op("Max", exponents, single(-30)))
    return affine(graph, x, single(model.model.coef.T), single(model.model.intercept))


@scores.register
def _(model: Flipped, graph: Graph, x: str) -> str:
    true = graph.op("Softmax", scores(model.scorer, graph, x))
    return graph.op("Log", affine(graph, true, single(model.transition), single(1e-9)))


@scores.register
def _(model: FlippedLabels, graph: Graph, x: str) -> str:
    op, span = graph.op, single(1 - model.missed - model.spurious)
    true = op("Sigmoid", scores(model.scorer, graph, x))
    chances = op("Add", op("Mul", true, span), single(model.spurious))
    return op("Log", op("Div", chances, op("Sub", single(1), chances)))


@scores.register
def _(model: TreeScorer, graph: Graph, x: str) -> str:
    found = scores(model.trees, graph, x)
    return graph.op("Mul", found, single([-0.5, 0.5])) if len(model.trees.offsets) == 1 else found


@scores.register
def _(model: Trees, graph: Graph, x: str) -> str:
    table, shape = _native(graph, model.columns, x), (len(model.columns), len(model.offsets))
    each = [
        graph.op("TreeEnsembleRegressor", table, **_ensemble(text, *shape))
        for text in model.boosters
    ]
    mean = graph.op("Div", graph.op("Sum", *each), single(len(each)))
    return graph.op("Add", mean, single(model.offsets))


@scores.register
def _(model: RidgeAndTrees, graph: Graph, x: str) -> str:
    ridge, op = scores(model.ridge, graph, x), graph.op
    if model.trees is None:
        return ridge
    trees = graph.cast(scores(model.trees, graph, x), float)
    both = op("Concat", ridge, trees, axis=1)
    weights = np.array([[1 - model.share], [model.share * model.spread]], float)
    return affine(graph, both, weights, np.array(model.share * model.centre, float))


@scores.register
def _(model: RidgeModel, graph: Graph, x: str) -> str:
    """A numeric target is worked out in double precision."""
    op, x, coef = graph.op, graph.cast(x, float), np.asarray(model.coef, float)[:, None]
    intercept, kernel = np.array(model.intercept, float), model.nystroem
    if model.columns is None or kernel is None or model.stretch is None or model.dual is None:
        return affine(graph, x, coef, intercept)
    x = _columns(graph, model.columns, x)
    squares = squared_distances(graph, op("Mul", x, model.stretch), kernel.landmarks.astype(float))
    distances = op("Min", op("Sqrt", op("Mul", squares, float(kernel.gamma))), float(FARTHEST))
    rough, smooth, gaussian = map(float, kernel.blend)
    matern = op("Add", op("Mul", distances, smooth), rough + smooth)
    bell = op("Exp", op("Mul", op("Mul", distances, distances), -1 / 8))
    lifted = op("Add", op("Div", matern, op("Exp", distances)), op("Mul", bell, gaussian))
    dual = np.asarray(model.dual, float)[:, None]
    return op("Add", affine(graph, x, coef, intercept), op("MatMul", lifted, dual))


def _columns(graph: Graph, columns: Columns, x: str) -> str:
    """A line through some knots is a sum of ramps, one between each two of them."""
    op = graph.op
    parts = [op("Div", op("Sub", x, columns.centres), columns.scales.astype(float))]
    for column, quantiles in zip(columns.ranked.tolist(), columns.knots, strict=True):
        knots, levels = (one.astype(float) for one in rank_knots(quantiles))
        knots, levels = np.r_[knots, knots[-1] + 1], np.r_[levels, levels[-1]]
        along = op("Div", op("Sub", op("Gather", x, [column], axis=1), knots[:-1]), np.diff(knots))
        parts.append(
            affine(graph, op("Clip", along, 0.0, 1.0), np.diff(levels)[:, None], levels[:1])
        )
    return op("Concat", *parts, axis=1)


def _native(graph: Graph, columns: NativeColumns, x: str) -> str:
    op, parts = graph.op, []
    if len(columns.numbers):
        marks, has_gaps = np.zeros((2, len(columns.numbers)), np.int64)
        marks[columns.gaps[:, 0]], has_gaps[columns.gaps[:, 0]] = columns.gaps[:, 1], 1
        is_marked = op("Equal", op("Gather", x, marks, axis=1), single(1))
        values = op("Gather", x, columns.numbers, axis=1)
        parts.append(op("Where", op("And", is_marked, has_gaps > 0), single(np.nan), values))
    for start, stop in columns.categories.tolist():
        parts.append(graph.cast(op("ArgMax", op("Slice", x, [start], [stop], [1]), axis=1)))
    return op("Concat", *parts, axis=1)


def _ensemble(text: str, width: int, outputs: int) -> dict[str, Any]:
    """Convert a booster as if it had a built-in objective, and take its trees' raw sums."""
    import lightgbm

    try:
        from onnxmltools import convert_lightgbm
        from onnxmltools.convert.common.data_types import FloatTensorType
    except ImportError:
        raise InputError(
            f"A bundle of trees needs onnxmltools. {how_to_install('bundle')}"
        ) from None
    objective = "regression" if outputs == 1 else f"multiclass num_class:{outputs}"
    text = re.sub(r"(?m)^(objective|tree_sizes)=.*\n", "", text)
    text = re.sub(r"(?m)^(?=feature_names=)", f"objective={objective}\n", text)
    booster = lightgbm.Booster(model_str=re.sub(r"(?m)^threshold=(.*)", _rounded_down, text))
    booster.params["objective"] = objective
    shape = [("x", FloatTensorType([None, width]))]
    nodes = convert_lightgbm(booster, initial_types=shape, zipmap=False).graph.node
    [ensemble] = (node for node in nodes if node.op_type.startswith("TreeEnsemble"))
    found = {
        one.name.replace("class_", "target_"): helper.get_attribute_value(one)
        for one in ensemble.attribute
        if one.name.startswith(("nodes_", "class_", "target_")) and one.name != "nodes_hitrates"
    }
    return found | {"n_targets": outputs}


def _rounded_down(line: re.Match[str]) -> str:
    """The graph's splits are in single precision. Rounded up, one could let a value cross it."""
    exact = np.array(line[1].split(), float).clip(-1e38, 1e38)
    near = single(exact)
    lower = np.where(near > exact, np.nextafter(near, single(-np.inf)), near)
    return "threshold=" + " ".join(f"{value:.17g}" for value in lower.tolist())
