"""BERT, DINOv2 and ViT as ONNX graphs, built from their safetensors weights without PyTorch.

With `quantised`, the layers' matrix products are taken in integers. Each token has its own scale,
so a vector does not depend on the rest of its batch. Weights keep seven bits: with eight, the sums
overflow on x86 processors that lack VNNI, and the answer would depend on the machine.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from redistill.arrays import Floats

Weights = Mapping[str, Floats]

_FUSED = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_WEIGHT_LEVELS, _INPUT_LEVELS, _INPUT_ZERO = 63, 127, np.uint8(128)


def bert_graph(
    config: dict[str, Any], weights: Weights, inner: Sequence[int], *, quantised: bool
) -> bytes:
    """From the sum of the embedding tables, (texts, tokens, width), with no padding.

    The first output is the last layer's tokens. If `inner` numbers some layers, the second has
    side by side their means over the tokens, then their maxima and the last layer's.
    """
    graph = _Graph(config, weights, quantised)
    layers = [hidden := graph.norm("input", "embeddings.LayerNorm")]
    for index in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{index}"
        attended = graph.attention(hidden, hidden, f"{name}.attention.self")
        hidden = graph.add_and_norm(attended, hidden, f"{name}.attention.output")
        widened = graph.gelu(hidden, f"{name}.intermediate.dense")
        layers.append(hidden := graph.add_and_norm(widened, hidden, f"{name}.output"))
    if not inner:
        return graph.serialised([hidden])
    pooled = [graph.op("ReduceMean", layers[index], axes=[1]) for index in inner]
    pooled += [graph.op("ReduceMax", layers[index], axes=[1]) for index in (*inner, -1)]
    return graph.serialised([hidden, graph.op("Flatten", graph.op("Concat", *pooled, axis=1))])


def vision_graph(
    config: dict[str, Any], weights: Weights, grid: tuple[int, int], *, quantised: bool
) -> bytes:
    """From a grid's patches, (pictures, patches, channels × side × side), to the class token."""
    graph = _Graph(config, weights, quantised)
    before, after, widen, narrow = (
        ("norm1", "norm2", "mlp.fc1", "mlp.fc2")
        if config["model_type"] == "dinov2"
        else ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense")
    )
    hidden = _embedded_patches(graph, weights, grid)
    for index in range(count := config["num_hidden_layers"]):
        name = f"encoder.layer.{index}"
        queries = keys = graph.norm(hidden, f"{name}.{before}")
        if index == count - 1:  # Only the class token is read after this.
            hidden, queries = (graph.op("Gather", one, [0], axis=1) for one in (hidden, keys))
        attended = graph.attention(queries, keys, f"{name}.attention.attention")
        hidden = graph.add(
            attended, hidden, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1"
        )
        widened = graph.gelu(graph.norm(hidden, f"{name}.{after}"), f"{name}.{widen}")
        hidden = graph.add(widened, hidden, f"{name}.{narrow}", f"{name}.layer_scale2.lambda1")
    pooled = graph.op("Gather", graph.norm(hidden, "layernorm"), np.int64(0), axis=1)
    if "pooler.dense.weight" in weights:
        dense = weights["pooler.dense.weight"], weights["pooler.dense.bias"]
        pooled = graph.op("Tanh", graph.op("Gemm", pooled, *dense, transB=1))
    return graph.serialised([pooled])


def _embedded_patches(graph: "_Graph", weights: Weights, grid: tuple[int, int]) -> str:
    filters = weights["embeddings.patch_embeddings.projection.weight"]
    table, width = weights["embeddings.position_embeddings"][0], len(filters)
    side = round((len(table) - 1) ** 0.5)
    square = table[1:].T.reshape(1, width, side, side)
    resized = graph.op("Resize", square, "", "", [1, width, *grid], mode="cubic")
    positions = graph.op("Transpose", graph.op("Reshape", resized, [width, -1]))
    offsets = graph.op(
        "Concat",
        weights["embeddings.cls_token"][0] + table[:1],
        graph.op("Add", positions, weights["embeddings.patch_embeddings.projection.bias"]),
        axis=0,
    )
    patches = graph.op("MatMul", "input", filters.reshape(width, -1).T)
    return graph.op("Add", graph.op("Pad", patches, [0, 1, 0, 0, 0, 0]), offsets)


