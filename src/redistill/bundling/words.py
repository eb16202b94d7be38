"""Tagged sentences: from token ids to the run's features of every piece."""

import numpy as np

from redistill.bundling.steps import looked_up, single
from redistill.bundling.texts import FAR_BELOW, token_inputs
from redistill.inputs.onnx_graphs import Graph, Transformer
from redistill.inputs.words import WordEncoder


def word_features(graph: Graph, encoder: WordEncoder, name: str) -> str:
    """Return a row for each piece of each sentence in turn, padding and all."""
    op, network, (ids, mask) = graph.op, encoder.network, token_inputs(graph, name)
    words, positions = network.tables()
    places = op("Slice", positions[: network.pieces.max_tokens], [0], op("Shape", ids, start=1))
    absent = op("Mul", op("Sub", np.float32(1), graph.cast(mask)), FAR_BELOW)
    layers = Transformer(graph, network.config, network.weights(), True, portable=True).bert(
        op("Add", looked_up(graph, words, ids), places), op("Reshape", absent, [0, 1, 1, -1])
    )
    rows = op("Flatten", op("Sum", *(layers[at] for at in network.layers)), axis=2)
    return op("Mul", op("Sub", rows, single(encoder.mean)), single(encoder.scale))
