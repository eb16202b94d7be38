"""The cache of embeddings under interruption, damage and company."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from redistill.inputs import cache, cache_folder, fit_encoder, onnx_graphs, sentences

TEXTS = [" ".join(words) for words in product(["card", "was", "late", "the", "shop"], repeat=4)]


@pytest.fixture
def embedded(monkeypatch):
    """The size of each batch that reached the network."""
    sizes, batches = [], sentences._batches

    def counting(*arguments):
        for batch in batches(*arguments):
            sizes.append(len(batch))
            yield batch

    monkeypatch.setattr(sentences, "_batches", counting)
    return sizes


def encode(folder, texts=TEXTS, **options):
    return fit_encoder({"text": texts}, {"text": "text"}, name=folder, **options)[1]


def test_only_new_content_is_embedded(text_model, embedded):
    first = encode(text_model(), TEXTS[:100])
    second = encode(text_model("a copy"), TEXTS[::-1])

    assert sum(embedded) == len(TEXTS)
    assert np.array_equal(second.features[::-1][:100], first.features)


def test_another_model_does_not_get_these_vectors(text_model):
    assert not np.allclose(encode(text_model()).features, encode(text_model(shift=1)).features)


def test_an_interrupted_run_is_resumed(text_model, embedded):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        encode(text_model(), progress=interrupt)
    embedded.clear()
    encode(text_model())
    assert 0 < sum(embedded) < len(TEXTS)


def test_runs_at_once_share_the_cache(text_model, embedded):
    folder = text_model()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(encode, [folder] * 4))
    embedded.clear()

    again = encode(folder)

    assert not embedded
    for result in results:
        assert not result.notes
        assert_allclose(result.features, again.features, atol=1e-6)


def test_a_damaged_cache_is_started_again(text_model):
    before = encode(text_model())
    (file,) = cache_folder().iterdir()
    file.write_bytes(b"damaged" * 1000)

    after = encode(text_model())

    assert "damaged" in after.notes[0]
    assert np.array_equal(after.features, before.features)
    assert not encode(text_model()).notes


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(text_model):
    cache_folder().write_text("a file is in the way")

    encoded = encode(text_model())

    assert len(encoded.features) == len(TEXTS)
    assert "REDISTILL_CACHE" in encoded.notes[0]


def test_a_built_graph_is_kept_and_a_damaged_one_is_built_again(bert, monkeypatch):
    folder, built, build = bert()[0], [], onnx_graphs.bert_graph
    monkeypatch.setattr(
        onnx_graphs, "bert_graph", lambda *given, **more: built.append(1) or build(*given, **more)
    )

    def features():
        encoder = fit_encoder({"text": TEXTS[:20]}, {"text": "text"}, name=folder)[0]
        return encoder.encode({"text": TEXTS[20:30]}, cache=False).features

    first = features()
    assert np.array_equal(features(), first)
    assert len(built) == 1
    (path,) = cache_folder().glob("graph-*")
    content = bytearray(path.read_bytes())
    content[-2000] ^= 1
    path.write_bytes(content)
    assert np.array_equal(features(), first)
    assert len(built) == 2


@pytest.mark.skipif(os.name != "posix", reason="Elsewhere every file is read each time.")
def test_a_large_files_hash_is_remembered_until_the_file_or_the_record_changes(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(cache, "_LARGE_FILE", 1)
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", -1)
    (path := tmp_path / "weights").write_bytes(b"old")
    before = path.stat()
    cache.file_digest(path)
    with monkeypatch.context() as patch:
        patch.setattr(hashlib, "file_digest", None)
        assert cache.file_digest(path) == hashlib.sha256(b"old").digest()

    (record,) = cache_folder().iterdir()
    record.write_bytes(record.read_bytes()[:-1])
    assert cache.file_digest(path) == hashlib.sha256(b"old").digest()

    while path.stat().st_ctime_ns == before.st_ctime_ns:
        time.sleep(0.01)
        path.write_bytes(b"new")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.file_digest(path) == hashlib.sha256(b"new").digest()
