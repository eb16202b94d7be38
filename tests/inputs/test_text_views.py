"""A tiny BERT's layers and n-grams, as one vector."""

import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from redistill import Run
from redistill.errors import InputError
from redistill.inputs import fit_encoder, load_encoder, save_encoder, text_networks, text_views
from redistill.inputs.ngrams import Vocabulary
from redistill.inputs.onnx_graphs import bert_graph
from redistill.inputs.onnx_sessions import open_session
from redistill.inputs.pretrained import Weights

WORDS = ["card", "was", "refused", "late", "refund", "the", "shop"]


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(1, 10))) for _ in range(count)]


def fit(texts, folder, **options):
    return fit_encoder({"text": texts}, {"text": "text"}, name=folder, **options)


def by_transformers(network, ids):
    import torch

    layers = network(torch.tensor(ids), output_hidden_states=True).hidden_states
    pooled = [layer.mean(1) for layer in layers[1:4]] + [layer.amax(1) for layer in layers[1:]]
    return layers[-1].numpy(), torch.cat(pooled, 1).numpy()


def test_the_built_graph_agrees_with_transformers(bert):
    import torch

    folder, network = bert()
    ids = np.random.default_rng(0).integers(11, size=(5, 7))
    tables = network.embeddings
    summed = tables.word_embeddings(torch.tensor(ids)) + tables.position_embeddings.weight[:7]
    summed += tables.token_type_embeddings.weight[0]
    weights = Weights([folder / "model.safetensors"])

    graph = bert_graph(network.config.to_dict(), weights, [1, 2, 3], quantised=False)

    found = open_session(graph).run(None, {"input": summed.numpy()})
    for ours, theirs in zip(found, by_transformers(network, ids), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("device", "error"), [("cpu", 0.02), ("cpu:0", 1e-5)], ids=["int8", "torch"]
)
def test_every_device_gives_the_inner_layers_of_a_bert_under_a_head(bert, device, error):
    folder, network = bert("BertForMaskedLM")
    ids = np.random.default_rng(0).integers(11, size=(5, 7))

    run = text_networks.load_text_network(
        folder, [folder / "model.safetensors"], device, True, any_output=False
    ).run

    for ours, theirs in zip(run(ids), by_transformers(network, ids), strict=True):
        assert np.linalg.norm(ours - theirs) < error * np.linalg.norm(theirs)


def test_a_vector_depends_on_neither_its_batch_nor_the_threads_nor_the_cache(
    bert, tmp_path, monkeypatch
):
    folder, texts = bert()[0], sentences(200)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    encoder, encoded = fit(texts, folder)
    save_encoder(encoder, tmp_path / "run")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    for again in (load_encoder(tmp_path / "run"), deepcopy(encoder)):  # As a worker gets it.
        alone = [again.encode({"text": [text]}, cache=False).features[0] for text in texts[:20]]
        assert_allclose(alone, encoded.features[:20], atol=1e-3)
    assert encoded.features.dtype == np.float32
    assert_allclose(fit(texts[::-1], folder)[1].features[::-1], encoded.features, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_weights_may_be_stored_in_half_precision(bert, dtype):
    import torch

    folder, network = bert()
    whole = fit(sentences(30), folder)[1].features
    network.to(getattr(torch, dtype)).save_pretrained(folder)

    half = fit(sentences(30), folder)[1].features

    assert_allclose(half @ half.T, whole @ whole.T, atol=0.1)


def test_an_incomplete_or_damaged_bert_is_named(bert):
    folder, network = bert()
    del network.encoder.layer[3]
    network.save_pretrained(folder)
    with pytest.raises(InputError, match=r"lacks the weight encoder\.layer\.3"):
        fit(["late"], folder)
    (folder / "model.safetensors").write_text("damaged")
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        fit(["late"], folder)


def test_hashed_ngrams_are_scikit_learns_tf_idf():
    texts = [*sentences(40), "", "Café, CAFÉ!", "café  au lait!", "退款", "退款"]
    options = {"min_df": 2, "sublinear_tf": True}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **options)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(2, 5), **options)
    parts = words.fit_transform(texts), characters.fit_transform(f" {text} " for text in texts)

    ours = Vocabulary.fit(texts, 10**6).weighted(texts)

    assert_allclose((ours @ ours.T).toarray(), sum(p @ p.T for p in parts).toarray(), atol=1e-5)


def test_the_components_are_those_of_pca():
    rows = np.random.default_rng(0).normal(size=(80, 30)) * np.r_[[40] * 5, [1] * 25] + 3
    rows = rows.astype(np.float32)

    basis = rows.T @ text_views._principal_dual(text_views._gram(rows), 5)

    assert_allclose(np.abs(PCA(5).fit(rows).components_ @ basis), np.eye(5), atol=1e-3)


def test_ngrams_see_words_that_the_network_does_not_know(bert, monkeypatch):
    folder, labels = bert()[0], np.arange(300) % 2
    endings = np.array([" kyau", " muni"])[labels]
    texts = [text + ending for text, ending in zip(sentences(300), endings, strict=True)]

    def accuracy(ngram_weight):
        weights = np.array([*[(1 - ngram_weight) / 3] * 3, *[ngram_weight / 2] * 2])
        monkeypatch.setattr(text_views, "WEIGHTS", weights)
        encoder, encoded = fit(texts[:200], folder)
        model = LogisticRegression(C=100).fit(encoded.features, labels[:200])
        return model.score(encoder.encode({"text": texts[200:]}).features, labels[200:])

    assert accuracy(0) < 0.7
    assert accuracy(0.25) > 0.95


@pytest.mark.parametrize("texts", [[""], ["late"] * 3, ["", "?"], ["a", "b", "😀"]])
def test_the_fewest_texts_give_finite_features(bert, texts):
    encoder, encoded = fit(texts, bert()[0])

    later = encoder.encode({"text": ["the shop", ""]}).features

    assert later.shape == (2, encoded.features.shape[1])
    assert np.isfinite([*encoded.features, *later]).all()


def test_streamed_rows_get_the_features_that_rows_in_memory_get(bert, tmp_path):
    rng, folder = np.random.default_rng(0), bert()[0]
    known = rng.choice(["card", "was", "late", "the", "shop", "refund"], (400, 5))
    unknown = rng.choice(["kyau", "muni", "gari", "ruwa"], 400)  # All one token to the network.
    texts = [" ".join([*words, last]) for words, last in zip(known, unknown, strict=True)]
    table = pd.DataFrame({"text": texts, "label": np.where(unknown < "l", "a", "b")})
    table.to_parquet(tmp_path / "rows.parquet")

    Run.fit(table, encoder=folder, out=tmp_path / "held")
    Run.fit(tmp_path / "rows.parquet", encoder=folder, memory="2GB", out=tmp_path / "streamed")

    held, streamed = (load_encoder(tmp_path / name / "model") for name in ("held", "streamed"))
    assert_allclose(*(one.encode({"text": texts}).features for one in (held, streamed)), atol=1e-4)
