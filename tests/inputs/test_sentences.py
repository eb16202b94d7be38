"""Sentence encoders, from a tiny model in a folder."""

import shutil

import huggingface_hub
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from redistill.errors import InputError
from redistill.inputs import fit_encoder, load_encoder, save_encoder
from redistill.inputs import texts as text_kind

TEXTS = ["the card was refused the shop", "late", "late refund", "late"]


def fit(texts, name, **options):
    return fit_encoder({"text": texts}, {"text": "text"}, name=name, **options)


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


def test_texts_cut_short_are_counted_even_from_the_cache(text_model):
    folder = text_model(max_tokens=2)
    for _ in range(2):
        _, encoded = fit(["card was", "card was late", "card was " * 10**5, ""], folder)

        assert encoded.cut_short == 2
        assert "2 of 4 texts were cut short" in encoded.notes[0]
        assert_allclose(encoded.features[1:3], encoded.features[[0, 0]])


def test_each_column_has_its_own_features(text_model):
    folder = text_model()
    inputs = {"subject": TEXTS, "body": TEXTS[::-1]}

    _, both = fit_encoder(inputs, dict.fromkeys(inputs, "text"), name=folder)

    alone = fit(TEXTS, folder)[1].features
    assert_allclose(both.features, np.hstack([alone[::-1], alone]))


def test_a_language_the_default_model_lacks_gets_ngrams(text_model, monkeypatch):
    monkeypatch.setattr(text_kind, "DEFAULT_TEXT_MODEL", str(text_model()))
    foreign = ["katin ya ki karba", "katin bai zo ba"]

    assert not sparse.issparse(fit(TEXTS, None)[1].features)
    assert not sparse.issparse(fit(foreign, text_model())[1].features)
    encoder, encoded = fit(foreign, None)
    assert encoder.describe()[0]["kind"] == "ngrams"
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

    assert asked == [None, commit]
    assert encoder.describe()[0].items() >= {"name": "someone/tiny", "revision": commit}.items()


def test_without_a_network_the_message_says_what_to_do(monkeypatch):
    def download(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match=r"hf download.*--encoder FOLDER.*--encoder ngrams"):
        fit(TEXTS, None)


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
    with pytest.raises(InputError, match="'tpu' is not available"):
        fit(TEXTS, text_model(), device="tpu")


def test_a_model_with_no_onnx_file_runs_on_pytorch(text_model):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    folder = text_model()
    shutil.rmtree(folder / "onnx")
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = transformers.BertConfig(vocab_size=9, num_hidden_layers=1, **sizes)
        network = transformers.BertModel(config).eval()
    network.save_pretrained(folder)

    _, encoded = fit(TEXTS, folder)

    late_refund = network(torch.tensor([[5, 6]])).last_hidden_state[0].mean(dim=0).detach()
    assert_allclose(encoded.features[2], late_refund / late_refund.norm(), atol=1e-5)
