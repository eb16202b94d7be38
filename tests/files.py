"""Fixtures that write files as users would."""

import csv
import io

import numpy as np
import pytest
from PIL import Image

from redistill.data import ReadOptions
from redistill.data.apply_schema import open_unlabelled


def read_unlabelled(data, schema, **flags):
    """Read rows to predict as a dataset, to compare them with those that were fitted."""
    draft = open_unlabelled(data, schema, ReadOptions(**flags))
    draft.labels, draft.is_labelled = np.full(len(draft.ids), ""), np.zeros(len(draft.ids), bool)
    return draft.finish()


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, and return the path."""

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def as_csv():
    def render(rows, **options):
        text = io.StringIO()
        csv.writer(text, **options).writerows(rows)
        return text.getvalue()

    return render


@pytest.fixture
def table_of(write, as_csv):
    """Save named columns as a CSV file."""

    def save(name="data.csv", **columns):
        return write(as_csv([list(columns), *zip(*columns.values(), strict=True)]), name)

    return save


@pytest.fixture
def picture(write):
    """Save a small picture that differs from every other."""
    rng = np.random.default_rng(0)

    def save(name):
        file = io.BytesIO()
        Image.fromarray(rng.integers(256, size=(4, 4, 3), dtype=np.uint8)).save(file, "PNG")
        return write(file.getvalue(), name)

    return save
