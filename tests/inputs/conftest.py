import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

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


@pytest.fixture(scope="session")
def randomised():
    """Build a model of transformers in which every weight matters, the biases included."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")

    def build(name, options=None, **config):
        kind, generator = getattr(transformers, name), torch.Generator().manual_seed(0)
        with torch.random.fork_rng():
            network = kind(kind.config_class(**config), **options or {}).eval()
        for key, weight in network.requires_grad_(False).named_parameters():
            is_scale = "norm" in key.lower() and key.endswith("weight")
            weight.normal_(float(is_scale), 0.2, generator=generator)
        return network

    return build


@pytest.fixture
def bert(text_model, randomised):
    """Make a folder with safetensors weights, whose tokenizer puts 9 and 10 around a text."""

    def build(kind="BertModel", name="bert", max_tokens=8, **config):
        folder = text_model(name, max_tokens=max_tokens)
        shutil.rmtree(folder / "onnx")
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        marks = [("[CLS]", 9), ("[SEP]", 10)]
        tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, marks)
        tokenizer.save(str(folder / "tokenizer.json"))
        sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32}
        network = randomised(kind, vocab_size=11, num_hidden_layers=4, **sizes, **config)
        network.save_pretrained(folder)
        return folder, network.base_model

    return build
