"""Folders of pictures, and tables that name pictures."""

import os

import pytest

from redistill.data.folders import split_folders
from redistill.errors import InputError
from redistill.runs.reading import read_training
from tests.files import read_unlabelled
from tests.reading import read_test


def test_an_untidy_folder(picture, write, tmp_path):
    for name in ["cat/1.PNG", "cat/old/2.jpg", "Cat /3.png", "犬/写真", "loose.png"]:
        picture(f"root/{name}")
    for name in [".git/x.png", "cat/._1.png", "cat/Thumbs.db", "cat/notes.txt", "empty/.keep"]:
        write("x", f"root/{name}")
    root = tmp_path / "root"
    (root / "cat/loop").symlink_to(root)
    (root / "cat/self.png").symlink_to(root / "cat/self.png")
    os.mkfifo(root / "cat/pipe.png")

    dataset = read_training(root)

    assert dict(zip(dataset.ids, dataset.labels, strict=True)) == {
        "Cat /3.png": "cat",
        "cat/1.PNG": "cat",
        "cat/old/2.jpg": "cat",
        "犬/写真": "犬",
    }
    assert {row.id for row in dataset.skipped} == {
        "loose.png",
        *(f"cat/{name}" for name in ("notes.txt", "loop", "self.png", "pipe.png")),
    }
    assert "'empty'" in dataset.notes[-1]


def test_a_root_with_train_and_test_is_split(picture, tmp_path):
    for name in ["train/a/1.png", "train/b/2.png", "test/a/3.png"]:
        picture(f"unzipped/{name}")

    dataset = read_training(tmp_path)

    assert split_folders(tmp_path) == (tmp_path / "unzipped/train", tmp_path / "unzipped/test")
    assert dataset.labels.tolist() == ["a", "b"]
    assert read_test(tmp_path, dataset.schema).ids == ["unzipped/test/a/3.png"]
    assert len(read_unlabelled(tmp_path, dataset.schema)) == 3


def test_a_class_of_trains_is_not_a_training_set(picture, tmp_path):
    picture("train/1.png"), picture("test/2.png")
    with pytest.raises(InputError, match="train has no class folders"):
        read_training(tmp_path)

    picture("tram/3.png")

    assert read_training(tmp_path).schema.classes == ["test", "train", "tram"]


def test_a_moved_picture_keeps_its_hash(picture, tmp_path):
    moved, _, _ = picture("a/1.png"), picture("a/2.png"), picture("b/3.png")
    before = read_training(tmp_path).hashes
    moved.rename(tmp_path / "b/9.png")

    assert read_training(tmp_path).hashes == [*before[1:], before[0]]


@pytest.mark.parametrize("options", [{}, {"id": "file"}])
def test_a_table_of_paths(picture, table_of, options):
    paths = [picture("img/1.png"), picture("img/2.png")]
    cells = ["img/1.png", "img\\2.png", "img/lost.png"]

    dataset = read_training(table_of(file=cells, label=["a", "b", "a"]), **options)

    assert (dataset.inputs, dataset.ids) == ({"file": paths}, cells[:2])
    assert [(row.id, row.position) for row in dataset.skipped] == [("img/lost.png", 2)]


def test_paths_that_lead_nowhere_are_named(table_of):
    with pytest.raises(InputError, match=r"not found, such as '1\.png'"):
        read_training(table_of(file=["1.png", "2.png"], label=["a", "b"]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "holds no pictures"),
        (["1.png"], "no class folders"),
        (["a/1.png"], "one class only"),
        (["a/1.png", "b/" * 40 + "2.png"], "limit of 32"),
    ],
)
def test_a_folder_that_cannot_be_fitted_says_why(picture, tmp_path, names, message):
    for name in names:
        picture(name)
    with pytest.raises(InputError, match=message):
        read_training(tmp_path)


def test_a_third_split_is_named_as_unused(picture, tmp_path):
    for split in ("train", "test", "validation"):
        for name in ("cat", "dog"):
            picture(f"pets/{split}/{name}/0.png")

    dataset = read_training(tmp_path / "pets")

    assert len(dataset) == 2
    assert "Not used" in dataset.warnings[0]
    assert "'validation'" in dataset.warnings[0]
