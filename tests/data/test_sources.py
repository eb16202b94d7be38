import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet

from redistill.data import ReadOptions, stores
from redistill.data.apply_schema import open_unlabelled
from redistill.data.sources import shard_paths
from redistill.errors import InputError
from redistill.runs.options import FitOptions
from redistill.runs.reading import open_training, read_training

VECTORS = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
LABELS = ["cat", "Cat ", "NA", "", "dog", "dog"] * 5


def read(data, **options):
    draft = open_training(data, FitOptions(memory="1GB", **options))
    pieces = draft.store.pieces(draft.positions)
    return draft.finish(), [batch for piece in pieces for batch in piece.batches()]


def write_shard(folder, number, **changes):
    rows = slice(10 * number, 10 * number + 10)
    columns = {"label": LABELS[rows], "embedding": list(VECTORS[rows]), **changes}
    table = pa.table({name: cells for name, cells in columns.items() if cells is not None})
    parquet.write_table(table, folder / f"part-{number}.parquet", row_group_size=4)


@pytest.fixture
def shards(tmp_path):
    for number in range(3):
        write_shard(tmp_path, number)
    return tmp_path


@pytest.mark.parametrize("stored", [np.asarray, np.asfortranarray, lambda x: x.astype(">f8")])
def test_a_streamed_table_is_the_dataset_that_is_read_whole(tmp_path, stored):
    ids = ["007", "7", "", " x", "7", *map(str, range(25))]
    pd.DataFrame({"id": ids, "label": LABELS}).to_csv(tmp_path / "labels.csv", sep=";", index=False)
    np.save(tmp_path / "X.npy", stored(VECTORS))

    streamed, _ = read(tmp_path / "labels.csv", features=tmp_path / "X.npy")

    whole = read_training(tmp_path / "labels.csv", features=tmp_path / "X.npy")
    assert (list(streamed.ids), list(streamed.hashes)) == (whole.ids, whole.hashes)
    assert streamed.labels.tolist() == whole.labels.tolist()
    assert (streamed.schema, streamed.notes) == (whole.schema, whole.notes)
    assert "1 repeated id: '7'" in streamed.warnings[0]


def test_shards_are_one_table_whatever_types_each_stores(shards, monkeypatch):
    monkeypatch.setattr(stores, "BATCH_BYTES", 3 * 256)
    monkeypatch.setattr(stores, "PIECE_BYTES", 4 * 256)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS[10:20])
    write_shard(shards, 0, label=pa.array([1, 2] * 5), embedding=VECTORS[:10].tolist())
    write_shard(shards, 1, label=pa.array(["1", None] * 5).dictionary_encode(), embedding=tensors)
    write_shard(shards, 2, label=[2.0, 1.0] * 5, extra=range(10))
    write_shard(shards, 3)  # No rows.

    dataset, batches = read(shards)

    assert dataset.labels.tolist() == ["1", "2"] * 5 + ["1", ""] * 5 + ["2", "1"] * 5
    assert_array_equal(np.vstack([batch.inputs["features"] for batch in batches]), VECTORS)
    assert max(len(batch.positions) for batch in batches) == 3
    rows = np.array([0, 9, 10, 25])
    assert_array_equal(dataset.take(rows).inputs["features"], VECTORS[rows])


def test_columns_in_shards_hash_as_they_do_in_one_table(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "PIECE_ROWS", 7)
    texts = [f"the text of row {row}\r\n" for row in range(30)]
    table = pd.DataFrame({"text": texts, "size": VECTORS[:, 0], "label": LABELS})
    table.to_parquet(tmp_path / "all.parquet", row_group_size=12)

    assert list(read(tmp_path)[0].hashes) == read_training(tmp_path / "all.parquet").hashes


def test_shards_are_in_natural_order_without_hidden_files_or_runs(tmp_path):
    wanted = ["a/part.2.parquet", "a/part.10.parquet", "b.parquet"]
    for name in [*wanted, "_meta.parquet", ".t/c.parquet", "r/rows.parquet", "r/manifest.json"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert shard_paths(tmp_path) == [tmp_path / name for name in wanted]

    (tmp_path / "a" / "cat.jpg").touch()
    assert shard_paths(tmp_path) == []


@pytest.mark.parametrize(
    ("number", "changes", "message"),
    [
        (0, {"embedding": list(VECTORS[:10, :3])}, "has embeddings of 3 numbers, where part-1"),
        (1, {"embedding": [*VECTORS[:9], VECTORS[9, :2]]}, "row 10: 'embedding' holds 2 numbers"),
        (1, {"embedding": [*VECTORS[:5], None, *VECTORS[:4]]}, "row 6: 'embedding' is empty"),
        (2, {"embedding": [*VECTORS[:9], VECTORS[9] * np.inf]}, "row 10 holds NaN or infinity"),
        (2, {"embedding": ["[1, 2]"] * 10}, "'embedding' holds string"),
        (1, {"label": None}, "needs one column named 'label'"),
    ],
)
def test_a_faulty_shard_is_named(shards, number, changes, message):
    write_shard(shards, number, **changes)

    with pytest.raises(InputError, match=rf"part-{number}\.parquet.*{message}"):
        read(shards)


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b"", lambda b: b[:4] + b[300:]])
def test_a_truncated_shard_is_named(shards, damage):
    path = shards / "part-1.parquet"
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(InputError, match=r"part-1\.parquet is truncated or damaged"):
        read(shards)


def test_of_several_columns_of_embeddings_the_chosen_one_is_remembered(shards):
    for number in range(3):
        write_shard(shards, number, older=list(VECTORS[:10, :2]), tokens=[[1, 2, 3]] * 10)
    with pytest.raises(InputError, match="several columns of embeddings: 'embedding', 'older'"):
        read(shards)

    schema = read(shards, ignore=["embedding"])[0].schema

    assert open_unlabelled(shards, schema, ReadOptions()).store.at(np.arange(1))[
        "features"
    ].shape == (1, 2)


def test_a_test_shard_among_the_others_draws_a_warning(shards):
    (shards / "part-2.parquet").rename(shards / "test-0.parquet")

    assert "'test-0.parquet' too" in read(shards)[0].warnings[0]


def test_rows_with_no_group_stay_apart(shards):
    for number in range(3):
        write_shard(shards, number, shop=["a", "", "a ", None, "b"] * 2)

    groups = read(shards, group="shop")[0].groups

    assert groups[0] == groups[2] == groups[27]
    assert len(set(groups)) == 2 + 12
