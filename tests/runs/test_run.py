import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from redistill import InputError, Run


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_fit_from_python_leaves_the_whole_folder(run):
    names = {path.name for path in run.folder.iterdir() if not path.name.startswith(".")}

    assert names == {
        *("manifest.json", "rows.parquet", "model", "history.jsonl"),
        *("labels.csv", "summary.json", "skipped.csv", "problems.csv", "report.html"),
    }
    stored = {path.suffix for path in (run.folder / "model").rglob("*.*")}
    assert stored == {".json", ".safetensors"}


def test_labels_csv_ranks_the_flipped_rows_first(run, clean, noisy):
    labels = read(run.folder / "labels.csv")
    flipped = set(clean.id[clean.label != noisy.label])

    assert list(labels)[:5] == ["id", "given", "suggested", "p_wrong", "flagged"]
    assert labels.p_wrong.astype(float).is_monotonic_decreasing
    assert len(flipped & set(labels.id[: len(flipped)])) >= len(flipped) - 1
    assert dict(zip(labels.id, labels.given, strict=True)) == noisy.set_index("id").label.to_dict()
    assert labels.id.tolist() == run.labels.id.tolist()


def test_the_summary_agrees_with_the_rows_and_the_predictions(run, noisy, unseen):
    summary, rows = run.summary, pd.read_parquet(run.folder / "rows.parquet")

    assert (summary["rows"], summary["classes"]) == (240, 3)
    assert summary["flagged"] == rows.flagged.sum()
    assert rows.id.tolist() == noisy.id.tolist()
    assert summary["test"]["accuracy"] == np.mean(run.predict(unseen) == unseen.label)
    assert summary["verdict"]["basis"] == "test set"
    assert summary["held_out_verdict"]["basis"] == "given labels"
    gain = summary["test"]["accuracy"] - summary["test"]["plain_accuracy"]
    assert summary["verdict"]["gain"] == pytest.approx(gain)


def test_a_test_set_changes_nothing_but_the_scores(run, noisy, tmp_path):
    alone = Run.fit(noisy, out=tmp_path)

    pd.testing.assert_frame_equal(alone.labels, run.labels)
    assert alone.summary["test"] is None


def test_a_moved_run_gives_the_same_predictions_in_a_new_process(run, copy, unseen, tmp_path):
    unseen.drop(columns="label").iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    for view in ("labels.csv", "summary.json", "skipped.csv", "report.html"):
        (copy / view).unlink()
    command = ["predict", copy, tmp_path / "new.csv", "--out", tmp_path / "out.csv"]

    subprocess.run([sys.executable, "-m", "redistill", *command], check=True)

    written, expected = read(tmp_path / "out.csv"), run.predict_frame(unseen)
    assert list(written) == ["id", "predicted", "confidence"]
    assert written.id.tolist() == unseen.id.tolist()
    assert written.predicted.tolist() == expected.predicted.tolist()
    assert_allclose(written.confidence.astype(float), expected.confidence, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*give the label away")
@pytest.mark.parametrize("values", [(3, 10), (False, True)])
def test_a_frames_numbers_and_flags_come_back_as_they_went_in(clean, tmp_path, values):
    table = clean.assign(label=np.where(clean.label == "NA", *values))
    Run.fit(table, out=tmp_path)

    opened = Run.open(tmp_path)

    assert opened.predict(table).dtype == table.label.dtype
    assert np.mean(opened.predict(table) == table.label) > 0.95
    assert_array_equal(opened.labels.given, table.label.iloc[opened.labels.index])


def test_texts_go_in_raw_and_a_formula_among_them_stays_text(tmp_path):
    words = {"card": "my card was refused", "=cash": "=no money from the machine"}
    table = pd.DataFrame(
        [
            (f"{text} {'very ' * row}often", topic)
            for topic, text in words.items()
            for row in range(30)
        ],
        columns=["body", "topic"],
    )

    Run.fit(table, label="topic", text="body", encoder="ngrams", out=tmp_path)

    assert Run.open(tmp_path).predict(["card refused", "no money"]).tolist() == ["card", "=cash"]
    with pytest.raises(InputError, match="put it in a list"):
        Run.open(tmp_path).predict("card refused")
    labels = read(tmp_path / "labels.csv")
    assert set(labels.given) == {"card", "'=cash"}
    assert {text[:3] for text in labels.body} == {"my ", "'=n"}


def test_a_numeric_target_is_scored_by_rmse_and_its_gross_errors_rank_first(
    clean, unseen, tmp_path
):
    train, test = (t.assign(label=t.width - 2 * t.height) for t in (clean, unseen))
    train.loc[:9, "label"] += 40

    run = Run.fit(train, test=test, out=tmp_path)

    errors = Run.open(tmp_path).predict(test) - test.label
    assert run.summary["test"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
    assert run.summary["test"]["rmse"] < run.summary["test"]["plain_rmse"]
    assert set(run.labels.index[:10]) == set(range(10))
    assert run.predict_frame(test).confidence.isna().all()


def test_features_without_signal_flag_nothing_and_say_so(tmp_path):
    rng = np.random.default_rng(0)
    table, features = pd.DataFrame({"label": list("ab") * 75}), rng.normal(size=(2, 150, 4))

    run = Run.fit(table, features=features[0], test=table, test_features=features[1], out=tmp_path)

    assert (run.summary["flagged"], run.summary["errors"]) == (0, [])
    assert "no sign was found" in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


def test_a_failed_fit_leaves_the_earlier_run_byte_for_byte(copy, noisy, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in copy.rglob("[!.]*") if path.is_file()}

    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    before = contents()
    monkeypatch.setattr("pyarrow.parquet.ParquetWriter.write_table", full_disk)

    with pytest.raises(OSError, match="No space"):
        Run.fit(noisy[:60], out=copy)

    assert contents() == before


def test_any_change_to_a_model_file_is_refused_by_name(copy):
    paths = sorted((copy / "model").rglob("*.*"))
    assert len(paths) >= 4
    for path in paths:
        content = path.read_bytes()
        path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        with pytest.raises(InputError, match=f"damaged: .*{path.name} has changed"):
            Run.open(copy)
        path.unlink()
        with pytest.raises(InputError, match=f"damaged: .*{path.name} is missing"):
            Run.open(copy)
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "format 4.*Upgrade"),
        ({"format": "one"}, "damaged"),
        ({"product": "other"}, "damaged"),
        ({"model": "forest"}, "unknown kind"),
        ({"sha256": None}, "damaged"),
        ({"sha256": {"model/../../outside": ""}}, "damaged"),
    ],
)
def test_an_unknown_manifest_is_refused(copy, change, message):
    path = copy / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))

    with pytest.raises(InputError, match=message):
        Run.open(copy)


def test_a_link_out_of_the_run_is_not_followed(copy, tmp_path):
    inside = copy / "model" / "encoder.json"
    inside.symlink_to(inside.rename(tmp_path / "outside.json"))

    with pytest.raises(InputError, match="leads out"):
        Run.open(copy)


def test_a_run_checked_out_with_windows_line_ends_still_opens(run, copy, unseen):
    for path in copy.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    assert_array_equal(Run.open(copy).predict(unseen), run.predict(unseen))
