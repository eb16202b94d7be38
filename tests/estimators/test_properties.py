"""What no form of label may lose in saving, and what may not matter to it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from redistill import Classifier, InputError, Regressor, load, save

ROWS = 45
seeds = st.integers(0, 2)
three_names = st.one_of(
    st.lists(one, min_size=3, max_size=3, unique=True)
    for one in (
        st.text(st.characters(exclude_categories=["C"]), min_size=1),
        st.integers(-(2**62), 2**62),
    )
)
indexes = st.sampled_from(
    [
        pd.Index(np.arange(ROWS)[::-1] // 2),
        pd.Index([f"row {row}" for row in range(ROWS)], name="key"),
        pd.MultiIndex.from_product([range(9), list("abcde")], names=["day", None]),
    ]
)


def draw(seed):
    """Return rows of three classes, and labels of which three are wrong."""
    true = np.arange(ROWS) % 3
    x = np.random.default_rng(seed).normal(size=(ROWS, 4)) + 6 * np.eye(4)[true]
    return x, true, (true + (np.arange(ROWS) < 3)) % 3


def fit(form, x, true, noisy, names):
    names, some = np.array(names, object), np.arange(ROWS) >= 20
    model = Classifier(annotators=form == "votes", random_state=0)
    match form:
        case "blanks":
            return model.fit(x, np.where(np.arange(ROWS) < 36, names[noisy], None))
        case "checked":
            return model.fit(
                x, names[noisy], checked=np.where(some, names[true], None), sampled=some
            )
        case "votes":
            return model.fit(
                x, np.c_[names[noisy], names[true], np.where(~some, names[true], None)]
            )
        case "several labels":
            return model.fit(x, pd.DataFrame(np.eye(3, dtype=int)[noisy], columns=names))
        case "targets":
            return Regressor(random_state=0).fit(x, noisy * 10.0)


@pytest.mark.parametrize("form", ["blanks", "checked", "votes", "several labels", "targets"])
@settings(max_examples=3)
@given(seed=seeds, names=three_names, index=indexes, is_sparse=st.booleans())
def test_a_loaded_model_is_the_saved_one(tmp_path, form, seed, names, index, is_sparse):
    x, true, noisy = draw(seed)
    x = sparse.csr_array(x) if is_sparse else pd.DataFrame(x, index=index, columns=list("abcd"))
    model = fit(form, x, true, noisy, names)

    save(model, tmp_path)
    loaded = load(tmp_path)

    assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    assert_array_equal(loaded.plain_.predict(x), model.plain_.predict(x), strict=True)
    pd.testing.assert_frame_equal(loaded.audit_.to_frame(), model.audit_.to_frame())
    assert (loaded.verdict_, vars(loaded).keys()) == (model.verdict_, vars(model).keys())
    if form == "votes":
        pd.testing.assert_frame_equal(loaded.annotators_, model.annotators_)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    x, _, noisy = draw(0)
    folder, model = tmp_path_factory.mktemp("saved"), Classifier(random_state=0).fit(x, noisy)
    save(model, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}, x, model.predict_proba(x)


@given(which=st.integers(0, 1), place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(tmp_path, saved, which, place, bit):
    files, x, proba = saved
    for number, name in enumerate(sorted(files)):
        content = bytearray(files[name])
        content[int(place * len(content))] ^= (number == which) << bit
        (tmp_path / name).write_bytes(content)

    try:
        loaded = load(tmp_path)
    except InputError:
        return
    assert_array_equal(loaded.predict_proba(x), proba)


@pytest.mark.parametrize("form", ["blanks", "checked", "votes"])
@settings(max_examples=3)
@given(seed=seeds, names=three_names)
def test_renaming_classes_changes_no_finding(form, seed, names):
    rows = draw(seed)

    one, other = fit(form, *rows, [0, 1, 2]), fit(form, *rows, names)

    assert other.predict(rows[0]).tolist() == [names[code] for code in one.predict(rows[0])]
    assert other.audit_.suggested.tolist() == [names[code] for code in one.audit_.suggested]
    assert_allclose(other.audit_.p_wrong, one.audit_.p_wrong, atol=1e-3)


@settings(max_examples=3)
@given(seed=seeds, columns=st.permutations(range(4)))
def test_reordering_columns_changes_no_clear_prediction(seed, columns):
    """The folds follow the rows' content, so this is like another seed. A run sorts its columns."""
    x, _, noisy = draw(seed)

    model = Classifier(random_state=0).fit(x[:, columns], noisy)

    assert model.predict(6 * np.eye(4)[:3, columns]).tolist() == [0, 1, 2]
