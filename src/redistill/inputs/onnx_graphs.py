"""BERT, DINOv2 and ViT as ONNX graphs, built from their safetensors weights without PyTorch.

With `quantised`, the layers' matrix products are taken in integers. Each token has its own scale,
so a vector does not depend on the rest of its batch. Weights keep seven bits: with eight, the sums
overflow on x86 processors that lack VNNI, and the answer would depend on the machine.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from redistill.arrays import Floats

Weights = Mapping[str, Floats]

_FUSED = "BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"
_DOMAINS = dict.fromkeys(_FUSED, "com.microsoft") | {"TreeEnsembleRegressor": "ai.onnx.ml"}
_OPSETS = {"": 17, "ai.onnx.ml": 3, "com.microsoft": 1}
_WEIGHT_LEVELS, _INPUT_LEVELS, _INPUT_ZERO = 63, 127, np.uint8(128)


def bert_graph(
    config: dict[str, Any], weights: Weights, inner: Sequence[int], *, quantised: bool
) -> bytes:
    """From the sum of the embedding tables, (texts, tokens, width), with no padding.

    The first output is the last layer's tokens. If `inner` numbers some layers, the second has
    side by side their means over the tokens, then their maxima and the last layer's.
    """
    graph = Graph()
    layers = Transformer(graph, config, weights, quantised).bert("input")
    hidden = layers[-1]
    if not inner:
        return graph.serialised([hidden])
    pooled = [graph.op("ReduceMean", layers[index], axes=[1]) for index in inner]
    pooled += [graph.op("ReduceMax", layers[index], axes=[1]) for index in (*inner, -1)]
    return graph.serialised([hidden, graph.op("Flatten", graph.op("Concat", *pooled, axis=1))])


def word_graph(config: dict[str, Any], weights: Weights, layers: Sequence[int]) -> bytes:
    """From the same input to each token's sum over some layers."""
    graph = Graph()
    every = Transformer(graph, config, weights, quantised=True).bert("input")
    return graph.serialised([graph.op("Sum", *(every[at] for at in layers))])


def vision_graph(
    config: dict[str, Any], weights: Weights, grid: tuple[int, int], *, quantised: bool
) -> bytes:
    """From a grid's patches, (pictures, patches, channels × side × side), to the class token."""
    graph = Graph()
    return graph.serialised([Transformer(graph, config, weights, quantised).vision("input", grid)])


class Graph:
    """Collects nodes. Each method takes and returns the names of tensors."""

    def __init__(self) -> None:
        self.model = helper.make_model(helper.make_graph([], "model", [], []), ir_version=8)
        self._constants: dict[tuple[Any, ...], str] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a name is a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        nodes, domain = self.model.graph.node, _DOMAINS.get(kind, "")
        output = f"{kind}{len(nodes)}"
        nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def cast(self, x: Any, dtype: Any = np.float32) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def input(self, name: str, dtype: Any, shape: Sequence[int | str]) -> str:
        self.model.graph.input.append(_described(name, dtype, shape))
        return name

    def output(self, x: str, name: str, dtype: Any, shape: Sequence[int | str] | None) -> None:
        self.model.graph.node.append(helper.make_node("Identity", [x], [name]))
        self.model.graph.output.append(_described(name, dtype, shape))

    def serialised(self, outputs: Sequence[str] = ()) -> bytes:
        """With `outputs`, it is a network's graph, whose only input is its tokens."""
        if outputs:
            self.input("input", np.float32, ["n", "tokens", "width"])
            self.model.graph.output.extend(_described(x, np.float32, None) for x in outputs)
        domains = sorted({"", *(node.domain for node in self.model.graph.node)})
        del self.model.opset_import[:]
        self.model.opset_import.extend(helper.make_opsetid(one, _OPSETS[one]) for one in domains)
        return self.model.SerializeToString()

    def _constant(self, value: Any) -> str:
        array, constants = np.asarray(value), self.model.graph.initializer
        key = array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()
        if key not in self._constants:
            self._constants[key] = f"constant{len(constants)}"
            constants.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]


