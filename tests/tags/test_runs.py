import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from seqeval.metrics import f1_score, precision_score, recall_score
from sklearn.metrics import average_precision_score

from redistill import InputError, Run
from redistill.cli import main
from redistill.serving.app import create_app
from tests.tags.corpus import as_conll, conll_tags, sentences


def command(*words):
    result = CliRunner().invoke(main, [*map(str, words)])
    assert result.exit_code == 0, result.output
    return result.output


def are_wrong(given, true):
    return np.array([a != b for a, b in zip(given, true, strict=True)])


def test_the_summary_scores_as_seqeval_does(corpus, tmp_path):
    words, _, tags = sentences(60, 1)
    tags = [["O"] * len(own) if row % 4 == 0 else own for row, own in enumerate(tags)]
    (test := tmp_path / "test.txt").write_text(as_conll(words, tags))
    said = command(
        "fit", corpus.train, "--test", test, "--encoder", corpus.encoder, "--out", tmp_path / "run"
    )
    command("predict", tmp_path / "run", test, "--out", tmp_path / "found.conll")
    summary, problems = Run.open(tmp_path / "run").summary, Run.open(tmp_path / "run").problems
    kept = [row for row in range(60) if str(row + 1) not in {*problems.id[problems.kind == "leak"]}]
    sides = [[own[row] for row in kept] for own in (tags, conll_tags(tmp_path / "found.conll"))]
    assert summary["task"] == "tags"
    assert "Test entity F1" in said
    for name, score in {
        "f1": f1_score,
        "precision": precision_score,
        "recall": recall_score,
    }.items():
        assert summary["test"][name] == pytest.approx(score(*sides))
        assert 0.5 < summary["test"][f"plain_{name}"] <= 1


@pytest.mark.parametrize("seed", range(3))
def test_wrong_entities_are_found_and_mended(encoder, tmp_path, seed):
    words, given, true = sentences(300, seed, noise=0.2)
    (path := tmp_path / "a.conll").write_text(as_conll(words, given))
    run = Run.fit(path, out=tmp_path / "run", encoder=encoder, seed=seed)
    tokens = pd.read_csv(run.folder / "tokens.csv").sort_values(["id", "place"])
    is_wrong, flagged = are_wrong(given, true), run.labels.sort_index().flagged
    assert average_precision_score(np.hstack(given) != np.hstack(true), tokens.p_wrong) > 0.95
    assert np.mean(flagged == is_wrong) > 0.95
    assert run.summary["noise_range"][0] <= is_wrong.mean() <= run.summary["noise_range"][1]
    assert run.summary["verdict"]["outcome"] == "cannot tell"
    missed = sum(
        a == "O" and b[0] == "B" for a, b in zip(*map(np.hstack, (given, true)), strict=True)
    )
    assert run.summary["entities"]["errors"]["missed"]["flagged"] == pytest.approx(missed, rel=0.1)
    mended = run.export(tmp_path / "b.conll", threshold=0.8)
    assert f1_score(true, conll_tags(mended)) > max(0.95, f1_score(true, given))
    assert mended.read_text() == as_conll(words, conll_tags(mended))


@pytest.mark.parametrize("seed", range(2))
def test_clean_tags_are_left_alone(encoder, tmp_path, seed):
    words, _, true = sentences(200, seed)
    run = Run.fit(pd.DataFrame({"tokens": words, "tags": true}), out=tmp_path, encoder=encoder)
    assert (run.summary["flagged"], run.summary["noise_range"][0]) == (0, 0)


