"""Small steps that several parts of a bundle's graph take."""

from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Floats
from redistill.inputs.onnx_graphs import Graph


def single(values: Any) -> Floats:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, np.float32)


def affine(graph: Graph, x: str, matrix: Floats, offsets: Floats) -> str:
    return graph.op("Add", graph.op("MatMul", x, matrix), offsets)


def unit_rows(graph: Graph, x: str) -> str:
    length = graph.op("ReduceL2", x, axes=[-1])
    return graph.op("Div", x, graph.op("Max", length, np.float32(1e-12)))


def looked_up(graph: Graph, table: Floats, rows: str) -> str:
    """Return some rows of a table, which is stored at one byte a number."""
    steps = single(np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-20) / 127)
    levels = graph.op("Gather", np.rint(table / steps).astype(np.int8), rows)
    return graph.op("Mul", graph.cast(levels), graph.op("Gather", steps, rows))


def squared_distances(graph: Graph, x: str, landmarks: Floats) -> str:
    own = graph.op("ReduceSum", graph.op("Mul", x, x), [1])
    products = affine(graph, x, -2 * landmarks.T, (landmarks**2).sum(axis=1))
    return graph.op("Max", graph.op("Add", products, own), landmarks.dtype.type(0))
