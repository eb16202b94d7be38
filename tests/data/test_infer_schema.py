"""Choosing the label, the id and the inputs."""

import numpy as np
import pandas as pd
import pytest

from redistill.data import Skipped
from redistill.errors import InputError
from redistill.runs.reading import read_training

N = 200
LABELS = ["a", "b"] * (N // 2)
TEXTS = [f"this is ticket number {row} of ours" for row in range(N)]


def numbers(seed=0):
    return np.random.default_rng(seed).normal(size=N)


def test_each_kind_of_column_is_recognised(table_of):
    rng = np.random.default_rng(0)
    inputs = {
        "story": ("text", TEXTS),
        "chinese": ("text", [f"我的卡被拒绝了{chr(0x4E00 + row)}" for row in range(N)]),
        "weight": ("number", numbers()),
        "income": ("number", rng.choice(10**6, N, replace=False)),
        "index": ("number", 1.5 + numbers() / 100),
        "key": ("number", rng.integers(12, size=N)),
        "paid": ("category", rng.choice(["yes", "no", ""], N)),
        "city": ("category", rng.choice(["New York", "Oslo"], N)),
        "zip": ("category", rng.choice(["01234", "90210"], N)),
    }
    dataset = read_training(table_of(label=LABELS, **{c: v for c, (_, v) in inputs.items()}))

    assert dataset.schema.kinds == {column: kind for column, (kind, _) in inputs.items()}
    assert not dataset.warnings


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customerID", [7, 8] * (N // 2)),
        ("n", range(N)),
        ("n", np.random.default_rng(0).choice(3 * N, N, replace=False) + 5000),
        ("order no", np.random.default_rng(0).choice(10**6, N, replace=False)),
        ("account", np.random.default_rng(0).integers(10**10, 10**11, N)),
        ("ticket", [f"T-{row:x}" for row in range(N)]),
        ("", range(N)),
    ],
)
def test_an_id_like_column_is_never_an_input(table_of, name, values):
    dataset = read_training(table_of(**{name: values}, x=numbers(), label=LABELS))

    assert dataset.schema.kinds == {"x": "number"}


def test_ids_are_kept_as_typed_and_repeats_are_named(table_of):
    dataset = read_training(table_of(ID=["01", "1", "1", ""], text=TEXTS[:4], Label=LABELS[:4]))

    assert dataset.ids == ["01", "1", "1", "row 4"]
    assert "1 repeated id: '1'" in dataset.warnings[0]


def test_named_texts_are_the_only_inputs(table_of):
    path = table_of(subject=TEXTS, body=TEXTS, x=numbers(), desk=["", "", *"xy" * 99], topic=LABELS)

    dataset = read_training(path, label=" TOPIC", text=["subject", "body"], group="desk")

    assert dataset.schema.kinds == {"subject": "text", "body": "text"}
    assert len(set(dataset.groups)) == 4
    assert "Not used: 'x'." in dataset.notes


def test_the_label_is_found_only_where_it_is_plain(table_of):
    assert read_training(table_of(ticket=TEXTS, team=LABELS)).schema.label == "team"
    unclear = table_of(ticket=TEXTS, team=LABELS, mood=LABELS[::-1])
    assert read_training(unclear, ignore="team").schema.label == "mood"
    with pytest.raises(InputError, match="--label, from 'ticket', 'team', 'mood'"):
        read_training(unclear)


@pytest.mark.parametrize(
    ("typed", "classes", "is_merged"),
    [
        (["NA", "None", "null", "nan"], ["NA", "None", "nan", "null"], False),
        (["1", "1.0", "2.0", "2"], ["1", "2"], True),
        (["01", "1", "02", "2"], ["01", "02", "1", "2"], False),
        (["Café", "Café", "cafe\u0301 ", "Tea"], ["Café", "Tea"], True),
    ],
)
def test_labels_are_read_as_typed_but_for_spelling(table_of, typed, classes, is_merged):
    dataset = read_training(table_of(text=TEXTS[:4], label=typed))

    assert dataset.schema.classes == sorted(set(dataset.labels)) == classes
    assert any("Merged" in note for note in dataset.notes) == is_merged


@pytest.mark.parametrize(
    ("targets", "task"),
    [
        (numbers(), "regression"),
        (np.random.default_rng(0).integers(100, 160, N), "regression"),
        (np.arange(N) % 40 + 1, "classification"),
        (np.arange(N) % 3 * 100, "classification"),
        (np.arange(N) % 2 - 0.5, "classification"),
    ],
)
def test_the_task_is_guessed_from_the_target(table_of, targets, task):
    dataset = read_training(table_of(x=numbers(1), target=targets))

    assert dataset.schema.task == task
    assert [float(value) for value in dataset.labels] == targets.tolist()


