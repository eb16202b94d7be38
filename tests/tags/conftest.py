import shutil
from types import SimpleNamespace

import pytest

from redistill import Run
from tests.review.conftest import connect, host, tabs  # noqa: F401
from tests.tags.corpus import as_conll, save_encoder, sentences


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    pytest.importorskip("transformers")
    save_encoder(folder := tmp_path_factory.mktemp("encoder"))
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, encoder):
    """A run on 300 sentences, a fifth of whose entities are wrong."""
    home = tmp_path_factory.mktemp("tags")
    words, given, true = sentences(300, 0, noise=0.2)
    test_words, _, test_tags = sentences(60, 1)
    (train := home / "train.conll").write_text(as_conll(words, given))
    (test := home / "test.conll").write_text(as_conll(test_words, test_tags))
    run = Run.fit(train, out=home / "run", test=test, encoder=encoder)
    return SimpleNamespace(**{k: v for k, v in locals().items() if k != "tmp_path_factory"})


@pytest.fixture
def folder(corpus, tmp_path):
    return shutil.copytree(corpus.run.folder, tmp_path / "run")