@pytest.mark.parametrize("seed", range(2))
def test_checked_sentences_show_and_undo_what_a_dictionary_lacks(encoder, tmp_path, seed):
    words, _, true = sentences(400, seed)
    given = [
        ["O" if w in ("Oslo", "Li") else t for w, t in zip(*own, strict=True)]
        for own in zip(words, true, strict=True)
    ]
    (path := tmp_path / "a.conll").write_text(as_conll(words, given))
    checked = pd.DataFrame({"tokens": words, "ner_tags": true, "sampled": True})
    checked = checked.sample(60, random_state=seed)
    run = Run.fit(path, out=tmp_path / "run", encoder=encoder, checked=checked)
    checks, (new, _, tags) = run.summary["checks"], sentences(100, 9)
    f1 = f1_score(tags, run.predict_frame(new).tags.tolist())
    assert f1 > 0.98 > 0.95 > checks["plain_accuracy"]["value"]
    assert checks["accuracy"]["low"] <= f1 <= checks["accuracy"]["high"] + 1e-9
    assert (
        checks["noise_rate"]["low"] < are_wrong(given, true).mean() < checks["noise_rate"]["high"]
    )
    assert [run.summary["verdict"][k] for k in ("outcome", "basis")] == ["helped", "checked rows"]


def test_checks_in_the_datas_own_format_are_found_by_their_tokens(corpus, folder, tmp_path):
    rows, (new, _, tags) = [250, 7, 90], sentences(2, 5)
    lines = [corpus.words[r] for r in rows] + new, [corpus.true[r] for r in rows] + tags
    (checked := tmp_path / "checked.conll").write_text(as_conll(*lines))
    run = Run.fit(corpus.train, out=folder, encoder=corpus.encoder, checked=checked)
    assert sorted(run.labels.index[run.labels.status == "checked"]) == sorted(rows)
    assert any("outside the data: 2 rows" in note for note in run.summary["notes"])
    wanted = [(corpus.true if r in rows else corpus.given)[r] for r in range(300)]
    assert run.export(tmp_path / "b.conll").read_text() == as_conll(corpus.words, wanted)


def test_a_queue_comes_back_and_an_answer_must_keep_its_words(corpus, folder, tmp_path):
    command("review", folder, "--queue", queue := tmp_path / "queue.csv", "--rows", 50)
    table = pd.read_csv(queue, dtype=str)
    pairs = (
        zip(corpus.words[at - 1], corpus.true[at - 1], strict=True) for at in table.id.map(int)
    )
    table["label"] = [" ".join(map("/".join, own)) for own in pairs]
    table.to_csv(queue, index=False)
    run = Run.fit(corpus.train, out=folder, encoder=corpus.encoder, checked=queue)
    changed = are_wrong(corpus.given, corpus.true)[table.id.map(int) - 1].sum()
    assert [run.summary["checks"][key] for key in ("checked", "changed")] == [50, changed]
    table.assign(label=table.label.str.replace("/B-", "/")).to_csv(queue, index=False)
    with pytest.raises(InputError, match=r"queue.csv, data row 1.*its sentence's words"):
        Run.fit(corpus.train, out=folder, encoder=corpus.encoder, checked=queue)


def test_a_string_is_one_finding_and_is_mended_at_once(corpus, folder, tmp_path):
    words, given = (np.hstack(own) for own in (corpus.words, corpus.given))
    [found] = (
        one for one in corpus.run.summary["entities"]["strings"] if one["string"] == "New York"
    )
    counts = pd.Series(given[words == "New"]).str.removeprefix("B-").value_counts()
    assert (found["given"], found["suggested"]) == (counts.to_dict(), "LOC")
    command(
        "fit", corpus.train, "--encoder", corpus.encoder, "--out", folder, "--retag", "New York=LOC"
    )
    assert "By --retag" in command("export", folder, "--out", tmp_path / "b.conll")
    wanted = np.where(np.isin(words, ["New", "York"]), np.hstack(corpus.true), given)
    assert np.hstack(conll_tags(tmp_path / "b.conll")).tolist() == wanted.tolist()
    assert "New York" not in (folder / "strings.csv").read_text()
    with pytest.raises(InputError, match="--retag needs words"):
        Run.fit(corpus.train, out=folder, retag={"Paris": "LOC"})


def test_a_new_batch_is_audited_and_exported(corpus, tmp_path):
    words, given, true = sentences(100, 3, noise=0.2)
    (path := tmp_path / "a.conll").write_text(as_conll(words, given))
    batch = corpus.run.audit(path, out=tmp_path / "batch")
    assert np.mean(batch.labels.sort_index().flagged == are_wrong(given, true)) > 0.95
    mended = batch.export(tmp_path / "b.conll", threshold=0.8)
    assert f1_score(true, conll_tags(mended)) > 0.95


