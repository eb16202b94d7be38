"""Sentence encoders, from a tiny model in a folder."""

import json
import shutil
from hashlib import sha256
from unittest.mock import MagicMock

import huggingface_hub
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper
from safetensors.numpy import save_file

from redistill.errors import InputError
from redistill.inputs import TEXT, fit_encoder, load_encoder, save_encoder
from redistill.inputs import texts as text_kind
from redistill.inputs.protocol import EncodeOptions, ModelChoice

ONNX = "onnx/model.onnx"
TEXTS = ["the card was refused the shop", "late", "late refund", "late"]


def fit(texts, name, **options):
    return fit_encoder({"text": texts}, {"text": "text"}, name=name, **options)


def unit(vector):
    return np.asarray(vector) / np.linalg.norm(vector)


def write(path, **settings):
    path.write_text(json.dumps(settings))


def add_dense(folder, matrix, bias, kind="Dense"):
    (place := folder / "2_Dense").mkdir(exist_ok=True)
    save_file({"linear.weight": matrix, "linear.bias": bias}, place / "model.safetensors")
    write(place / "config.json", activation_function="torch.nn.modules.activation.Tanh")
    paths = {"Transformer": "", "Pooling": "1_Pooling", kind: "2_Dense", "Normalize": "3_Normalize"}
    modules = [{"type": f"sentence_transformers.models.{k}", "path": p} for k, p in paths.items()]
    (folder / "modules.json").write_text(json.dumps(modules))


def rewired(folder, nodes, outputs, more_inputs=()):
    graph = (model := onnx.load(folder / ONNX)).graph
    graph.node.extend(nodes)
    del graph.output[:]
    describe = helper.make_tensor_value_info
    graph.output.extend(describe(name, TensorProto.FLOAT, None) for name in outputs)
    graph.input.extend(describe(name, TensorProto.INT64, [None, None]) for name in more_inputs)
    onnx.save(model, folder / ONNX)
    return folder


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (None, lambda tokens: tokens.mean(axis=0)),
        ({"pooling_mode_cls_token": True}, lambda tokens: tokens[0]),
        ({"pooling_mode_max_tokens": True}, lambda tokens: tokens.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
        ({"pooling_mode": "weightedmean"}, lambda tokens: np.arange(1, len(tokens) + 1) @ tokens),
    ],
)
def test_texts_are_pooled_as_the_model_asks_and_stay_in_order(
    text_model, word_vectors, pooling, pool
):
    _, encoded = fit(TEXTS, text_model(pooling=pooling))

    pooled = np.array([pool(np.array([word_vectors[w] for w in t.split()])) for t in TEXTS])
    assert encoded.features.dtype == np.float32
    assert_allclose(encoded.features, pooled / np.linalg.norm(pooled, axis=1)[:, None], atol=1e-6)


def test_a_long_text_is_read_to_its_end(text_model, word_vectors):
    words = ["card", "was", "late", "the", "shop", "refused"]

    _, encoded = fit([" ".join(words)], text_model(max_tokens=2))

    assert not encoded.notes
    assert_allclose(encoded.features[0], unit(sum(map(word_vectors.get, words))), atol=1e-6)


def test_texts_cut_short_are_counted_even_from_the_cache(text_model):
    folder = text_model(max_tokens=500)
    for _ in range(2):
        _, encoded = fit(["card late", "card late " * 10**4 + "refund " * 10**5, ""], folder)

        assert encoded.cut_short == 1
        assert "1 of 3 texts were cut short" in encoded.notes[0]
        assert_allclose(encoded.features[1], encoded.features[0], atol=1e-5)


def test_an_encoder_of_format_1_keeps_its_vectors(text_model, word_vectors):
    folder = text_model(max_tokens=2)
    write(folder / "config_sentence_transformers.json", prompts={"classification": "shop "})
    add_dense(folder, np.ones((2, 6)), np.ones(2))
    fit(TEXTS, folder)  # Today's vectors are in the cache.
    settings = json.dumps([2, False, ["mean"], 0]).encode()
    parts = [(folder / "tokenizer.json").read_bytes(), settings, (folder / ONNX).read_bytes()]
    digest = sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()[:32]
    state = {"name": str(folder), "revision": None, "digest": digest}

    encoded = TEXT.load("text", state, ModelChoice()).encode([TEXTS], EncodeOptions())

    starts = [unit(sum(map(word_vectors.get, text.split()[:2]))) for text in TEXTS]
    assert_allclose(encoded.features, starts, atol=1e-6)
    assert "1 of 4 texts were cut short: the encoder reads the first 2 tokens" in encoded.notes[0]


