import numpy as np
import pandas as pd
import pytest

from benchmarks.ordinary.classes import clouds
from redistill import Classifier, Run, noise


@pytest.fixture
def fitted(tickets, redistill):
    true = tickets(240, foreign=3)
    given = noise.flip_random(true.to_numpy(), 0.3, random_state=0)
    pd.read_csv("data.csv").assign(label=given).to_csv("data.csv", index=False)
    redistill("fit data.csv --encoder ngrams --classes classes.csv")
    return true, Run.open("run").labels


def test_the_most_doubted_rows_are_asked_about_and_nothing_is_measured(fitted, stand_in, redistill):
    true, before = fitted
    server = stand_in(lambda request: true[request["text"]])

    redistill(f"ask run --rows 80 {server.flags}")

    assert {one["text"] for one in server.requests} == {*true.index[before.index[:80]]}
    assert "About <b>stolen</b>" in server.requests[0]["messages"][0]["content"]
    run = Run.open("run")
    right = [np.mean(one.sort_index().suggested == true.to_numpy()) for one in (before, run.labels)]
    assert right[1] > right[0] + 0.03
    assert (run.summary["checks"], "checked" in run.summary["statuses"]) == (None, False)

    redistill(f"ask run --rows 80 {server.flags}")
    assert len(server.requests) == 80
    pd.read_csv("data.csv")[::-1].to_csv("data.csv", index=False)
    assert "from 'stand-in': 80 rows" in redistill("fit data.csv --encoder ngrams")


def test_with_votes_the_model_is_one_more_annotator(fitted, stand_in, redistill):
    true, table = fitted[0], pd.read_csv("data.csv")
    other = noise.flip_random(true.to_numpy(), 0.3, random_state=1)
    pd.DataFrame({"id": table.id, "a": table.label, "b": other}).to_csv("votes.csv", index=False)
    redistill("fit data.csv --encoder ngrams --votes votes.csv --out voted")

    redistill(f"ask voted --rows 60 {stand_in(lambda request: true[request['text']]).flags}")

    assert pd.read_csv("voted/annotators.csv").set_index("annotator").votes["stand-in"] == 60


@pytest.mark.parametrize("seed", range(3))
def test_an_opinion_counts_for_what_it_proves_to_be_worth(seed):
    rng = np.random.default_rng(seed)
    x, true = clouds(3, 2)(rng, 900)
    given = noise.flip_random(true, 0.3, random_state=rng)

    def right(opinions):
        model = Classifier(random_state=seed, label_kind="judged")
        return np.mean(model.fit(x, given, second_opinions=opinions).audit_.suggested == true)

    alone = right(None)

    assert right(noise.flip_random(true, 0.1, random_state=rng)) > alone + 0.04
    assert right(rng.permutation(true)) > alone - 0.015
    assert right(given) > alone - 0.015
