import numpy as np
import pandas as pd
import pytest

import redistill
from benchmarks.ordinary import classes
from redistill import InputError, Run

OUTCOME = classes.by_category(0.8, 0.2)


@pytest.fixture(scope="module")
def table():
    x, y = OUTCOME(np.random.default_rng(0), 600)
    return x.assign(label=y)


def test_an_open_kind_claims_only_what_holds_of_outcomes(table, tmp_path):
    run = Run.fit(table, out=tmp_path / "run")

    summary = run.summary
    assert (summary["label_kind"]["name"], summary["flagged"]) == ("open", 0)
    assert summary["noise_range"][0] == 0
    assert run.predict_frame(table).confidence.mean() == pytest.approx(0.8, abs=0.05)
    surprises = (table.plan == "p0") != (table.label == "yes")
    assert surprises[run.labels.index[:80]].mean() > 0.95
    with pytest.raises(InputError, match="--label-kind"):
        run.export(tmp_path / "copy.csv", threshold=0.9)
    assert not (tmp_path / "copy.csv").exists()


def test_a_stated_kind_decides(table, tmp_path):
    judged = Run.fit(table, out=tmp_path / "judged", label_kind="judged").summary
    recorded = Run.fit(table, out=tmp_path / "recorded", label_kind="recorded").summary

    assert judged["flagged"] == pytest.approx(0.2 * len(table), rel=0.3)
    assert recorded["flagged"] == 0
    with pytest.raises(InputError, match="judged"):
        Run.fit(table, out=tmp_path / "other", label_kind="guessed")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("are_errors", [True, False])
def test_checks_settle_it(seed, are_errors):
    x, y = OUTCOME(np.random.default_rng(seed), 600)
    true = np.where(x.plan == "p0", "yes", "no") if are_errors else y
    drawn = np.arange(len(y)) < 80

    model = redistill.Classifier(random_state=seed, label_kind=None if are_errors else "judged")
    model.fit(x, y, checked=np.where(drawn, true, None), sampled=drawn)

    assert (model.audit_.flagged == (y != true))[~drawn].mean() > 0.97


@pytest.mark.parametrize("column", ["number", "constant", "text"])
def test_an_irrelevant_column_moves_no_flags(column, tmp_path):
    rng = np.random.default_rng(0)
    x, given, _ = classes.NOISY["clouds, flipped"](rng, 600)
    extra = {"number": rng.normal(size=600), "constant": 1, "text": classes.notes(rng, 600)}

    table, encoder = x.assign(label=given), "ngrams" if column == "text" else None

    before = Run.fit(table, out=tmp_path).labels.sort_index().flagged
    wider = Run.fit(table.assign(extra=extra[column]), out=tmp_path, encoder=encoder)
    after = wider.labels.sort_index().flagged

    assert before.sum() > 80
    assert (before != after).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_two_unequal_annotators_get_intervals_that_hold(seed):
    rng = np.random.default_rng(seed)
    x, true = classes.clouds(3, 2.5)(rng, 600)
    votes = pd.DataFrame(
        {rate: redistill.noise.flip_random(true, rate, random_state=rng) for rate in (0.02, 0.35)}
    )

    found = redistill.Classifier(annotators=True, random_state=seed).fit(x, votes).annotators_

    right = votes.eq(true, axis=0).mean().to_numpy()
    assert ((found.low <= right) & (right <= found.high)).all()
    assert found.low.iloc[0] > found.high.iloc[1]