@pytest.mark.parametrize("is_pooled", [True, False])
def test_the_prompt_opens_every_window(text_model, word_vectors, is_pooled):
    folder = text_model(max_tokens=2, pooling={"include_prompt": is_pooled})
    prompts = {"mine": "shop ", "classification": "the "}
    write(folder / "config_sentence_transformers.json", prompts=prompts, default_prompt_name="mine")

    _, encoded = fit(["late refund"], folder)

    words = ["late", "refund", *["shop", "shop"] * is_pooled]
    assert_allclose(encoded.features[0], unit(sum(map(word_vectors.get, words))), atol=1e-6)


def test_e5_gets_the_prompt_that_its_card_asks_for(text_model, word_vectors):
    plain, prompted = (fit(["late"], text_model(name))[1] for name in ("other", "e5-base-v2"))

    assert_allclose(plain.features[0], unit(word_vectors["late"]), atol=1e-6)
    expected = unit(word_vectors["late"] + 2 * word_vectors["[UNK]"])  # "query" and ":".
    assert_allclose(prompted.features[0], expected, atol=1e-6)


def test_a_dense_layer_is_applied_and_is_part_of_the_model(text_model, word_vectors):
    folder = text_model()
    for matrix in np.random.default_rng(0).normal(size=(2, 3, 6)):
        add_dense(folder, matrix, np.ones(3))

        _, encoded = fit(["late"], folder)

        expected = unit(np.tanh(matrix @ word_vectors["late"] + 1))
        assert_allclose(encoded.features[0], expected, atol=1e-6)
    add_dense(folder, matrix, np.ones(3), kind="LSTM")
    with pytest.raises(InputError, match="has a LSTM module"):
        fit(["late"], folder)


@pytest.mark.parametrize(
    ("file", "settings", "named"),
    [
        ("2_Dense/config.json", {"use_residual": True}, "use_residual"),
        ("config_sentence_transformers.json", {"truncate_dim": 2}, "truncate_dim"),
        ("1_Pooling/config.json", {"pooling_mode_by_the_moon": True}, "by_the_moon"),
        (
            "1_Pooling/config.json",
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            "mean and max",
        ),
        (
            "1_Pooling/config.json",
            {"pooling_mode_cls_token": True, "include_prompt": False},
            "without the prompt",
        ),
    ],
)
def test_an_option_that_is_not_applied_is_refused(text_model, file, settings, named):
    add_dense(folder := text_model(), np.eye(3, 6), np.ones(3))
    (folder / file).parent.mkdir(exist_ok=True)
    write(folder / file, **settings)

    with pytest.raises(InputError, match=named):
        fit(["late"], folder)


def test_weights_in_an_outside_file_are_part_of_the_model(text_model, tmp_path):
    def keep_outside(folder):
        outside = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
        onnx.save(onnx.load(folder / ONNX), folder / ONNX, **outside)
        return folder

    one, other = keep_outside(text_model("one")), keep_outside(text_model("other", shift=1))
    assert (one / ONNX).read_bytes() == (other / ONNX).read_bytes()
    encoder, encoded = fit(TEXTS, one)

    assert not np.allclose(encoded.features, fit(TEXTS, other)[1].features)
    save_encoder(encoder, tmp_path / "run")
    with pytest.raises(InputError, match="have changed"):
        load_encoder(tmp_path / "run", local_copy=other).encode({"text": TEXTS})


def test_a_task_head_is_not_taken_for_an_embedding(text_model):
    expected = fit(TEXTS, text_model())[1].features
    head = helper.make_node("ReduceMean", ["tokens"], ["logits"], axes=[1], keepdims=0)
    beside = rewired(text_model("beside"), [head], ["logits", "tokens"])
    assert_allclose(fit(TEXTS, beside)[1].features, expected, atol=1e-6)

    with pytest.raises(InputError, match="'logits', the scores of a task head"):
        fit(TEXTS, rewired(text_model("alone"), [head], ["logits"]))
    head.output[0] = "output_0"
    unnamed = rewired(text_model("unnamed"), [head], ["output_0"])
    write(unnamed / "config.json", architectures=["BertForSequenceClassification"], hidden_size=32)
    with pytest.raises(InputError, match="task head"):
        fit(TEXTS, unnamed)


@pytest.mark.parametrize(("family", "first"), [("bert", 0), ("roberta", 2)])
def test_positions_are_given_to_a_model_that_wants_them(text_model, word_vectors, family, first):
    nodes = [
        helper.make_node("Gather", ["table", "position_ids"], ["places"]),
        helper.make_node("Add", ["tokens", "places"], ["sums"]),
    ]
    folder = rewired(text_model(), nodes, ["sums"], more_inputs=["position_ids"])
    write(folder / "config.json", model_type=family, pad_token_id=1)

    _, encoded = fit(["late refund"], folder)

    table = np.array(list(word_vectors.values()))
    assert_allclose(encoded.features[0], unit(table[[5, 6, first, first + 1]].sum(0)), atol=1e-6)


