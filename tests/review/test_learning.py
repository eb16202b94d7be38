"""What the answers have bought, whether to go on, and learning between refits."""

import time

import numpy as np
import pandas as pd
import pytest

from redistill import Run
from redistill.progress import Observer
from redistill.review import Session
from redistill.review.filters import Filters
from redistill.review.tally import advice
from redistill.runs.reopening import reopen
from redistill.workflow import publish


def by_a_rule(home, seed, *, as_sets=False):
    """The rule is wrong for one whole cluster, which its labels cannot show."""
    rng, cluster = np.random.default_rng(seed), np.arange(600) % 4
    table = pd.DataFrame(4 * np.eye(4)[cluster] + rng.normal(size=(600, 4)) / 2).add_prefix("x")
    given, true = (np.array([*names])[cluster] for names in ("abca", "abcb"))
    table[:400].assign(label=given[:400]).to_csv(home / "a.csv", index=False)
    table[400:].assign(label=true[400:]).to_csv(home / "test.csv", index=False)
    flags = {
        "label_kind": "judged",
        "test": home / "test.csv",
        "multi_label": "|" if as_sets else None,
    }
    return Run.fit(home / "a.csv", out=home / "run", **flags).folder, true


def answer(session, true, count):
    for _ in range(count):
        card = session.next_card()
        session.decide(card["row"], "label", true[int(card["id"]) - 1], card["reason"])


def until(session, is_done):
    deadline = time.monotonic() + 120
    while not is_done(state := session.overview()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return state


@pytest.mark.parametrize(("seed", "as_sets"), [(0, False), (1, False), (2, False), (0, True)])
def test_flags_follow_the_answers_with_no_refit(tmp_path, seed, as_sets):
    folder, true = by_a_rule(tmp_path, seed, as_sets=as_sets)
    session, before = (
        Session(reopen(folder, Observer()), publish, learns=True),
        (folder / "rows.parquet").read_bytes(),
    )
    assert session.overview()["tally"]["suspects"] < 5
    answer(session, true, 40)
    until(session, lambda state: state["learnt"] == 40)
    rows = session.selection(Filters(show="suspect"))
    assert len(rows) > 60
    assert np.mean([one["suggested"] == true[int(one["row"].split("-")[0])] for one in rows]) > 0.95
    assert (folder / "rows.parquet").read_bytes() == before


def test_the_gain_is_since_no_checks_even_after_a_restart(tmp_path):
    folder, true = by_a_rule(tmp_path, 0)
    for count in (40, 1):
        answer(session := Session(reopen(folder, Observer()), publish), true, count)
        session.refit()
        gains = until(session, lambda state: not state["refit"])["gains"]
        assert "took test accuracy from 75.0% to 100.0%" in gains["sentence"]
        assert "Another 100 checks would likely" in gains["advice"]


def test_the_advice_is_to_go_on_while_checks_still_teach():
    def after(checked, unaided):
        ours = {"value": 0.8, "low": 0.75, "high": 0.85}
        checks = {"checked": checked, "sampled": checked, "accuracy": ours, "noise_rate": None}
        return advice({"rows": 5000, "checks": checks | {"unchecked_accuracy": {"value": unaided}}})

    assert after(100, 0.6) == (
        "Go on. Another 100 checks would likely add 4.3 to 7.1 points to the model, and narrow the "
        "interval from ±5 points to about ±4."
    )
    assert after(100, 0.8).startswith("You can stop")
    assert after(1000, 0.6).startswith("You can stop")
    assert after(5000, 0.6) == "Every row is checked."
