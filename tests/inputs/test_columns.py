"""Numbers, dates, categories and n-grams, alone and mixed, and their stored form."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from redistill.errors import InputError
from redistill.inputs import fit_encoder, load_encoder, ngrams, save_encoder

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def features_of(values, kind, **options):
    return fit_encoder({"x": values}, {"x": kind}, **options)[1].features


def explained(features, target):
    return LinearRegression().fit(features, target).score(features, target)


def test_ordinary_numbers_are_standardised(rng):
    values = 1e9 + 50 * rng.uniform(size=N)

    features = features_of(values, "number")

    assert_allclose(features[:, 0] - features.mean(), scale(values - 1e9), atol=1e-5)


@pytest.mark.parametrize("wild", [-9999.0, 1e300])
def test_a_wild_value_does_not_flatten_the_others(rng, wild):
    features = features_of(np.append(rng.normal(size=N), wild), "number")

    assert features[:N].std() > 0.85
    assert abs(features[N, 0]) < 12


def test_a_skewed_column_serves_on_either_scale(rng):
    values = rng.lognormal(sigma=1.5, size=N)

    features = features_of(values, "number")

    assert explained(features, np.log(values)) > 0.95
    is_usual = values < np.quantile(values, 0.95)
    assert explained(features[is_usual], values[is_usual]) > 0.999
    assert_allclose(features.var(axis=0).sum(), 1, rtol=1e-4)


def test_gaps_constants_and_rare_flags():
    assert features_of(np.array([1, np.nan, 3.0]), "number").tolist() == [[-1, 0], [0, 1], [1, 0]]
    assert not features_of(np.full(5, 0.1), "number").any()
    assert_allclose(features_of(np.append(np.zeros(N), 1), "number").std(), 1, rtol=1e-5)


def test_a_date_shows_its_weekday_and_its_trend():
    days = np.arange(19000.0, 19000 + N)

    features = features_of(days, "date")

    assert explained(features, days) > 0.999
    assert explained(features, np.cos(2 * np.pi * (days - 3) / 7)) > 0.999


def test_rare_and_new_categories_share_a_feature():
    encoder, encoded = fit_encoder({"x": ["b", "B", "", "", "once"]}, {"x": "category"})

    assert encoded.features.argmax(axis=1).tolist() == [1, 1, 0, 0, 2]
    assert encoder.encode({"x": ["new"]}).features.tolist() == [[0, 0, 1]]


def test_many_categories_stay_sparse():
    column = [str(row // 2) for row in range(1200)]
    _, encoded = fit_encoder({"a": column, "b": column}, {"a": "category", "b": "category"})

    assert (encoded.features.shape, encoded.features.nnz) == ((1200, 1202), 2400)


def test_ngrams_give_the_similarities_of_tf_idf():
    texts = ["Wane tasiri", "wane dakarun", "dakarun Amurka", "卡被拒绝", "卡丢了", ""]
    peer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=2, sublinear_tf=True)
    expected = peer.fit_transform(texts)

    features = features_of(texts, "text", name="ngrams")

    assert (features.format, features.dtype) == ("csr", np.float32)
    assert_allclose((features @ features.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)


def test_ngrams_keep_to_their_width(monkeypatch):
    monkeypatch.setattr(ngrams, "MAX_WIDTH", 10)

    assert features_of(["many letters here"] * 2, "text", name="ngrams").shape == (2, 10)
    assert features_of(["", ""], "text", name="ngrams").nnz == 0


@pytest.fixture
def mixed(rng):
    words = ["card", "was", "refused", "late", "refund"]
    inputs = {f"n{index}": rng.lognormal(size=N) * 10**index for index in range(20)}
    kinds = dict.fromkeys(inputs, "number") | {"text": "text", "day": "date", "c": "category"}
    inputs["n0"][:9] = np.nan
    inputs["text"] = [" ".join(rng.choice(words, 3)) for _ in range(N)]
    return inputs | {"day": rng.uniform(0, 999, N), "c": list(rng.choice(words, N))}, kinds


@pytest.mark.parametrize("by_ngrams", [False, True])
def test_a_text_weighs_as_much_as_all_the_plain_columns(mixed, text_model, by_ngrams):
    encoder, encoded = fit_encoder(*mixed, name="ngrams" if by_ngrams else text_model())

    variances = sparse.csr_matrix(encoded.features).toarray().var(axis=0)
    widths = [block["width"] for block in encoder.describe()]
    assert_allclose(variances[-widths[-1] :].sum(), variances.sum() / 2, rtol=1e-3)


def test_a_saved_encoder_gives_the_same_features_in_any_column_order(mixed, tmp_path):
    inputs, kinds = mixed
    encoder, encoded = fit_encoder(inputs, kinds, name="ngrams")
    save_encoder(encoder, tmp_path)

    reopened = load_encoder(tmp_path).encode(
        {name: values[5:12] for name, values in inputs.items()}
    )
    _, reordered = fit_encoder(inputs, dict(reversed(kinds.items())), name="ngrams")

    assert (reopened.features != encoded.features[5:12]).nnz == 0
    assert (reordered.features != encoded.features).nnz == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "Upgrade redistill"),
        ({"arrays_sha256": "0"}, "damaged"),
        ({"encoder": [{"kind": "eval", "state": {}}]}, "damaged"),
    ],
)
def test_a_damaged_or_later_encoder_is_refused(tmp_path, change, message):
    save_encoder(fit_encoder({"x": np.arange(3.0)}, {"x": "number"})[0], tmp_path)
    description = tmp_path / "encoder.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))

    with pytest.raises(InputError, match=message):
        load_encoder(tmp_path)


def test_embeddings_pass_through_at_their_own_width(rng):
    vectors = rng.normal(size=(5, 3)).astype(np.float32)
    encoder, encoded = fit_encoder({"x": vectors}, {"x": "embedding"})

    assert encoded.features is vectors
    with pytest.raises(InputError, match="2 columns, but the run was fitted on 3"):
        encoder.encode({"x": vectors[:, :2]})


def test_an_encoder_that_can_have_no_effect_is_refused():
    with pytest.raises(InputError, match=r"[Ll]eave out --"):
        features_of(np.arange(3.0), "number", name="ngrams")
