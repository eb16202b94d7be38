"""In a browser, from the first screen to the export, for each kind of input and form of label."""

import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from redistill import Run
from tests.layout import DESKTOP, PHONE, assert_well_laid_out

ROWS = 90
NAMES = np.array(["card_payment_not_recognised", "BeneficiaryNotAllowed", "acknowledgement"])
TRUE = np.arange(ROWS) % 3
IS_WRONG = np.arange(ROWS) % 11 == 0
GIVEN = NAMES[(TRUE + IS_WRONG) % 3]


def table_and_flags(form, home):
    rng, ids = np.random.default_rng(0), [f"r{row}" for row in range(ROWS)]
    points = (4 * np.eye(3)[TRUE] + rng.normal(0, 0.3, (ROWS, 3))).round(3)
    table = pd.DataFrame(points, columns=["a", "b", "c"]).assign(id=ids, label=GIVEN)
    if form == "texts":
        words = np.array([["my", "card", "paid"], ["send", "to", "her"], ["thanks", "so", "ok"]])
        texts = [" ".join([*rng.choice(words[code], 6), ids[row]]) for row, code in enumerate(TRUE)]
        return table[["id", "label"]].assign(text=texts), {"text": "text", "encoder": "ngrams"}
    if form == "pictures":
        for name, colour in zip(ids, (50 * points).clip(0, 255).astype(int), strict=True):
            Image.new("RGB", (40, 30), tuple(colour)).save(home / f"{name}.png")
        np.save(home / "points.npy", points)
        files = [f"{name}.png" for name in ids]
        return table[["id", "label"]].assign(file=files), {"features": home / "points.npy"}
    if form == "votes":
        cast = {"bo": GIVEN, "cy": np.where(IS_WRONG | (np.arange(ROWS) % 2), "", NAMES[TRUE])}
        votes = pd.DataFrame({"id": ids, **cast}).melt("id", None, "annotator", "label")
        votes.to_csv(home / "votes.csv", index=False)
        return table, {"votes": home / "votes.csv"}
    if form == "several labels":
        sets = np.char.add(NAMES[TRUE], np.where(IS_WRONG, "", "|urgent"))
        return table.assign(label=sets), {"multi_label": "|"}
    if form == "blanks":
        return table.assign(label=np.where(np.arange(ROWS) % 7 == 1, "", GIVEN)), {}
    return table.assign(label=(points @ [1, 2, 3] + 40 * IS_WRONG).round(2)), {}


def table_and_run(form, home):
    table, flags = table_and_flags(form, home)
    table.to_csv(home / "data.csv", index=False)
    run = Run.fit(home / "data.csv", out=home / "run", label_kind="judged", **flags)
    return table.set_index("id"), run


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return cache(lambda form: table_and_run(form, tmp_path_factory.mktemp("form")))


@pytest.mark.parametrize("screen", [(DESKTOP, "dark"), (PHONE, "light")], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    "form", ["texts", "pictures", "votes", "several labels", "blanks", "numbers"]
)
def test_from_the_first_screen_to_the_export(form, screen, fitted, host, tabs, tmp_path):
    table, run = fitted(form)
    tab = tabs(host(shutil.copytree(run.folder, tmp_path / "run")), *screen)
    audit, expected = run.labels.set_index("id"), table.label.copy()
    flagged = audit.index[audit.flagged].tolist()
    assert len(flagged) >= 4
    assert tab.inner_text("#left-to-fix") == str(len(flagged))
    assert_well_laid_out(tab)

    tab.click("#to-fix")
    assert tab.shown == flagged[0]
    assert_well_laid_out(tab)
    keys, typed = ["Enter"], "12.5" if form == "numbers" else "ackn"
    if form == "several labels":
        keys, typed = ["Enter", "Enter"], "urg"
    tab.press(*keys, typed=typed)
    answers = {"numbers": 12.5, "several labels": f"{expected[flagged[0]]}|urgent"}
    expected[flagged[0]] = answers.get(form, "acknowledgement")
    assert tab.shown == flagged[1]
    tab.click("#drop")

    tab.click("#to-list")
    assert tab.listed[: len(flagged)] == flagged
    assert_well_laid_out(tab)
    if form == "pictures":
        tab.wait_for_function("document.querySelector('#rows.grid img').naturalWidth == 40")
    tab.choose("show", value="open")
    tab.click("#rows input")
    tab.click(f"#rows li[data-id={flagged[-1]}] input", modifiers=["Shift"])
    tab.click("#bulk-accept")
    assert tab.inner_text("#last") == f"Saved: {len(flagged) - 2} rows"
    expected[flagged[2:]] = audit.suggested[flagged[2:]]
    assert tab.inner_text("#left-to-fix") == "0"

    tab.click("#to-history")
    assert sorted(tab.listed) == sorted(flagged)
    assert_well_laid_out(tab)
    tab.click("#refit")
    tab.wait_for_selector("text=The model is up to date")
    copy = pd.read_csv(tab.download(), index_col="id", keep_default_na=False)

    expected = expected.drop(flagged[1])
    assert copy.index.tolist() == expected.index.tolist()
    wanted = pytest.approx(expected.tolist(), rel=1e-3) if form == "numbers" else expected.tolist()
    assert copy.label.tolist() == wanted
    assert Run.open(tmp_path / "run").summary["checks"]["sampled"] == 0
    tab.click("#undo")
    assert "Out of date" in tab.inner_text("#exported")


def test_the_list_and_both_queues_are_narrowed_and_the_address_keeps_that(fitted, host, tabs):
    table, run = fitted("votes")
    tab, audit = tabs(host(run.folder)), run.labels.set_index("id")
    confused = audit[audit.flagged & (audit.given == NAMES[1])].index.tolist()

    tab.choose("label", value=NAMES[2])
    assert table.label[tab.shown] == NAMES[2]
    assert "random" not in tab.inner_text(".why")
    tab.click("#to-fix")
    tab.choose("confusion", label=f"{NAMES[1]} → {NAMES[0]} ({len(confused)})")
    assert tab.shown == confused[0]
    tab.click("#to-list")
    tab.reload()
    tab.settle()
    assert tab.listed == confused

    tab.click("#clear")
    tab.choose("annotator", value="bo")
    tab.choose("show", value="outvoted")
    assert tab.listed == audit.index[audit.flagged].tolist()
    tab.click("#clear")
    tab.choose("sort", value="place")
    tab.click("text=Next")
    assert tab.listed == table.index[60:].tolist()
    tab.fill("[name=search]", "R8")
    tab.wait_for_selector("text=1 to 11 of 11")
    tab.click("#rows .open")
    assert tab.shown == "r8"
    tab.press("Escape")
    assert tab.listed == ["r8", *(f"r8{digit}" for digit in range(10))]


def test_all_rows_are_answered_at_once_and_undone_at_once(fitted, host, tabs, tmp_path):
    table, run = fitted("several labels")
    tab = tabs(host(shutil.copytree(run.folder, tmp_path / "run")))
    tab.click("#to-list")
    tab.click("#select-all")
    tab.wait_for_selector(f"text={ROWS} selected")
    tab.select_option("#bulk-way", "remove")
    tab.focus("#bulk-label")

    tab.press("Enter", typed="urg")

    assert pd.read_csv(tab.download()).label.tolist() == NAMES[TRUE].tolist()
    assert tab.inner_text("#round-words").startswith(f"A round is done: {ROWS} rows checked")
    assert tab.inner_text("#bought") == f"Your answers corrected {(~IS_WRONG).sum()} labels."
    tab.press("Control+z")
    assert tab.inner_text("#last") == f"Undid the answer to {ROWS} rows"
    assert pd.read_csv(tab.download()).label.tolist() == table.label.tolist()
