import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from redistill import InputError, Run, noise
from redistill.cli import main
from redistill.runs.saved import SavedRun
from redistill.serving.app import create_app
from tests.bundling.conftest import business, complaints

HERE = Path(__file__).parent


def opened(folder):
    graph = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} <= {"", "ai.onnx.ml"}
    return Run.open(folder)


def odd_rows():
    table = business(300, 1)[0]
    table.loc[:4, ["plan", "income", "renewed"]] = [["unheard of", np.nan, ""]] * 5
    table.loc[5, ["plan", "income", "age"]] = ["  PLAN 3", 1e12, -5]
    return table


def from_node(folder, rows, tmp_path):
    """Run the manual's example as it stands."""
    if not (shutil.which("node") and (HERE.parent / "node_modules").is_dir()):
        if os.environ.get("CI"):
            pytest.fail("CI must run a bundle from Node.js.")
        pytest.skip("It needs Node.js, and `npm install` in tests.")
    page = (HERE.parents[1] / "docs/guides/shipping.md").read_text(encoding="utf-8")
    (tmp_path / "predict.mjs").write_text(re.search(r"```js\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "node_modules").symlink_to(HERE.parent / "node_modules")
    words = ["node", tmp_path / "predict.mjs", folder, rows.to_json(orient="records")]
    said = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return pd.DataFrame(map(json.loads, said.splitlines()))


def test_a_table_has_the_runs_own_probabilities_and_promise(table_run):
    (run, folder), rows = table_run, odd_rows()

    bundle = opened(folder)

    assert "trees" in run.summary["method"]
    assert_allclose(bundle.predict_proba(rows), run.predict_proba(rows), atol=1e-3)
    ours, theirs = (one.predict_frame(rows, accuracy=0.95).accepted for one in (bundle, run))
    assert 0.3 < ours.mean() < 1
    assert (ours == theirs).mean() > 0.99


def test_node_runs_a_table(table_run, tmp_path):
    (run, folder), rows = table_run, odd_rows()[:40]

    found, expected = from_node(folder, rows, tmp_path), run.predict_frame(rows)

    assert found.predicted.tolist() == expected.predicted.tolist()
    assert_allclose(found.confidence, expected.confidence, atol=1e-3)


@pytest.mark.parametrize("form", ["classes", "judged", "sets", "numbers"])
def test_each_form_of_label_is_held_exactly(form, tmp_path):
    table, score = business(500, 2)
    classes = np.digitize(score, [-1.5, 0, 1.5])
    labels = {
        "classes": classes,
        "judged": noise.flip_random(classes, 0.2, random_state=0),
        "sets": np.where(score > 0, "good", "bad") + np.where(table.age > 40, "|old", ""),
        "numbers": (100 * score).round(2),
    }
    flags = {"judged": {"label_kind": "judged"}, "sets": {"multi_label": "|"}}.get(form, {})
    run = Run.fit(table.assign(label=labels[form]), out=tmp_path / "run", **flags)

    bundle, rows = opened(run.bundle(tmp_path / "bundle")), odd_rows()

    if form == "numbers":
        assert_allclose(bundle.predict(rows), run.predict(rows), atol=0.01)
    else:
        assert_allclose(bundle.predict_proba(rows), run.predict_proba(rows), atol=1e-3)
        assert (bundle.predict(rows) == run.predict(rows)).mean() > 0.99


def test_embeddings_are_held_exactly(tmp_path):
    x = np.random.default_rng(0).normal(size=(400, 64)).astype(np.float32)
    labels = pd.DataFrame({"label": (x[:300, 0] * x[:300, 1] + x[:300, 2] > 0)})
    run = Run.fit(labels, features=x[:300], out=tmp_path / "run")

    bundle = opened(run.bundle(tmp_path / "bundle"))

    assert_allclose(bundle.predict_proba(x[300:]), run.predict_proba(x[300:]), atol=1e-3)
    with pytest.raises(InputError, match="64"):
        bundle.predict(x[:, :5])


@pytest.mark.parametrize("encoder", ["bert", "ngrams"])
def test_texts_follow_the_run_in_python_and_in_node(encoder, bert, tmp_path):
    if encoder == "bert":
        encoder = bert()[0]
        tokenizer = Tokenizer.from_file(file := str(encoder / "tokenizer.json"))
        words = tokenizer.get_vocab() | {"[CLS]": 9, "[SEP]": 10}
        tokenizer.model = models.WordPiece(words, unk_token="[UNK]")
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.save(file)
    new = complaints(300, 1)
    run = Run.fit(complaints(400, 0), out=tmp_path / "run", encoder=encoder)

    bundle = opened(folder := run.bundle(tmp_path / "bundle"))

    ours = bundle.predict_frame(new)
    assert (ours.predicted == run.predict(new)).mean() > 0.95
    alone = [bundle.predict_frame(new[at : at + 1]).confidence[0] for at in range(10)]
    assert_allclose(alone, ours.confidence[:10], atol=0.01)  # Padding changes nothing.
    rows = pd.DataFrame({"text": ["", "card " * 50, "Ünïcödé 漢字 🙂", *new.text[:20]]})
    found, expected = from_node(folder, rows, tmp_path), bundle.predict_frame(rows)
    assert_allclose(found.confidence, expected.confidence, atol=0.01)


def test_pictures_are_held_with_their_encoder(randomised, tmp_path):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
    randomised("Dinov2Model", image_size=16, patch_size=4, **sizes).save_pretrained(
        tmp_path / "net"
    )
    steps = {"size": {"shortest_edge": 20}, "crop_size": {"height": 16, "width": 16}}
    steps |= {"image_mean": [0.5] * 3, "image_std": [0.2] * 3}
    settings = json.dumps(steps | {"image_processor_type": "BitImageProcessor"})
    (tmp_path / "net/preprocessor_config.json").write_text(settings)
    rng = np.random.default_rng(0)
    for at in range(40):
        (place := tmp_path / "pictures" / "rg"[at % 2]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(200, size=(24, 30, 3)) + 50 * np.eye(3, dtype=int)[at % 2]
        Image.fromarray(pixels.astype(np.uint8)).save(place / f"{at}.png")
    run = Run.fit(tmp_path / "pictures", out=tmp_path / "run", encoder=tmp_path / "net")

    bundle = opened(run.bundle(tmp_path / "bundle"))

    ours, theirs = (one.predict_proba(tmp_path / "pictures") for one in (bundle, run))
    assert_allclose(ours, theirs, atol=0.02)


def test_a_bundle_that_strays_from_its_run_is_not_written(tmp_path):
    """The run's trees find a product of two columns, and a student of the whole is linear."""
    x = np.random.default_rng(0).normal(size=(2, 500)).round(3)
    table = complaints(500, 0).assign(a=x[0], b=x[1], label=x[0] * x[1] > 0)
    run = Run.fit(table, out=tmp_path / "run", encoder="ngrams")

    with pytest.raises(InputError, match="no bundle was written"):
        run.bundle(tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_the_commands_take_a_bundle_and_spare_other_files(table_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, folder = table_run[0].folder, shutil.copytree(table_run[1], "bundle")
    odd_rows().to_csv("new.csv", index=False)

    def said(*words, status):
        result = CliRunner().invoke(main, [*map(str, words)])
        assert result.exit_code == status, result.output
        return result.output

    assert "accepted" in said("predict", folder, "new.csv", "--accuracy", 0.9, status=0)
    assert "left as it is" in said("bundle", run, "--out", ".", status=1)
    assert "redistill bundle" in said("export", run, "--out", "model.onnx", status=1)
    assert "End --out in .csv" in said("export", run, "--out", "copy.docx", status=1)
    Path("bundle/model.onnx").write_bytes(b"cut")
    assert "is damaged" in said("predict", folder, "new.csv", status=1)
    assert "predicts as the run does for 100.0%" in said("bundle", run, "--out", folder, status=0)


def test_a_server_names_its_run_and_defers(table_run):
    run, folder = table_run
    rows = json.loads(odd_rows().to_json(orient="records"))
    identities = []
    for saved in map(SavedRun.open, (run.folder, folder)):
        client = create_app(saved, promise=saved.promise(0.95)).test_client()
        answers = client.post("/predict", json={"rows": rows}).json["predictions"]
        expected = run.predict_frame(rows, accuracy=0.95).accepted
        assert np.mean([one["accepted"] for one in answers] == expected) > 0.99
        identities.append(client.get("/health").json["run"])

    assert identities[0] == identities[1]
    assert (identities[0]["name"], len(identities[0]["id"])) == ("run", 12)


def test_the_report_says_what_the_model_can_take_and_what_the_whole_comes_to(table_run):
    promises = table_run[0].summary["promises"]
    table, score = business(4000, 3)

    for one in promises:
        found = table_run[0].predict_frame(table, accuracy=one["accuracy"])
        is_right = found.predicted == np.where(score > 0, "yes", "no")
        assert found.accepted.mean() == pytest.approx(one["coverage"], abs=0.06)
        assert is_right[found.accepted].mean() > one["accuracy"] - 0.02
        whole = (is_right | ~found.accepted).mean()  # This labeller is always right.
        assert one["whole"]["low"] - 0.01 <= whole <= one["whole"]["high"] + 0.01
    assert len(promises) >= 2
    assert 'id="deferring"' in (table_run[0].folder / "report.html").read_text(encoding="utf-8")
