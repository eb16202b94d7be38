"""Class shares, the labeller's confidence, and checks of votes and of several labels."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score

import redistill
from redistill import Classifier, InputError, Run
from redistill.cli import main
from redistill.evidence.posterior import probabilities
from redistill.evidence.shares import SHARPNESS, with_shares
from redistill.noise import flip_random


def biased(rows, seed):
    """A labeller who says "yes" too readily: for 76% of rows, where half deserve it."""
    rng = np.random.default_rng(seed)
    true = rng.integers(2, size=rows)
    x = rng.normal(size=(rows, 6))
    x[:, 0] += 3 * true - 1.5
    given = x[:, 0] + 0.3 * rng.normal(size=rows) > -1.5
    return x, np.array(["no", "yes"])[true], np.array(["no", "yes"])[1 * given]


def first(true, count):
    return np.where(np.arange(len(true)) < count, true, None)


def test_the_correction_gives_the_shares_where_classes_overlap():
    logits = np.random.default_rng(0).normal(size=(3, 5000)).astype(np.float32)
    shares = np.array([0.2, 0.3, 0.5])

    matched = with_shares(logits, logits.argmax(axis=0), np.ones(5000, np.float32), shares)

    assert probabilities(SHARPNESS * matched).mean(1) == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_rough_shares_undo_a_bias_that_the_labels_hide(seed):
    (x, true, given), (x_new, y_new, _) = biased(500, seed), biased(3000, 9)

    blind = Classifier(random_state=0).fit(x, given)
    told = Classifier(class_shares={"no": 0.46, "yes": 0.55}, random_state=0).fit(x, given)

    assert blind.score(x_new, y_new) < 0.8 < 0.88 < told.score(x_new, y_new)
    assert f1_score(true != given, told.audit_.flagged) > 0.65
    assert told.search_.flips[0, 1] == pytest.approx(0.5, abs=0.15)


def test_checked_rows_overrule_wrong_shares_with_a_warning():
    (x, true, given), (x_new, y_new, _) = biased(500, 0), biased(3000, 9)
    model = Classifier(class_shares={"no": 0.1, "yes": 0.9}, random_state=0)

    with pytest.warns(UserWarning, match="checked rows disagree with the stated share"):
        model.fit(x, given, checked=first(true, 100))

    assert model.score(x_new, y_new) > 0.88


@pytest.mark.parametrize("seed", range(3))
def test_confidence_ranks_errors_as_far_as_it_says_anything(blobs, seed):
    x, true = blobs([300] * 3, gap=1.3, seed=seed)
    given, noise = flip_random(true, 0.25, random_state=seed), np.random.default_rng(seed + 5)
    wrong, idle = given != true, noise.normal(size=900)

    def fit(confidence):
        model = Classifier(label_kind="judged", random_state=0)
        return model.fit(x, given, label_confidence=confidence).audit_

    without, useless, useful = fit(None), fit(expit(idle)), fit(expit(idle - 2 * wrong))

    base = roc_auc_score(wrong, without.p_wrong)
    assert roc_auc_score(wrong, useless.p_wrong) == pytest.approx(base, abs=0.01)
    assert roc_auc_score(wrong, useful.p_wrong) > base + 0.04
    assert useful.p_wrong.mean() == pytest.approx(without.p_wrong.mean())


def test_a_list_of_corrections_does_not_turn_the_model_round(blobs):
    x, true = blobs([200] * 2, gap=2.5)
    given = flip_random(true, 0.2, random_state=0)

    model = Classifier(random_state=0).fit(x, given, checked=np.where(given != true, true, None))

    assert model.score(x, true) > 0.9


def test_checks_teach_with_votes():
    (x, true, given), (x_new, y_new, _) = biased(500, 0), biased(3000, 9)
    votes = np.column_stack([given, given, np.where(x[:, 0] > -1.2, "yes", "no")])
    model = Classifier(annotators=True, random_state=0)

    blind = model.fit(x, votes).score(x_new, y_new)

    assert model.fit(x, votes, checked=first(true, 80)).score(x_new, y_new) > blind + 0.06


@pytest.mark.parametrize("seed", range(3))
def test_checks_teach_with_several_labels_a_row(seed):
    x, x_new = np.split(np.random.default_rng(seed).normal(size=(2600, 6)), [600])
    true, given = 1.0 * (x[:, :3] > 0), 1 * (x[:, :3] > [0, 0, 0.8])  # The last is often missed.
    checked = np.where(np.arange(600)[:, None] < 80, true, np.nan)

    blind, taught = (Classifier(random_state=0).fit(x, given, checked=c) for c in (None, checked))

    before, after = (np.mean(m.predict(x_new) == (x_new[:, :3] > 0), 0) for m in (blind, taught))
    assert after[2] > before[2] + 0.1
    assert (after[:2] > before[:2] - 0.03).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_shares": {0: 0.5, 2: 0.5}}, "names 2, which no row has"),
        ({"class_shares": {0: 0.5, 1: 0.2}}, "sum to 0.7"),
        ({"class_shares": {0: 1.0}}, "no share for 1"),
        ({"class_shares": {0: 40, 1: 60}}, "from 0 to 1"),
        ({"class_shares": "same"}, "Use 'equal'"),
        ({"label_confidence": [0.5, 7]}, "is 7.0 in row 1"),
        ({"label_confidence": [None, "high"]}, "is 'high' in row 1"),
    ],
)
def test_what_cannot_be_right_is_named(options, message):
    model = Classifier(class_shares=options.get("class_shares"))

    with pytest.raises(InputError, match=message):
        model.fit([[0.0], [1.0]], [0, 1], label_confidence=options.get("label_confidence"))


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, _, given = biased(300, 0)
    sure = [f"{100 * one:.0f}%" for one in expit(np.abs(x[:, 0]))]
    frame = pd.DataFrame(x.round(3), columns=list("abcdef")).assign(sure=sure, label=given)
    frame.to_csv("rows.csv", index=False)
    return frame


def test_the_command_takes_both_and_predicts_without_the_confidence(table):
    flags = "--class-shares No=50%,yes=0.5 --label-confidence sure"
    x_new, y_new, _ = biased(1000, 9)

    said = CliRunner().invoke(main, f"fit rows.csv {flags} --out run")

    assert said.exit_code == 0, said.output
    run = Run.open("run")
    predicted = run.predict(pd.DataFrame(x_new, columns=list("abcdef")))
    assert np.mean(predicted == y_new) > 0.85
    assert "class shares" in json.dumps(run.summary)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--class-shares no=0.5,maybe=0.5", "--class-shares names 'maybe'"),
        ("--class-shares no=0.5,yes=0.9", "sum to 1.4"),
        ("--class-shares no:0.5", "as in spam=0.1"),
        ("--label-confidence a", "data row 1: the confidence in 'a'"),
        ("--label a --class-shares equal", "one class each"),
    ],
)
def test_the_command_names_a_fault_before_it_fits(table, flags, message):
    table.assign(a=table["a"] + 9).to_csv("rows.csv", index=False)

    said = CliRunner().invoke(main, f"fit rows.csv {flags} --out run")

    assert said.exit_code != 0
    assert message in " ".join(said.output.split())


def test_a_column_that_looks_like_a_confidence_is_pointed_out(table):
    frame = table.drop(columns="sure").assign(llm_score=np.linspace(0, 1, 300) ** 2)[:60]

    with pytest.warns(UserWarning, match="--label-confidence 'llm_score'"):
        redistill.Run.fit(frame, out="run")
