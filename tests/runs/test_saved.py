import numpy as np
from PIL import Image

from redistill.data import ReadOptions, Schema
from redistill.progress import Observer
from redistill.runs.model import RowPredictions
from redistill.runs.saved import SavedRun


class BlindToTheSecond:
    def predict(self, inputs, task, how):
        columns = {"predicted": np.array(["cat", "dog"]), "confidence": np.array([0.9, 0.8])}
        return RowPredictions(columns, {1: "damaged picture"})


def test_an_unreadable_picture_keeps_its_line_with_no_prediction(tmp_path):
    for name in "abc":
        Image.new("RGB", (4, 4)).save(tmp_path / f"{name}.png")
    run = SavedRun(Schema({"image": "image"}, "classification"), BlindToTheSecond(), None)

    [answers] = run.predict(tmp_path, ReadOptions(), Observer())

    assert answers.columns["id"].tolist() == ["a.png", "b.png", "c.png"]
    assert answers.columns["predicted"].tolist() == ["cat", None, "dog"]
    np.testing.assert_array_equal(answers.columns["confidence"], [0.9, np.nan, 0.8])
    assert "b.png: damaged picture" in answers.warnings[-1]
