from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

import redistill
from redistill import InputError, Run
from redistill.progress import Observer
from redistill.review.refitting import refit
from redistill.runs.preparing import prepare
from redistill.runs.reopening import reopen
from tests.teamwork.conftest import NAMES, command, given_label_proba, rows_of

TABLE, TRUE = rows_of(300, 1)
PROBA, WRONG = given_label_proba(TABLE), (TABLE.label != TRUE).to_numpy()


@pytest.fixture(autouse=True)
def _with_files(_in_a_folder):
    TABLE.to_csv("data.csv", index=False)
    np.save("p.npy", PROBA)


def refitted(folder):
    """Refit as the review page does."""
    run = reopen(Path(folder), Observer())
    return refit(run, prepare(run.dataset, run.options, Observer()), run.ledger(), Observer())


def test_probabilities_give_a_run_that_outlives_their_file_and_has_no_model():
    command("fit", "data.csv", "--probabilities", "p.npy")
    Path("p.npy").unlink()
    run = Run.open("run")

    assert roc_auc_score(WRONG, run.labels.sort_index().p_wrong) > 0.97
    assert_allclose(refitted("run").audit.p_wrong, run.labels.sort_index().p_wrong)
    assert command("review", "run", "--queue", "queue.csv").exit_code == 0
    command("export", "run", "--threshold", 0.5, "--out", "copy.csv")
    assert (pd.read_csv("copy.csv").label == TRUE).mean() > 0.95
    for words in ("predict run data.csv", "audit run data.csv --out other", "serve run"):
        result = command(*words.split())
        assert (result.exit_code, "stores no model" in result.output) == (1, True)


def test_a_table_of_probabilities_is_matched_by_names_and_ids():
    table = pd.DataFrame(PROBA, columns=[f"p({name})" for name in NAMES])
    table.assign(id=TABLE.id, confidence=0.5, text="a b").iloc[::-1, ::-1].to_csv("p.csv")

    by_order = Run.fit(TABLE[["id", "label"]], probabilities=PROBA)
    by_name = Run.fit("data.csv", probabilities="p.csv")

    assert_frame_equal(by_name.labels, by_order.labels, atol=1e-4)


@pytest.mark.parametrize(
    ("proba", "flags", "message"),
    [
        (PROBA[1:], "", "p.npy has 299 rows, and the data has 300"),
        (np.c_[PROBA, 0 * PROBA], "", "6 columns, but there are 3 classes"),
        (PROBA[:, ::-1], "", "in the order 'cat', 'bee', 'ant'. Save them as a table"),
        (np.log(PROBA), "", "not logits"),
        (PROBA, "--label x", "read as a numeric target"),
        (PROBA, "--test data.csv", "cannot go with --test"),
    ],
    ids=["short", "wide", "reversed", "logits", "numbers", "test"],
)
def test_faulty_probabilities_are_refused_with_the_cause(proba, flags, message):
    np.save("p.npy", proba)

    result = command("fit", "data.csv", "--probabilities", "p.npy", *flags.split())

    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert not Path("run").exists()


def test_checks_reveal_errors_that_the_probabilities_repeat():
    """A third of the cats are always called ants, which the model half suspects."""
    given = np.where((TRUE == "cat") & (TABLE.z < 3.6), "ant", TRUE)
    proba = 0.04 + 0.88 * (given[:, None] == NAMES)
    proba[given != TRUE] = [0.7, 0.02, 0.28]
    proba = np.array([np.random.default_rng(n).dirichlet(60 * p) for n, p in enumerate(proba)])
    drawn = np.arange(300) < 120

    with pytest.warns(UserWarning, match="as if the model had seen"):
        before, after = (
            redistill.audit(given, proba, **checks)
            for checks in ({}, {"checked": np.where(drawn, TRUE, None), "sampled": drawn})
        )

    def accuracy(audit):
        return (NAMES[audit.soft_targets.argmax(axis=1)] == TRUE)[~drawn].mean()

    assert accuracy(before) < 0.93 < 0.96 < accuracy(after)
    assert after.suggested[drawn].tolist() == TRUE[drawn].tolist()


def test_several_labels_take_probabilities_and_checks():
    rng = np.random.default_rng(0)
    true = rng.random((300, 3)) < 0.4
    proba = np.where(true, 0.8, 0.05) + rng.uniform(0, 0.1, true.shape)
    lists = [NAMES[row].tolist() for row in true & (rng.random(true.shape) > 0.15)]
    is_wrong = np.array([len(one) for one in lists]) < true.sum(axis=1)
    table = pd.DataFrame({"label": map("|".join, lists)})

    run = Run.fit(table, multi_label="|", probabilities=proba)
    audit = redistill.audit(lists, proba, checked=[["cat"], *[None] * 299])

    assert roc_auc_score(is_wrong, run.labels.sort_index().p_wrong) > 0.95
    assert (audit.status[0], audit.soft_targets[0].tolist()) == ("checked", [0, 0, 1])


@pytest.mark.parametrize("reads", ["features", "table", "texts"])
def test_an_estimator_predicts_until_its_run_is_reopened(reads):
    rng = np.random.default_rng(0)
    texts = [f"{name} {name}s w{rng.integers(99)} w{rng.integers(99)}" for name in TRUE]
    table = TABLE[["id", "label"]].assign(text=texts) if reads == "texts" else TABLE
    table[30:].to_csv("data.csv", index=False)
    estimator = {
        "features": GaussianNB(),
        "table": make_pipeline(make_column_transformer(("passthrough", ["x", "z"])), GaussianNB()),
        "texts": make_pipeline(CountVectorizer(), MultinomialNB()),
    }[reads]

    run = Run.fit("data.csv", estimator=estimator, test=table[:30].assign(label=TRUE[:30]))

    assert (run.predict(table) == TRUE).mean() > 0.9
    assert run.summary["test"]["accuracy"] > 0.85
    assert roc_auc_score(WRONG[30:], refitted("run").audit.p_wrong) > 0.95
    with pytest.raises(InputError, match="your own estimator"):
        Run.open("run").predict(table)