def test_a_model_that_answers_at_random_is_refused(text_model):
    noise = helper.make_node("RandomNormalLike", ["tokens"], ["noise"])
    with pytest.raises(InputError, match="same vector twice"):
        fit(TEXTS, rewired(text_model(), [noise], ["noise"]))


def test_each_column_has_its_own_features(text_model):
    folder = text_model()
    inputs = {"subject": TEXTS, "body": TEXTS[::-1]}

    _, both = fit_encoder(inputs, dict.fromkeys(inputs, "text"), name=folder)

    alone = fit(TEXTS, folder)[1].features
    assert_allclose(both.features, np.hstack([alone[::-1], alone]))


def test_a_language_the_default_model_lacks_gets_the_multilingual_one(text_model, monkeypatch):
    english, multilingual = str(text_model()), str(text_model("many"))
    monkeypatch.setattr(text_kind, "DEFAULT_TEXT_MODEL", english)
    monkeypatch.setattr(text_kind, "MULTILINGUAL_MODEL", multilingual)
    foreign = ["katin ya ki karba", "katin bai zo ba"]

    assert fit(TEXTS, None)[0].describe()[0]["name"] == english
    technical = ["the isoform and warfarin clearance", "CYP2C9 alleles with lower activity"]
    assert fit(technical, None)[0].describe()[0]["name"] == english
    assert fit(foreign, english)[0].describe()[0]["name"] == english
    encoder, encoded = fit(foreign, None)
    assert encoder.describe()[0]["name"] == multilingual
    assert "knows only 0% of these words" in encoded.notes[0]


def test_a_moved_model_is_opened_from_a_copy_and_a_changed_one_is_noticed(text_model, tmp_path):
    folder = text_model()
    encoder, encoded = fit(TEXTS, folder)
    save_encoder(encoder, tmp_path / "run")
    shutil.move(folder, tmp_path / "copy")

    def reopen(**options):
        return load_encoder(tmp_path / "run", **options).encode({"text": TEXTS}, cache=False)

    assert_allclose(reopen(local_copy=tmp_path / "copy").features, encoded.features)
    with pytest.raises(InputError, match=r"does not exist.*--encoder FOLDER"):
        reopen()
    for change in ({"shift": 1e-3}, {"max_tokens": 3}, {"pooling": {"pooling_mode": "cls"}}):
        text_model(**change)
        with pytest.raises(InputError, match="have changed"):
            reopen()


def test_a_hub_model_is_reopened_at_the_revision_it_was_fitted_with(
    text_model, tmp_path, monkeypatch
):
    commit, asked = "c0ffee" + "0" * 34, []

    def download(name, *, revision, **options):
        asked.append(revision)
        return text_model(commit)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    save_encoder(fit(TEXTS, "someone/tiny")[0], tmp_path / "run")
    encoder = load_encoder(tmp_path / "run")
    encoder.encode({"text": TEXTS})

    assert asked[0] is None
    assert set(asked[1:]) == {commit}
    assert encoder.describe()[0].items() >= {"name": "someone/tiny", "revision": commit}.items()


def test_without_a_network_the_message_says_what_to_do(monkeypatch):
    def download(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match=r"hf download.*--encoder FOLDER.*--encoder ngrams"):
        fit(TEXTS, None)


def test_a_gated_model_is_called_so(monkeypatch):
    def download(*args, **options):
        raise huggingface_hub.errors.GatedRepoError("401", response=MagicMock())

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match=r"is gated.*huggingface.co/someone/tiny.*hf auth login"):
        fit(TEXTS, "someone/tiny")


@pytest.mark.parametrize("part", ["onnx/model.onnx", "tokenizer.json"])
def test_a_damaged_or_incomplete_model_is_named(text_model, part):
    folder = text_model()
    (folder / part).write_text("damaged")
    with pytest.raises(InputError, match=part):
        fit(TEXTS, folder)
    (folder / part).unlink()
    with pytest.raises(InputError, match=f"has no .*{part}"):
        fit(TEXTS, folder)


def test_an_absent_device_is_an_error(text_model):
    with pytest.raises(InputError, match=r"'tpu' is not available.*pip uninstall onnxruntime"):
        fit(TEXTS, text_model(), device="tpu")


@pytest.mark.parametrize("activation", ["gelu", "relu"], ids=["built", "pytorch"])
def test_a_model_with_no_onnx_file_reads_each_window_between_its_marks(bert, activation):
    import torch

    folder, network = bert(max_tokens=4, hidden_act=activation)
    add_dense(folder, np.eye(16), np.zeros(16))

    _, encoded = fit(["late refund the shop"], folder)

    windows = network(torch.tensor([[9, 5, 6, 10], [9, 7, 8, 10]])).last_hidden_state
    assert_allclose(encoded.features[0], unit(windows.mean(1).tanh().mean(0).numpy()), atol=1e-5)
