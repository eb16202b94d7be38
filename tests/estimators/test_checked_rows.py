import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import redistill
from redistill import Classifier, InputError
from redistill.noise import flip_random


def checks(true, rows):
    checked = np.full(len(true), None, object)
    checked[rows] = true[rows]
    return checked


def fit(x, y, **options):
    return Classifier(random_state=0).fit(x, y, **options)


@pytest.fixture(scope="module")
def ruled(blobs):
    """A rule calls most of class 2 class 0, by a feature, so the labels alone look clean."""
    x, true = blobs([150] * 3, gap=5)
    given = np.where((true == 2) & (x[:, 0] < np.quantile(x[true == 2, 0], 0.8)), 0, true)
    checked = checks(true, slice(80))
    sampled = np.arange(450) < 60
    return x, true, given, fit(x, given), fit(x, given, checked=checked, sampled=sampled)


def test_a_few_checks_undo_a_consistent_error(ruled, blobs):
    _, true, given, blind, taught = ruled
    x_test, y_test = blobs([500] * 3, gap=5, seed=1)
    wrong = (given != true)[80:]

    assert blind.score(x_test, y_test) < 0.8
    assert taught.score(x_test, y_test) > 0.95
    assert blind.audit_.flagged[80:][wrong].mean() < 0.3
    assert taught.audit_.flagged[80:][wrong].mean() > 0.9
    assert taught.audit_.p_wrong[80:].mean() == pytest.approx(wrong.mean(), abs=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_three_checks_a_class_undo_a_labellers_liking_for_some_classes(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(12, size=4000)
    x = 3 * np.eye(12)[true] + rng.normal(size=(4000, 12))
    given = (x + 1.8 * (np.arange(12) < 4)).argmax(axis=1)

    model = fit(x[:600], given[:600], checked=checks(true[:600], slice(40)))

    bayes = np.mean(x.argmax(axis=1) == true)
    assert np.mean(given == true) < bayes - 0.1
    assert model.score(x[600:], true[600:]) > bayes - 0.1


def test_a_checked_row_is_never_flagged_or_overruled(ruled):
    _, true, given, _, model = ruled
    audit = model.audit_

    assert_array_equal(audit.status == "checked", np.arange(450) < 80)
    assert not audit.flagged[:80].any()
    assert_array_equal(audit.suggested[:80], true[:80])
    assert_array_equal(audit.given, given)


def test_only_sampled_rows_feed_the_estimates(ruled, blobs, tmp_path):
    _, true, given, _, model = ruled
    x_test, y_test = blobs([500] * 3, gap=5, seed=1)
    found = model.search_.checks

    assert (found.checked, found.sampled) == (80, 60)
    assert 0 < len(found.proposals) <= (given != true)[:60].sum() + 2 < (given != true)[:80].sum()
    assert found.noise_rate.low < np.mean(given != true) < found.noise_rate.high
    assert model.search_.noise_range == (found.noise_rate.low, found.noise_rate.high)
    assert all(share.low < 1 / 3 < share.high for share in found.class_shares)
    assert sum(share.value for share in found.class_shares) == pytest.approx(1)
    assert found.accuracy.value == pytest.approx(model.score(x_test, y_test), abs=0.05)
    plain = np.mean(model.plain_.predict(x_test) == y_test)
    assert found.plain_accuracy.low < plain < found.plain_accuracy.high
    assert (model.verdict_.outcome, model.verdict_.basis) == ("helped", "checked rows")
    redistill.save(model, tmp_path)
    assert redistill.load(tmp_path).search_.checks == found


def test_checks_that_agree_with_the_default_hardly_move_its_model(blobs):
    x, true = blobs([20] * 10, width=16, gap=7)
    given = flip_random(true, 0.2, random_state=0)

    blind, taught = fit(x, given), fit(x, given, checked=checks(true, slice(15)))

    assert_allclose(taught.predict_proba(x), blind.predict_proba(x), atol=0.05)
    assert (taught.verdict_.outcome, taught.verdict_.basis) == (
        blind.verdict_.outcome,
        "given labels",
    )
    assert taught.search_.checks.noise_rate is None


def test_checks_may_name_a_class_that_the_labels_lack(blobs):
    x, true = blobs([80] * 3, gap=6)
    names = np.array(["b", "c", "another"])
    given = np.array(["b", "c"])[true % 2]

    model = fit(x, given, checked=checks(names[true], slice(45)))

    assert model.classes_.tolist() == ["another", "b", "c"]
    assert model.score(x, names[true]) > 0.95


def test_checks_rescue_labels_that_carry_no_signal(blobs):
    x, true = blobs([100, 100], gap=5)
    given = np.random.default_rng(0).integers(0, 2, 200)

    assert fit(x, given, checked=checks(true, slice(40))).score(x, true) > 0.95


def test_a_single_check_among_a_few_rows():
    model = fit([[0.0], [1.0], [2.0]], [0, 1, 1], checked=[None, np.nan, 0.0])

    assert model.audit_.status.tolist() == ["not judged", "not judged", "checked"]
    assert model.audit_.suggested.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checked": [0]}, "checked has shape"),
        ({"checked": [None, "1"]}, "'1' in row 1"),
        ({"checked": [None, 0.5]}, "0.5 in row 1"),
        ({"checked": [None, 1], "sampled": [True, True]}, "Row 0 .* no checked label"),
        ({"checked": [0, 1], "sampled": [0, 2]}, "True or False"),
    ],
)
def test_bad_checks_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit([[0.0], [1.0]], [0, 1], **options)
