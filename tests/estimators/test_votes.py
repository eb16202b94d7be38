import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import redistill
from redistill import Classifier, InputError
from redistill.evidence.ballots import Ballots

ROWS, CLASSES = 500, 3
ACCURACIES = {"careful": 0.95, "fair": 0.7, "guessing": 0.34, "careless": 0.4}


def rows_and_truth(rng, spread=1.0):
    true = rng.integers(CLASSES, size=ROWS)
    return spread * np.eye(CLASSES)[true] + rng.normal(size=(ROWS, CLASSES)), true


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(0)
    x, true = rows_and_truth(rng, 2.0)
    votes = {}
    for name, accuracy in ACCURACIES.items():
        labels = np.where(rng.random(ROWS) < accuracy, true, (true + rng.integers(1, 3, ROWS)) % 3)
        votes[name] = np.where(rng.random(ROWS) < 0.7, labels, np.nan)
    votes = pd.DataFrame(votes).assign(once=[1.0] + [np.nan] * (ROWS - 1), never=np.nan)
    return x, true, votes, Classifier(annotators=True, random_state=0).fit(x, votes)


def test_the_consensus_is_near_that_of_bayes_rule_with_the_true_flips(crowd):
    x, true, votes, model = crowd
    logs = 2 * x
    for name, accuracy in ACCURACIES.items():
        logs += (votes[[name]].to_numpy() == np.arange(3)) * np.log(2 * accuracy / (1 - accuracy))

    consensus = np.mean(model.audit_.suggested == true)

    assert consensus > np.mean(logs.argmax(axis=1) == true) - 0.02
    assert consensus > np.mean(model.audit_.given == true) + 0.1


def test_intervals_cover_each_annotators_accuracy(crowd):
    _, true, votes, model = crowd
    table, right = model.annotators_, votes.eq(true, axis=0).sum() / votes.count()

    assert_array_equal(table["votes"], votes.count())
    for name in ACCURACIES:
        assert table.low[name] < right[name] < table.high[name] < table.low[name] + 0.15
    assert table.high["once"] - table.low["once"] > 0.85  # Jeffreys', for one known vote.
    assert np.isnan(table.accuracy["never"])


def test_a_row_with_no_vote_is_unlabelled(crowd):
    _, _, votes, model = crowd
    silent = votes.isna().all(axis=1).to_numpy()

    assert set(model.audit_.status[silent]) == {"not judged"}
    assert set(model.audit_.given[silent]) == {None}


def test_annotators_are_saved(crowd, tmp_path):
    redistill.save(crowd[3], tmp_path)

    pd.testing.assert_frame_equal(redistill.load(tmp_path).annotators_, crowd[3].annotators_)


def test_rules_with_one_label_each_still_inform():
    rng = np.random.default_rng(0)
    x, true = rows_and_truth(rng)
    rules = [
        np.where(rng.random(ROWS) < np.where(true == label, 0.6, 0.06), "abc"[label], None)
        for label in (0, 1, 2) * 3
    ]

    audit = Classifier(annotators=True, random_state=0).fit(x, np.column_stack(rules)).audit_

    names = np.array(list("abc"))[true]
    assert np.mean(audit.suggested == names) >= max(np.mean(audit.given == names), 0.88)


@pytest.mark.parametrize("seed", range(3))
def test_rules_that_fire_together_do_not_become_a_class(seed):
    rng = np.random.default_rng(seed)
    true, is_short = rng.integers(2, size=(2, 2000))
    labels = np.array([1, 1, 0, 0, 0, 0])
    chances = [np.where(true == label, 0.6, 0.05) for label in labels[:3]]
    chances += [is_short * np.where(true == 0, 0.9, 0.5)] * 3
    rows, rules = np.nonzero(rng.random((2000, 6)) < np.column_stack(chances))
    ballots = Ballots.of(rows, rules, labels[rules], shape=(2000, 6), classes=2)
    voted = np.unique(rows)

    noise = ballots.explain(np.zeros((2, 2000)), 1.0 * (ballots.given >= 0), None)

    consensus, majority = noise.likelihood(voted).argmax(axis=0), ballots.given[voted]
    assert np.mean(consensus == true[voted]) > np.mean(majority == true[voted]) + 0.03


def test_checks_settle_rows_with_votes_or_without(crowd):
    x, true, votes, _ = crowd
    asked = (np.arange(ROWS) < 40) | votes.isna().all(axis=1).to_numpy()

    model = Classifier(annotators=True, random_state=0)
    model.fit(x, votes, checked=np.where(asked, true, None))

    assert_array_equal(model.audit_.suggested[asked], true[asked])
    assert list(model.annotators_.index) == list(votes)


def test_the_form_must_be_stated(crowd):
    x, true, votes, _ = crowd

    with pytest.raises(InputError, match="annotators=True"):
        Classifier().fit(x, votes)
    with pytest.raises(InputError, match="one column for each annotator"):
        Classifier(annotators=True).fit(x, true)


def test_a_declared_value_is_an_abstention(crowd):
    x, _, votes, model = crowd
    matrix = votes.fillna(-1).astype(int)

    declared = Classifier(annotators=True, abstain=-1, random_state=0).fit(x, matrix)

    assert declared.classes_.tolist() == [0, 1, 2]
    assert_array_equal(declared.audit_.p_wrong, model.audit_.p_wrong)
    assert declared.score(x, matrix) == model.score(x, votes)
    assert list(declared.annotators_.index) == list(votes)


def vote(rng, true, accuracy):
    return np.where(rng.random(ROWS) < accuracy, true, (true + rng.integers(1, 3, ROWS)) % 3)


@pytest.mark.parametrize("seed", range(2))
def test_three_copies_of_a_model_do_not_outvote_a_better_annotator(seed):
    rng = np.random.default_rng(seed)
    x, true = rows_and_truth(rng, 1.5)
    copied = vote(rng, true, 0.65)
    votes = np.column_stack([copied, copied, copied, vote(rng, true, 0.9)])

    model = Classifier(annotators=True, random_state=0).fit(x, votes)

    assert model.annotators_.accuracy.idxmax() == 3
    assert np.mean(model.audit_.suggested == true) > 0.87


def test_rows_that_mislead_every_annotator_are_found_by_their_features():
    rng = np.random.default_rng(0)
    x, true = rows_and_truth(rng, 4.0)
    apparent = vote(rng, true, 0.85)
    votes = np.column_stack([vote(rng, apparent, 0.95) for _ in range(7)])

    model = Classifier(annotators=True, random_state=0).fit(x, votes)

    assert np.mean(model.audit_.suggested == true) > 0.97
    assert model.annotators_.accuracy.mean() == pytest.approx(np.mean(true == votes.T), abs=0.02)


def test_checks_overturn_the_rank_that_a_consistent_error_gave():
    rng = np.random.default_rng(0)
    x, true = rows_and_truth(rng, 2.0)
    ruled = np.where(x[:, 1] > 0.3, 1, true)
    votes = pd.DataFrame({name: vote(rng, ruled, 0.97) for name in "abc"})
    votes["expert"], asked = vote(rng, true, 0.92), np.arange(ROWS) < 100

    model = Classifier(annotators=True, random_state=0)
    table = model.fit(x, votes, checked=np.where(asked, true, None), sampled=asked).annotators_

    right = votes.eq(true, axis=0).mean()
    assert right.between(table.low, table.high).all()
    assert table.beats.tolist() == ["", "", "", "a, b, c"]
    assert set(table.checked) == {100}
