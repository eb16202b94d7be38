import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["[PAD]", "[UNK]", "card", "was", "refused", "late", "refund", "the", "shop"]


@pytest.fixture(autouse=True)
def temporary_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REDISTILL_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def word_vectors():
    return dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 6)), strict=True))


@pytest.fixture
def text_model(tmp_path, word_vectors):
    """Make a sentence encoder's folder whose network only looks each word's vector up."""

    def build(name="model", *, pooling=None, max_tokens=8, shift=0.0):
        folder = tmp_path / name
        for part in ("onnx", "1_Pooling"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        table = np.array(list(word_vectors.values()), dtype=np.float32) + np.float32(shift)
        graph = helper.make_graph(
            [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
            "lookup",
            [
                helper.make_tensor_value_info(input_name, TensorProto.INT64, ["texts", "length"])
                for input_name in ("input_ids", "attention_mask")
            ],
            [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["texts", "length", 6])],
            [numpy_helper.from_array(table, "table")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
        onnx.save(model, folder / "onnx/model.onnx")
        tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.save(str(folder / "tokenizer.json"))
        (folder / "sentence_bert_config.json").write_text(
            json.dumps({"max_seq_length": max_tokens})
        )
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling or {}))
        return folder

    return build
