"""Test data and rows to predict, read with the schema of the training data."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from redistill.data import Schema
from redistill.errors import InputError
from redistill.runs.reading import read_training
from tests.files import read_unlabelled
from tests.reading import read_test

TEXT = Schema({"text": "text"}, "classification", "label", classes=["Card", "Loan"])
IMAGE = Schema({"image": "image"}, "classification")


def test_columns_may_be_reordered_respelt_and_added(table_of):
    trained = read_training(table_of(ticket_id=["a", "b"], x=[1.5, 2], c=["u", "7"], label=[1, 2]))
    schema = trained.schema
    path = table_of("new.csv", extra=[0, 0], C=["u", "7"], X=[1.5, 2], **{"Ticket ID": ["c", "d"]})

    later = read_unlabelled(path, schema)

    assert (later.ids, later.hashes) == (["c", "d"], trained.hashes)
    with pytest.raises(InputError, match="no column 'c', which the model needs"):
        read_unlabelled(table_of(x=[1]), schema)


def test_test_labels_are_spelt_as_in_training(table_of):
    dataset = read_test(table_of(text=["a", "b", "c"], label=["card ", "LOAN", "Fraud"]), TEXT)

    assert dataset.labels.tolist() == ["Card", "Loan", "Fraud"]
    assert "1 row of classes that training lacks" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("columns", "message"), [({"label": [0, 1]}, "same names"), ({}, "column named 'label'")]
)
def test_a_test_set_needs_the_labels_of_training(table_of, columns, message):
    with pytest.raises(InputError, match=message):
        read_test(table_of(text=["a", "b"], **columns), TEXT)


def test_every_text_gets_a_row_however_it_comes(write):
    texts = ["yes, please", "", "label"]
    for data in (
        texts,
        pd.Series(["yes, please", None, "label"]),
        np.array(texts),
        [{"text": text} for text in texts],
        pd.DataFrame({"text": texts}),
        write("\n".join(texts), "texts.txt"),
    ):
        assert read_unlabelled(data, TEXT).inputs == {"text": texts}
    assert len(read_unlabelled([], TEXT)) == 0


def test_rows_without_names_are_refused():
    schema = Schema({"x": "number", "y": "number"}, "regression", "target")
    with pytest.raises(InputError, match="'x', 'y'"):
        read_unlabelled([[1, 2]], schema)


def test_pictures_may_be_paths_bytes_images_or_arrays(picture):
    path = picture("one.png")
    with Image.open(path) as image:
        pixels = np.asarray(image)
        items = [str(path), path.read_bytes(), image, pixels, path.with_name("absent.png")]
        dataset = read_unlabelled(items, IMAGE)

    for source in dataset.inputs["image"]:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as read:
            assert np.array_equal(read, pixels)
    assert (len(dataset), [row.position for row in dataset.skipped]) == (4, [4])


def test_a_run_on_embeddings_predicts_from_embeddings(table_of, tmp_path):
    schema = read_training(table_of(label=["a", "b"]), features=np.eye(2)).schema
    np.save(tmp_path / "new.npy", np.ones((3, 2)))

    assert read_unlabelled(tmp_path / "new.npy", schema).ids == ["1", "2", "3"]
    assert read_unlabelled([[1, 2]], schema).inputs["features"].tolist() == [[1, 2]]
    with pytest.raises(InputError, match="--test-features"):
        read_test(table_of(label=["a"]), schema)
