import numpy as np
from PIL import Image

from redistill.data import Schema
from redistill.progress import silent
from redistill.runs.models import Predictions
from redistill.runs.saved import SavedRun


class BlindToTheSecond:
    def predict(self, dataset, *, progress):
        return Predictions(np.array(["cat", "dog"]), np.array([0.9, 0.8]), {1: "damaged picture"})


def test_an_unreadable_picture_keeps_its_line_with_no_prediction(tmp_path):
    for name in "abc":
        Image.new("RGB", (4, 4)).save(tmp_path / f"{name}.png")
    run = SavedRun(Schema({"image": "image"}, "classification"), BlindToTheSecond(), None)

    answers = run.answer(
        run.read(tmp_path, sheet=None, features=None, progress=silent), progress=silent
    )

    assert answers.ids.tolist() == ["a.png", "b.png", "c.png"]
    assert answers.predicted.tolist() == ["cat", None, "dog"]
    np.testing.assert_array_equal(answers.confidence, [0.9, np.nan, 0.8])
    assert "b.png: damaged picture" in answers.warnings[-1]
