import json

import pandas as pd
import pytest

from redistill import InputError, Run
from redistill.checks.decisions import Decision, append, read_log
from redistill.checks.importing import import_checked
from redistill.checks.ledger import Ledger
from redistill.checks.row_keys import RowFinder
from redistill.checks.trusting import trusted_by
from redistill.runs.reading import read_training

ROWS = [("red", "a"), ("green", "b"), ("twin", "a"), ("twin", "b"), ("twin", "b"), ("blue", "a")]


def finder_of(rows, column="label"):
    return RowFinder(
        read_training(pd.DataFrame(rows, columns=["text", column]), text="text", label=column)
    )


def read_checked(source, finder):
    found = import_checked(source, finder, [])
    return found.decisions, found.warnings


def decide(folder, finder, position, action="label", label="b", reason=""):
    decision = Decision(action, finder.key(position), label if action == "label" else None, reason)
    append(folder / "decisions.jsonl", [decision])


def test_decisions_follow_their_rows_through_a_sort(tmp_path):
    for position, label in [(0, "b"), (2, "x"), (3, "y"), (4, "z")]:
        decide(tmp_path, finder_of(ROWS), position, label=label)

    labels = Ledger(finder_of(ROWS[::-1]), tmp_path).labels()

    assert (labels[5], labels[3]) == ("b", "x")
    assert {labels[1], labels[2]} == {"y", "z"}


@pytest.mark.parametrize("later", [finder_of([("pink", "a"), *ROWS[1:]]), finder_of(ROWS, "mood")])
def test_an_edited_row_or_another_label_column_is_noticed(tmp_path, later):
    decide(tmp_path, finder_of(ROWS), 0)

    ledger = Ledger(later, tmp_path)

    assert ledger.labels() == {}
    assert "1 checked label" in ledger.warnings()[0]


def test_the_same_file_read_with_other_columns_keeps_its_decisions(tmp_path):
    pd.DataFrame(ROWS, columns=["text", "label"]).assign(title="x y").to_csv(
        tmp_path / "a.csv", index=False
    )
    decide(tmp_path, RowFinder(read_training(tmp_path / "a.csv", text="text")), 5)

    later = RowFinder(read_training(tmp_path / "a.csv", text=["text", "title"]))

    assert Ledger(later, tmp_path).labels() == {5: "b"}


def test_dropping_a_duplicate_never_drops_the_one_that_was_kept(tmp_path):
    decide(tmp_path, finder_of(ROWS), 3, "drop")

    assert Ledger(finder_of(ROWS), tmp_path).dropped() == {3}
    assert Ledger(finder_of(ROWS[:3] + ROWS[4:]), tmp_path).dropped() == set()


def test_a_corrected_source_still_tells_how_its_labels_went_wrong(tmp_path):
    decide(tmp_path, finder_of(ROWS), 0, reason="random")
    corrected = finder_of([("red", "b"), *ROWS[1:]])

    trusted = trusted_by(Ledger(corrected, tmp_path), corrected.dataset, 0)

    assert (trusted.given[0], trusted.checked[0], trusted.sampled[0] > 0) == ("a", "b", True)


def test_only_labelled_rows_that_the_draw_reached_are_sampled(tmp_path):
    finder = finder_of(ROWS)
    for position, action, reason in [
        *[(0, "label", "random"), (1, "skip", "random"), (2, "label", "unsure")],
        *[(3, "label", "unsure"), (3, "sample", "random"), (5, "label", "random"), (5, "undo", "")],
    ]:
        decide(tmp_path, finder, position, action, reason=reason)

    trusted = trusted_by(Ledger(finder, tmp_path), finder.dataset, 0)

    assert trusted.checked.tolist() == ["b", None, "b", "b", None, None]
    assert trusted.sampled.nonzero()[0].tolist() == [0, 3]


def test_a_torn_line_costs_only_itself_and_a_later_format_is_refused(tmp_path):
    log = tmp_path / "decisions.jsonl"
    decide(tmp_path, finder_of(ROWS), 0)
    log.write_bytes(log.read_bytes() * 2 + log.read_bytes()[:40])
    decide(tmp_path, finder_of(ROWS), 1)

    assert [d.row.id for d in read_log(log).decisions] == ["1", "1", "2"]
    assert "line 3" in read_log(log).warnings[0]
    log.write_text(json.dumps({"format": 4}))
    with pytest.raises(InputError, match="Upgrade"):
        read_log(log)


def test_a_checked_file_is_read_as_people_save_it(tmp_path):
    text = "Monday\r\n\r\n ID ;Label;Sampled;Drop\r1; B ;TRUE;\r2;;;x\r3;;;\r6;'=c;;\r"
    (tmp_path / "checked.csv").write_bytes(text.encode("utf-16"))

    decisions, warnings = read_checked(tmp_path / "checked.csv", finder_of(ROWS))

    found = [(d.row.position, d.action, d.label, d.reason) for d in decisions]
    assert found == [(0, "label", "b", "random"), (1, "drop", None, ""), (5, "label", "=c", "")]
    assert warnings == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\n7,a\n", "row 1: no row has the id '7'"),
        ("id,label\n1,a\n1,b\n", "row 2: the id '1' has another answer"),
        ("id,label\n1,\n", "no checked label"),
        ("id,class\n1,a\n", "needs the columns"),
        ("id,label,sampled,reason,chance\n1,a,yes,random,-1\n", "'chance' is '-1'"),
        ("id,label,sampled\n1,a,maybe\n", "'maybe'"),
        (f"id,label,fingerprint\n1,a,{'0' * 32}-0-1\n", "none of its rows"),
    ],
)
def test_a_faulty_checked_file_is_named(tmp_path, text, message):
    (tmp_path / "checked.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_checked(tmp_path / "checked.csv", finder_of(ROWS))


def test_a_gap_in_the_sample_draws_a_warning():
    table = pd.DataFrame({"id": [1, 2, 3], "label": ["", "a", ""], "sampled": True})

    assert "1 sampled row passed over" in read_checked(table, finder_of(ROWS))[1][0]


def test_checked_rows_stand_last_and_may_name_a_new_class(noisy, tmp_path):
    table = noisy[:60].assign(label=noisy.label.map({"NA": 0, "None": 1, "-1": 2}))

    with pytest.warns(UserWarning, match="lack: '7'"):
        run = Run.fit(table, checked={"0-0000": 7, "0-0001": table.label[1]}, out=tmp_path)

    last = run.labels.tail(2).sort_index()
    assert last.suggested.tolist() == [7, table.label[1]]
    assert set(last.status) == {"checked"}
    assert not last.flagged.any()
    first = run.summary
    assert (first["checks"]["changed"], first["outlook"]) == (1, None)
    assert not {"0-0000", "0-0001"} & {row["id"] for row in run.summary["errors"]}
    with pytest.warns(UserWarning, match="lack: '7'"):
        assert Run.fit(table, out=tmp_path).summary["checks"] == first["checks"]


def test_a_new_fit_keeps_the_decisions_and_uses_them(run, copy, noisy, clean):
    finder = RowFinder(read_training(run.folder.parent / "train.csv"))
    decide(copy, finder, 0, label=clean.label[0])
    decide(copy, finder, 1, "drop")
    before = (copy / "decisions.jsonl").read_bytes()

    labels = Run.fit(noisy[:80][::-1], out=copy).labels.set_index("id")

    assert (copy / "decisions.jsonl").read_bytes() == before
    assert labels.suggested[labels.status == "checked"].to_dict() == {"0-0000": clean.label[0]}
    assert "0-0001" not in labels.index
