"""Groups, times and leaks are found by default, and a sample speaks only for its own rows."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.ordinary import classes
from redistill import Run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def sample_of(table, truth, rows):
    return pd.DataFrame({"id": rows + 1, "label": np.asarray(truth)[rows], "sampled": "yes"})


@pytest.mark.parametrize("seed", range(2))
def test_accuracy_is_that_of_new_groups_and_shared_ones_leak(seed, tmp_path):
    rng = np.random.default_rng(seed)
    (x, y), (x_new, y_new) = classes.customers(rng, 1000), classes.customers(rng, 2000)
    table, checked = x.assign(label=y), sample_of(x, y, rng.permutation(1000)[:200])
    test = pd.concat([x_new.assign(label=y_new), table[:50].assign(x0=x.x0[:50] + 0.01)])

    run = Run.fit(table, checked=checked, test=test, out=tmp_path)

    measured, tested = run.summary["checks"]["accuracy"], run.summary["test"]
    assert (tested["rows"], (run.problems.kind == "leak").sum()) == (2000, 50)
    assert measured["value"] == pytest.approx(tested["accuracy"], abs=0.1)
    assert any("customer_id" in note for note in run.summary["notes"])


@pytest.mark.parametrize("leak", ["copy", "number"])
def test_a_column_that_gives_the_label_away_is_left_out_unless_kept(leak, tmp_path):
    x, given, true = classes.NOISY["clouds, flipped"](np.random.default_rng(0), 500)
    order = np.argsort(given, kind="stable")
    table, wrong = x.assign(label=given).iloc[order], (given != true)[order]
    table["filed"] = table.label.str.upper() if leak == "copy" else np.arange(500) + 7000

    run = Run.fit(table, out=tmp_path / "run")

    assert "filed" not in run.summary["inputs"]
    assert any("'filed'" in line for line in (*run.summary["notes"], *run.summary["warnings"]))
    assert (run.labels.sort_index().flagged == wrong).mean() > 0.97
    if leak == "copy":
        assert "filed" in Run.fit(table, out=tmp_path / "kept", keep="filed").summary["inputs"]


def test_a_promise_is_measured_forward_in_time(tmp_path):
    """Labels come in runs, which a random fold can interpolate and the future cannot."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=1500, freq="6h")
    table = classes.numbers(rng, 1500, 2).assign(
        created=days, level=np.repeat(rng.normal(size=150), 10).round(3)
    )
    table["label"] = np.repeat(rng.choice(["up", "down"], 150), 10)
    past, future = table[:1000], table[1000:]
    checked = sample_of(past, past.label, rng.permutation(1000)[:200])

    run = Run.fit(past, checked=checked, out=tmp_path)

    assert run.summary["checks"]["accuracy"]["low"] < 0.6
    assert not run.predict_frame(future, accuracy=0.9).accepted.any()


@pytest.mark.parametrize("seed", range(3))
def test_rows_added_after_the_sample_are_unmeasured(seed, tmp_path):
    rng = np.random.default_rng(seed)
    x, true = classes.clouds(2, 1.5)(rng, 800)
    wrong = (np.arange(800) >= 400) & (x.x5 > -0.3)
    table = x.assign(label=np.where(wrong, np.where(true == "c0", "c1", "c0"), true))
    checked = sample_of(table, true, rng.permutation(400)[:100])

    summary = Run.fit(table, checked=checked, out=tmp_path).summary

    assert summary["checks"]["unmeasured"] == pytest.approx(0.5, abs=0.1)
    assert summary["noise_range"][0] <= wrong.mean() <= summary["noise_range"][1]


def test_under_drift_an_export_spares_the_unfamiliar_rows(tmp_path):
    rng = np.random.default_rng(0)
    x, given, _ = classes.NOISY["clouds, flipped"](rng, 500)
    run = Run.fit(x.assign(label=given), out=tmp_path / "run", label_kind="judged")
    x, true = classes.clouds(4, 4)(rng, 300)
    x.loc[:99, "x0"] += 15
    x.assign(label=true).to_csv(tmp_path / "batch.csv", index=False)

    batch = run.audit(tmp_path / "batch.csv", out=tmp_path / "audit")
    copy = pd.read_csv(batch.export(tmp_path / "copy.csv", threshold=0.9))

    drift, listed = batch.summary["drift"]["inputs"], batch.problems
    assert drift["drifted"]
    assert "'x0'" in drift["finding"]
    assert {*map(str, range(1, 101))} <= {*listed.id[listed.kind == "unfamiliar"]}
    assert (copy.label == true)[:100].all()