class Transformer:
    """Adds a network's layers to a graph. If `portable`, they use only standard operators."""

    def __init__(
        self,
        graph: Graph,
        config: dict[str, Any],
        weights: Weights,
        quantised: bool,
        *,
        portable: bool = False,
    ) -> None:
        self._graph, self.op, self._config, self._weights = graph, graph.op, config, weights
        self._quantised, self._portable = quantised, portable
        self._heads = config["num_attention_heads"]
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._rounded: dict[str, tuple[str, str]] = {}

    def bert(self, embedded: str, padding: str | None = None) -> list[str]:
        """Return each layer's tokens. `padding`, (n, 1, 1, tokens), is added to the attention."""
        layers = [hidden := self._norm(embedded, "embeddings.LayerNorm")]
        for index in range(self._config["num_hidden_layers"]):
            name = f"encoder.layer.{index}"
            attended = self._attention(hidden, hidden, f"{name}.attention.self", padding)
            hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output")
            widened = self._gelu(hidden, f"{name}.intermediate.dense")
            layers.append(hidden := self._add_and_norm(widened, hidden, f"{name}.output"))
        return layers

    def vision(self, patches: str, grid: tuple[int, int]) -> str:
        before, after, widen, narrow = (
            ("norm1", "norm2", "mlp.fc1", "mlp.fc2")
            if self._config["model_type"] == "dinov2"
            else ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense")
        )
        hidden, weights = self._embedded_patches(patches, grid), self._weights
        for index in range(count := self._config["num_hidden_layers"]):
            name = f"encoder.layer.{index}"
            queries = keys = self._norm(hidden, f"{name}.{before}")
            if index == count - 1:  # Only the class token is read after this.
                hidden, queries = (self.op("Gather", one, [0], axis=1) for one in (hidden, keys))
            attended = self._attention(queries, keys, f"{name}.attention.attention")
            hidden = self._add(
                attended, hidden, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1"
            )
            widened = self._gelu(self._norm(hidden, f"{name}.{after}"), f"{name}.{widen}")
            hidden = self._add(widened, hidden, f"{name}.{narrow}", f"{name}.layer_scale2.lambda1")
        pooled = self.op("Gather", self._norm(hidden, "layernorm"), np.int64(0), axis=1)
        if "pooler.dense.weight" in weights:
            pooled = self.op("Tanh", self.op("Gemm", pooled, *self._pair("pooler.dense"), transB=1))
        return pooled

    def _embedded_patches(self, patches: str, grid: tuple[int, int]) -> str:
        op, weights = self.op, self._weights
        filters, bias = self._pair("embeddings.patch_embeddings.projection")
        table, width = weights["embeddings.position_embeddings"][0], len(filters)
        side = round((len(table) - 1) ** 0.5)
        square = table[1:].T.reshape(1, width, side, side)
        resized = op("Resize", square, "", "", [1, width, *grid], mode="cubic")
        positions = op("Transpose", op("Reshape", resized, [width, -1]))
        first = weights["embeddings.cls_token"][0] + table[:1]
        offsets = op("Concat", first, op("Add", positions, bias), axis=0)
        projected = op("MatMul", patches, filters.reshape(width, -1).T)
        return op("Add", op("Pad", projected, [0, 1, 0, 0, 0, 0]), offsets)

    def _norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self._pair(name), epsilon=self._epsilon)

    def _attention(self, queries: str, keys: str, name: str, padding: str | None = None) -> str:
        op, parts = self.op, (self._pair(f"{name}.{part}") for part in ("query", "key", "value"))
        matrices, biases = zip(*parts, strict=True)
        products = map(self._product, (queries, keys, keys), matrices)
        if not self._portable:
            return op(
                "MultiHeadAttention", *products, np.concatenate(biases), num_heads=self._heads
            )
        size, orders = len(biases[0]) // self._heads, ((0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3))
        query, key, value = (
            op("Transpose", op("Reshape", op("Add", x, bias), [0, 0, -1, size]), perm=order)
            for x, bias, order in zip(products, biases, orders, strict=True)
        )
        scores = op("Mul", op("MatMul", query, key), np.float32(size**-0.5))
        shares = op("Softmax", scores if padding is None else op("Add", scores, padding))
        return op(
            "Reshape", op("Transpose", op("MatMul", shares, value), perm=orders[0]), [0, 0, -1]
        )

    def _gelu(self, x: str, name: str) -> str:
        op, (matrix, bias) = self.op, self._pair(name)
        if not self._portable:
            return op("BiasGelu", self._product(x, matrix), bias)
        x = op("Add", self._product(x, matrix), bias)
        gate = op("Add", op("Erf", op("Div", x, np.float32(2**0.5))), np.float32(1))
        return op("Mul", op("Mul", x, gate), np.float32(0.5))

    def _add_and_norm(self, x: str, residual: str, name: str) -> str:
        # The fused SkipLayerNormalization takes three times as long as its parts.
        return self._norm(self._add(x, residual, f"{name}.dense"), f"{name}.LayerNorm")

    def _add(self, x: str, residual: str, name: str, layer_scale: str = "") -> str:
        matrix, bias = self._pair(name)
        if (scale := self._weights.get(layer_scale)) is not None:
            matrix, bias = matrix * scale[:, None], bias * scale
        return self.op("Add", self.op("Add", self._product(x, matrix), bias), residual)

    def _product(self, x: str, matrix: Floats) -> str:
        """Return x @ matrix.T."""
        if not self._quantised:
            return self.op("MatMul", x, matrix.T)
        if x not in self._rounded:
            self._rounded[x] = self._round(x)
        rounded, steps = self._rounded[x]
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-20) / _WEIGHT_LEVELS
        levels = np.rint(matrix / scales[:, None]).astype(np.int8).T
        if not self._portable:
            return self.op("MatMulIntegerToFloat", rounded, levels, steps, scales, _INPUT_ZERO)
        sums = self._graph.cast(self.op("MatMulInteger", rounded, levels, _INPUT_ZERO))
        return self.op("Mul", self.op("Mul", sums, steps), scales)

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


def _described(name: str, dtype: Any, shape: Sequence[int | str] | None) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )
