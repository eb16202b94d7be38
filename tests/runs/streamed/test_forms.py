"""Every input and form of label takes the streamed route, and gives what memory gives."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from redistill import Run
from redistill.data import sources, stores
from tests.inputs.conftest import randomised  # noqa: F401
from tests.inputs.test_images import backbone  # noqa: F401

WORDS_OF = {"card": ["stolen", "wallet"], "refund": ["money", "back"], "wire": ["send", "abroad"]}
NAMES = np.array([*WORDS_OF])


@pytest.fixture(autouse=True)
def _many_pieces(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "LARGEST_FILE_HELD", 0)
    monkeypatch.setattr(stores, "BATCH_ROWS", 25)
    monkeypatch.setattr(stores, "PIECE_ROWS", 50)


def flags_of(form):
    """Write 120 texts, of which one in eight is mislabelled."""
    rng, codes = np.random.default_rng(0), np.arange(120) % 3
    texts = [" ".join([*rng.choice(WORDS_OF[NAMES[c]], 3), str(n)]) for n, c in enumerate(codes)]
    table = pd.DataFrame({"text": texts, "label": NAMES[(codes + (rng.random(120) < 0.12)) % 3]})
    flags = {"encoder": "ngrams"}
    if form == "votes":
        votes = [table.assign(annotator="a"), table.assign(annotator="b", label=NAMES[codes])]
        votes.append(votes[1].assign(annotator="c")[::2])
        pd.concat(votes).assign(id=lambda v: v.index + 1).to_csv("votes.csv", index=False)
        table, flags["votes"] = table.drop(columns="label"), "votes.csv"
    if form == "several":
        table["label"] += np.where(codes == 0, "|urgent", "")
        flags["multi_label"] = "|"
    table.to_csv("data.csv", index=False)
    return flags | {"test": None if form == "votes" else "data.csv"}


@pytest.mark.filterwarnings("ignore:.*same inputs as a training row")
@pytest.mark.parametrize("form", ["ngrams", "votes", "several"])
def test_a_streamed_csv_gives_the_run_and_the_export_of_memory(form, redistill, tmp_path):
    flags = flags_of(form) | {"checked": pd.DataFrame({"id": [3], "label": ["card"]})}

    whole, streamed = (Run.fit("data.csv", **flags, memory=m, out=str(m)) for m in (None, "2GB"))

    assert_frame_equal(streamed.labels, whole.labels)
    assert streamed.summary == whole.summary
    expected = whole.predict_frame("data.csv")
    assert_frame_equal(streamed.predict_frame("data.csv", memory="2GB"), expected, atol=1e-5)
    for run in ("None", "2GB"):
        redistill("export", run, "--threshold", 0.6, "--out", f"{run}.csv")
    copies = [(tmp_path / name).read_text() for name in ("None.csv", "2GB.csv", "data.csv")]
    assert copies[0] == copies[1] != copies[2]


@pytest.mark.parametrize("form", ["votes", "several"])
def test_shards_take_votes_and_lists_of_labels(form, redistill):
    flags = flags_of(form) | {"test": None}
    table = pd.read_csv("data.csv")
    table = table.assign(label=table.label.str.split("|")) if form == "several" else table
    table.to_parquet("data.parquet")

    whole, streamed = (
        Run.fit("data.parquet", **flags, memory=m, out=str(m)) for m in (None, "2GB")
    )

    assert_frame_equal(streamed.labels, whole.labels)
    for run in ("None", "2GB"):
        redistill("export", run, "--threshold", 0.6, "--out", f"{run}.parquet")
    assert_frame_equal(pd.read_parquet("2GB.parquet"), pd.read_parquet("None.parquet"))


def test_a_table_of_pictures_streams_past_unreadable_ones(picture, write, backbone):  # noqa: F811
    paths = [picture(f"{number}.png").name for number in range(60)]
    write(b"not a picture", paths[30])
    table = pd.DataFrame({"file": [*paths, "absent.png"], "label": np.arange(61) % 2})
    table.to_csv("data.csv", index=False)

    whole, streamed = (
        Run.fit("data.csv", encoder=backbone()[0], memory=m, out=str(m)) for m in (None, "2GB")
    )

    assert_frame_equal(streamed.labels, whole.labels, atol=1e-3)
    assert pd.read_csv("2GB/skipped.csv").id.tolist() == ["absent.png", "30.png"]
    with pytest.warns(UserWarning, match="without a prediction: 2. The first, 30.png"):
        predicted = streamed.predict("data.csv", memory="2GB")
    assert np.flatnonzero(pd.isna(predicted)).tolist() == [30, 60]