class _Graph:
    """Collects nodes. Each method takes and returns the names of tensors."""

    def __init__(self, config: dict[str, Any], weights: Weights, quantised: bool) -> None:
        self._weights, self._quantised = weights, quantised
        self._heads = config["num_attention_heads"]
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []), opset_imports=versions, ir_version=8
        )
        self._rounded: dict[str, tuple[str, str]] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a name is a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        nodes, domain = self._model.graph.node, "com.microsoft" if kind in _FUSED else ""
        output = f"{kind}{len(nodes)}"
        nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self._pair(name), epsilon=self._epsilon)

    def attention(self, queries: str, keys: str, name: str) -> str:
        matrices, biases = zip(
            *(self._pair(f"{name}.{part}") for part in ("query", "key", "value")), strict=True
        )
        products = map(self._product, (queries, keys, keys), matrices)
        return self.op(
            "MultiHeadAttention", *products, np.concatenate(biases), num_heads=self._heads
        )

    def gelu(self, x: str, name: str) -> str:
        matrix, bias = self._pair(name)
        return self.op("BiasGelu", self._product(x, matrix), bias)

    def add_and_norm(self, x: str, residual: str, name: str) -> str:
        # The fused SkipLayerNormalization takes three times as long as its parts.
        return self.norm(self.add(x, residual, f"{name}.dense"), f"{name}.LayerNorm")

    def add(self, x: str, residual: str, name: str, layer_scale: str = "") -> str:
        matrix, bias = self._pair(name)
        if (scale := self._weights.get(layer_scale)) is not None:
            matrix, bias = matrix * scale[:, None], bias * scale
        return self.op("Add", self.op("Add", self._product(x, matrix), bias), residual)

    def serialised(self, outputs: list[str]) -> bytes:
        graph, floats = self._model.graph, TensorProto.FLOAT
        graph.input.append(helper.make_tensor_value_info("input", floats, ["n", "tokens", "width"]))
        graph.output.extend(helper.make_tensor_value_info(name, floats, None) for name in outputs)
        return self._model.SerializeToString()

    def _product(self, x: str, matrix: Floats) -> str:
        """Return x @ matrix.T."""
        if not self._quantised:
            return self.op("MatMul", x, matrix.T)
        if x not in self._rounded:
            self._rounded[x] = self._round(x)
        rounded, steps = self._rounded[x]
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-20) / _WEIGHT_LEVELS
        levels = np.rint(matrix / scales[:, None]).astype(np.int8).T
        return self.op("MatMulIntegerToFloat", rounded, levels, steps, scales, _INPUT_ZERO)

    def _round(self, x: str) -> tuple[str, str]:
        """Return x as bytes, and each token's step, of shape (n, tokens, 1)."""
        top, bottom = (self.op(kind, x, axes=[-1]) for kind in ("ReduceMax", "ReduceMin"))
        largest = self.op("Max", top, self.op("Neg", bottom), np.float32(1e-20))
        steps = self.op("Div", largest, np.float32(_INPUT_LEVELS))
        flat = self.op("Reshape", steps, [-1])
        zeros = self.op("Expand", _INPUT_ZERO, self.op("Shape", flat))
        rows = self.op("QuantizeLinear", self.op("Flatten", x, axis=2), flat, zeros, axis=0)
        return self.op("Reshape", rows, self.op("Shape", x)), steps

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _constant(self, value: Any) -> str:
        constants = self._model.graph.initializer
        constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(constants)}"))
        return constants[-1].name
