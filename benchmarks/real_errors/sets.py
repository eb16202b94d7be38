"""The sets, what a user might know of them, and the features on which the peers run."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from redistill.arrays import Bools, Floats, Matrix
from redistill.inputs import TEXT, fit_encoder

SETS = (
    "banking77_llm",
    "media_bias_llm",
    "politeness_llm",
    "fomc_llm",
    "polarity_crowd",
    "youtube_rules",
    "chemprot_rules",
    "agnews_crowd",
    "trec_rules",
    "unfair_terms_rules",
)
TABLE_WITH_VOTES = "music_crowd"
OURS, TF_IDF, ON_MINILM = FEATURES = ("our features", "TF-IDF", "MiniLM")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SHARES_OFF_BY, DRAWS = 0.15, 2


@dataclass(frozen=True)
class RealSet:
    """A folder of the data. `true` and the test labels only score, or stand in for a person."""

    folder: Path

    @cached_property
    def train(self) -> pd.DataFrame:
        return self.read("train.csv")

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.read("test.csv")

    @cached_property
    def true(self) -> pd.Series:
        return self.read("labels.csv")["true"]

    @property
    def wrong(self) -> Bools:
        return (self.train["label"] != self.true).to_numpy()

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / name, dtype=str, keep_default_na=False)

    def rough_shares(self, draw: int) -> pd.Series:
        """Return the true share of each class that has a label, off by up to 15%."""
        counts = self.true.value_counts().reindex(sorted(set(self.train["label"])), fill_value=1)
        errors = np.random.default_rng(draw).uniform(-SHARES_OFF_BY, SHARES_OFF_BY, len(counts))
        return (shares := counts * (1 + errors)) / shares.sum()

    def telling_confidence(self) -> Floats:
        """Simulate a labeller whose confidence alone ranks its errors with an AUROC of 0.76."""
        score = np.random.default_rng(0).normal(1.5 - self.wrong)
        return np.round(1 / (1 + np.exp(-score)), 2)


@cache
def features_of(data: RealSet, kind: str) -> tuple[Matrix, Matrix]:
    """Return those of the training rows, and of the test rows."""
    if "text" not in data.train:
        train, test = (t.drop(columns="label").to_numpy(float) for t in (data.train, data.test))
        return (train - train.mean(0)) / train.std(0), (test - train.mean(0)) / train.std(0)
    train, test = (TEXT.from_items(table["text"].tolist()) for table in (data.train, data.test))
    if kind == TF_IDF:
        options = {"min_df": 2, "max_features": 30_000, "sublinear_tf": True, "dtype": np.float32}
        union = make_union(
            TfidfVectorizer(ngram_range=(1, 2), **options),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **options),
        )
        return union.fit_transform(train), union.transform(test)
    if kind == ON_MINILM:
        return _own_embedding(train, MINILM), _own_embedding(test, MINILM)
    encoder, encoded = fit_encoder({"text": train}, {"text": TEXT.name})
    return encoded.features, encoder.encode({"text": test}).features


def _own_embedding(texts: list[str], model: str) -> Floats:
    """The vector that the model was published for, which is the first of the encoder's views."""
    encoder, _ = fit_encoder({"text": texts[:1]}, {"text": TEXT.name}, name=model)
    return encoder.blocks[0].encoder.published([texts])