def test_the_callers_probabilities_judge_the_tags(corpus, tmp_path):
    names, true = np.unique(np.hstack(corpus.true), return_inverse=True)
    proba = np.random.default_rng(0).dirichlet(np.ones(5), len(true)) * 0.3 + 0.7 * np.eye(5)[true]
    frame = pd.DataFrame(proba, columns=names)
    run = Run.fit(corpus.train, out=tmp_path / "run", probabilities=frame)
    assert np.mean(run.labels.sort_index().flagged == are_wrong(corpus.given, corpus.true)) > 0.95
    assert run.summary["encoders"] == []
    assert f1_score(corpus.true, conll_tags(run.export(tmp_path / "b.conll", threshold=0.8))) > 0.95
    for faulty, message in ((frame[1:], "tokens"), (frame.drop(columns="O"), "no column 'O'")):
        with pytest.raises(InputError, match=message):
            Run.fit(corpus.train, out=tmp_path / "other", probabilities=faulty)


def test_predictions_give_entities_with_their_places_in_the_text(corpus, tmp_path):
    run, text = Run.open(corpus.run.folder), "Olga  left New York, then Lima."
    frame = run.predict_frame([text, "", ["Li", "met"]])
    found = [(one["type"], text[one["start"] : one["end"]]) for one in frame.entities[0]]
    assert found == [("PER", "Olga"), ("LOC", "New York"), ("LOC", "Lima")]
    assert frame.predicted.tolist()[1:] == ["", "Li/B-PER met"]
    assert run.classes[run.predict_proba([["Li", "met"]]).argmax(axis=1)].tolist() == ["B-PER", "O"]
    assert len(run.predict([])) == 0
    assert run.predict([""]).tolist() == [""]
    (tmp_path / "a.txt").write_text(text)
    command(
        "predict", run.folder, tmp_path / "a.txt", "--out", tmp_path / "a.csv", "--probabilities"
    )
    assert json.loads(pd.read_csv(tmp_path / "a.csv").entities[0]) == frame.entities[0]


def test_a_bundle_and_a_server_answer_as_the_run_does(corpus, tmp_path):
    long = np.hstack(corpus.test_words[:12]).tolist()
    bundle = Run.open(corpus.run.bundle(tmp_path / "bundle"))
    ours, theirs = (one.predict_proba([*corpus.test_words, long]) for one in (bundle, corpus.run))
    assert np.abs(ours - theirs).max() < 0.1
    assert "the bundle's F1 is" in (tmp_path / "bundle/README.txt").read_text()
    for run in (corpus.run, bundle):
        client = create_app(run._saved, None).test_client()
        for body in ({"texts": ["Li left Oslo."]}, {"tokens": [["Li", "left", "Oslo", "."]]}):
            [answer] = client.post("/predict", json=body | {"probabilities": True}).json[
                "predictions"
            ]
            assert answer["tags"] == ["B-PER", "O", "B-LOC", "O"]
            assert answer["entities"][1] == {"type": "LOC", "text": "Oslo", "start": 8, "end": 12}
            assert len(answer["probabilities"]["O"]) == 4
        assert client.post("/predict", json={"tokens": ["Li"]}).status_code == 400
        assert client.get("/openapi.json").status_code == 200


@pytest.mark.parametrize("count", [1, 3, 12])
def test_a_few_sentences_are_fitted_with_no_claim(encoder, tmp_path, count):
    words, _, true = sentences(count, 0)
    frame = pd.DataFrame({"tokens": [*words, ["Li"], []], "ner_tags": [*true, [], []]})
    summary = Run.fit(frame, out=tmp_path, encoder=encoder).summary
    assert (summary["verdict"]["outcome"], summary["noise_range"][0]) == ("cannot tell", 0)
    assert summary["unlabelled"] == 2