def test_the_task_can_be_chosen(table_of):
    dataset = read_training(table_of(x=[0.5, 1, 2, 3], target=[1, 2, "big", 1]), task="regression")

    assert dataset.labels.tolist() == [1.0, 2.0, 1.0]
    assert dataset.skipped == (Skipped("3", "the target 'big' is not a number", 2),)


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_amounts_whatever_their_name_and_codes_are_not(table_of, seed):
    rng = np.random.default_rng(seed)
    labels = {
        "regression": [rng.negative_binomial(1, 0.1, 600), rng.poisson(rng.gamma(4, 2, 600))],
        "classification": [rng.integers(77, size=600), rng.integers(30, size=600) * 7 + 100],
    }
    labels["classification"].append(rng.choice(5, 600, p=[0.6, 0.3, 0.07, 0.025, 0.005]))
    for task, columns in labels.items():
        for label in columns:
            table = table_of(x=rng.normal(size=600), label=label)
            assert read_training(table).schema.task == task


def test_a_row_of_totals_is_skipped_and_keeps_its_number(table_of):
    dataset = read_training(table_of(x=[0.5, "Total", 2.5], z=[1, 8, 7], label=["a", " ", "b"]))

    assert (dataset.ids, dataset.inputs["x"].tolist()) == (["1", "3"], [0.5, 2.5])
    assert dataset.skipped == (Skipped("2", "a row of totals", 1),)


def test_a_column_that_gives_the_label_away_draws_a_warning(table_of):
    labels = np.repeat(list("abcd"), N // 4)
    truth = np.where(np.arange(N) % 4 == 0, "a", labels)
    code = [ord(label) for label in labels]
    path = table_of(x=numbers(), same=[3] * N, code=code, truth=truth, label=labels)

    warned = [warning.split("'")[1] for warning in read_training(path).warnings]

    assert warned == ["code", "truth"]


def test_hashes_follow_the_inputs_and_nothing_else(table_of):
    x = numbers().round(3)
    first = read_training(table_of(text=TEXTS, x=x, label=LABELS))
    frame = pd.DataFrame({"X": x, "label": ["c", "c", "d", "d"] * (N // 4), "Text": TEXTS})

    second = read_training(frame[::-1])

    assert second.hashes[::-1] == first.hashes
    assert len(set(first.hashes)) == N
    assert second.ids[:2] == ["199", "198"]
    assert second.origin.digest != first.origin.digest


def test_a_dataframe_may_hold_any_type():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 5, 5], dtype="Int64"),
            "when": pd.to_datetime(["1970-01-02", None, "1970-01-03", "1970-01-03"]),
            "size": pd.Categorical(["S", None, "L", "L"]),
            "vector": [np.zeros(2)] * 4,
            "label": [True, False, None, True],
        }
    )
    dataset = read_training(frame)

    assert dataset.schema.kinds == {"count": "number", "when": "date", "size": "category"}
    assert dataset.labels.tolist() == ["True", "False", "", "True"]
    np.testing.assert_equal(dataset.inputs["when"], [1, np.nan, 2, 2])


def test_embeddings_stay_aligned_when_a_row_is_skipped(table_of, tmp_path):
    vectors = np.asfortranarray(np.arange(6.0).reshape(3, 2))
    np.save(tmp_path / "x.npy", vectors)

    dataset = read_training(
        table_of(text=TEXTS[:3], label=[1, "big", 2]),
        features=tmp_path / "x.npy",
        task="regression",
    )

    assert dataset.inputs.keys() == {"features"}
    assert dataset.inputs["features"].tolist() == [[0, 1], [4, 5]]
    assert dataset.without({0: "gone"}).texts == {"text": [TEXTS[2]]}


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (np.array([[0.0], [np.nan]]), "row 2 holds NaN"),
        (np.zeros((3, 2)), "has 3 rows, but .* has 2"),
        (np.zeros(2), r"shape \(2,\)"),
        (np.array([[{}], [{}]]), "not a complete array of numbers"),
    ],
)
def test_faulty_embeddings_are_refused(table_of, tmp_path, vectors, message):
    np.save(tmp_path / "x.npy", vectors)
    with pytest.raises(InputError, match=message):
        read_training(table_of(label=["a", "b"]), features=tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"text": TEXTS, "label": ["a"] * N}, {}, "one class only"),
        ({"text": TEXTS, "label": LABELS}, {"label": "topic"}, "no column 'topic'.*'text'"),
        ({"text": TEXTS, "label": LABELS}, {"label": "text"}, "200 classes in 200 rows"),
        ({"text": TEXTS, "label": LABELS}, {"label": "text", "text": "text"}, "cannot be"),
        ({"text": TEXTS, "label": [""] * N}, {}, "holds no labels"),
        ({"id": range(N), "label": LABELS}, {}, "no column to learn from"),
        ({"text": [], "label": []}, {}, "no rows"),
        ({"label": [f"c{n // 2}" for n in range(20_002)]}, {}, "limit of 10,000"),
    ],
)
def test_data_that_cannot_be_fitted_says_why(table_of, columns, options, message):
    with pytest.raises(InputError, match=message):
        read_training(table_of(**columns), **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_training(tmp_path / "absent.csv")
