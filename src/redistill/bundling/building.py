"""One graph from a run's encoder and model. What it cannot hold is replaced by a student."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Floats
from redistill.bundling import columns, texts
from redistill.bundling.heads import scores
from redistill.bundling.steps import affine, single
from redistill.bundling.words import word_features
from redistill.data import Schema
from redistill.errors import InputError
from redistill.estimators.models import ClassModel
from redistill.inputs import TEXT
from redistill.inputs.categories import CategoryEncoder
from redistill.inputs.embeddings import EmbeddingEncoder
from redistill.inputs.encoder import Block
from redistill.inputs.images import ImageEncoder
from redistill.inputs.numbers import NumberEncoder
from redistill.inputs.onnx_graphs import Graph
from redistill.inputs.protocol import EncodeOptions
from redistill.inputs.text_views import ViewsEncoder
from redistill.inputs.word_networks import Pieces
from redistill.inputs.words import WordEncoder
from redistill.progress import Progress
from redistill.runs.bundled import PREDICTED, PROBABILITIES, Tokens
from redistill.runs.model import EncodedModel

LONGEST_BAG = 4096  # In tokens.
LEAST_CHANCE = 1e-3  # A student has no use for how far below this the run puts a class.


@dataclass(frozen=True, eq=False)
class Built:
    """`inputs` and `output` are the entries of bundle.json. `student` says what was replaced."""

    graph: bytes
    tokens: Tokens | Pieces | None
    inputs: list[dict[str, Any]]
    output: dict[str, Any]
    student: str | None


class Builder:
    """`rows` holds the inputs of the rows that any student learns from."""

    def __init__(
        self, model: EncodedModel, schema: Schema, rows: Mapping[str, Any], progress: Progress
    ) -> None:
        self._model, self._rows, self._progress, self._graph = model, rows, progress, Graph()
        self._fitted, self._rng = model.estimator.model, np.random.default_rng(0)
        self._inputs = {
            column: {"name": f"input_{at}", "column": column, "kind": kind}
            for at, (column, kind) in enumerate(schema.kinds.items())
        }
        self._tokens: Tokens | None = None

    def build(self) -> Built:
        graph, blocks, fitted = self._graph, self._model.encoder.blocks, self._fitted
        if isinstance(blocks[0].encoder, WordEncoder):
            return self._tagger(blocks[0].encoder)
        features = [self._features(block) for block in blocks]
        student = "the n-grams of its texts" if self._tokens else None
        if None in features:
            held = {at: one for at, one in enumerate(features) if one is not None}
            found, student = self._student(held), "the whole model"
        else:
            model = fitted.scorer if isinstance(fitted, ClassModel) else fitted.model
            found = scores(model, graph, graph.op("Concat", *features, axis=1))
        if isinstance(fitted, ClassModel):
            link = "Sigmoid" if fitted.multi_label else "Softmax"
            graph.output(
                graph.op(link, found), PROBABILITIES, np.float32, ["n", len(fitted.classes)]
            )
            output = {"name": PROBABILITIES, "classes": fitted.classes.tolist()}
        else:
            graph.output(
                graph.op("Reshape", graph.cast(found, float), [-1]), PREDICTED, float, ["n"]
            )
            output = {"name": PREDICTED}
        return Built(graph.serialised(), self._tokens, [*self._inputs.values()], output, student)

    def _tagger(self, encoder: WordEncoder) -> Built:
        graph, op, [spec] = self._graph, self._graph.op, self._inputs.values()
        name, tags = spec["name"], self._fitted.classes.tolist()
        proba = op(
            "Softmax", scores(self._fitted.scorer, graph, word_features(graph, encoder, name))
        )
        shaped = op("Reshape", proba, op("Concat", op("Shape", name), [len(tags)], axis=0))
        graph.output(shaped, PROBABILITIES, np.float32, ["n", f"{name}_tokens", len(tags)])
        output = {"name": PROBABILITIES, "classes": tags}
        return Built(graph.serialised(), encoder.network.pieces, [spec], output, None)

    def _features(self, block: Block) -> str | None:
        """Return None for texts that only a student of the whole model can read."""
        graph, encoder, op = self._graph, block.encoder, self._graph.op
        inputs: list[dict[str, Any]] = [self._inputs[column] for column in block.columns]
        names = [one["name"] for one in inputs]
        if isinstance(encoder, NumberEncoder):
            found = columns.numbers(graph, encoder, names)
        elif isinstance(encoder, CategoryEncoder):
            found = columns.categories(graph, encoder, names)
            for one, levels in zip(inputs, encoder.levels, strict=True):
                one["levels"] = levels
        elif isinstance(encoder, EmbeddingEncoder):
            found, inputs[0]["width"] = (
                graph.input(names[0], np.float32, ["n", block.width]),
                block.width,
            )
        elif isinstance(encoder, ImageEncoder):
            found, resizing = columns.pictures(graph, encoder, names[0])
            inputs[0] |= resizing
        elif (
            isinstance(encoder, ViewsEncoder) and (views := texts.Views(graph, encoder)).is_portable
        ):
            self._tokens, parts = views.tokens, list[str]()
            for name, column, projection in zip(
                names, block.columns, encoder.projections, strict=True
            ):
                self._progress("Distilling the n-grams", len(parts), len(names))
                taught = texts.with_parts(self._rows[column], self._rng)[0]
                parts.append(views.features(name, projection, taught))
            found = op("Concat", *parts, axis=1)
        elif block.kind == TEXT.name:
            return None
        else:
            raise InputError(f"A bundle cannot hold inputs of the kind {block.kind!r}.")
        return op("Mul", found, single(block.scale))

    def _student(self, features: Mapping[int, str]) -> str:
        """Fit the run's scores by ridge, to each text's tokens and the other blocks' `features`."""
        graph, blocks = self._graph, self._model.encoder.blocks
        [read] = (block for at, block in enumerate(blocks) if at not in features)
        parts = {name: texts.with_parts(self._rows[name], self._rng) for name in read.columns}
        rows = parts[read.columns[0]][1]
        inputs = {
            name: parts[name][0] if name in parts else _taken(values, rows)
            for name, values in self._rows.items()
        }
        targets = self._targets(inputs)
        tokenizer = texts.learnt_tokenizer([one for name in parts for one in self._rows[name]])
        self._tokens = tokens = Tokens(tokenizer, "", LONGEST_BAG, lower_case=False)
        ids = {name: tokens.ids(inputs[name]) for name in parts}
        bags = {name: texts.Bag.of(ids[name], tokenizer.get_vocab_size()) for name in parts}
        matrices = [bags[name].rows(ids[name]) for name in parts] + [
            blocks[at].scale
            * blocks[at]
            .encoder.encode([inputs[n] for n in blocks[at].columns], EncodeOptions())
            .features
            for at in features
        ]
        centre = targets.mean(axis=0)
        design = sparse.hstack([sparse.csr_array(one) for one in matrices], "csr", np.float32)
        coef = texts.ridge(design, lambda some: targets[some] - centre)
        tables = np.split(coef, np.cumsum([one.shape[1] for one in matrices])[:-1])
        terms = [
            bags[name].summed(graph, table, *texts.token_inputs(graph, self._inputs[name]["name"]))
            for name, table in zip(parts, tables, strict=False)
        ]
        others = zip(features.values(), tables[len(parts) :], strict=True)
        terms += [affine(graph, x, table, single(0)) for x, table in others]
        return graph.op("Sum", *terms, single(centre))

    def _targets(self, inputs: Mapping[str, Any]) -> Floats:
        encoded = self._model.encoder.encode(inputs, progress=self._progress, cache=False)
        if not isinstance(self._fitted, ClassModel):
            return self._model.estimator.predict(encoded.features)[:, None]
        proba = self._model.estimator.predict_proba(encoded.features)
        logs = np.log(proba + LEAST_CHANCE)
        return logs - np.log(1 - proba + LEAST_CHANCE) if self._fitted.multi_label else logs


def _taken(values: Any, rows: Any) -> Any:
    return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]
