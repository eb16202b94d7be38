"""A fit that needs no download and whose truth is known: digits with flipped labels."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redistill.arrays import Floats
from redistill.noise import flip_pairs
from redistill.progress import Observer
from redistill.runs.fitting import fit
from redistill.runs.options import FitOptions
from redistill.runs.record import FittedRun

KIND = "demo"  # Of its source, which a review makes again instead of reading.
FLIP_RATE = 0.35
TEST_SHARE = 0.3
DARKEST = 16
SIDE = 8
STORY = (
    f"scikit-learn's handwritten digits, with each training label moved to the next digit "
    f"at a rate of {FLIP_RATE:.0%}. The test set keeps its true labels."
)


class Digits:
    """The demo's data, which is the same every time."""

    def __init__(self) -> None:
        digits = load_digits()
        pixels, test_pixels, self.truth, test_truth = train_test_split(
            digits.data / DARKEST, digits.target.astype(str), test_size=TEST_SHARE, random_state=0
        )
        self.table = pd.DataFrame({"digit": flip_pairs(self.truth, FLIP_RATE, random_state=0)})
        self.pictures = [_picture(row) for row in pixels]
        self.options = FitOptions(
            label="digit",
            task="classification",
            label_kind="judged",
            features=pixels,
            test=pd.DataFrame({"digit": test_truth}),
            test_features=test_pixels,
        )

    def finish(self, run: FittedRun) -> FittedRun:
        """Add what only a demonstration knows."""
        dataset = run.dataset
        return replace(
            run,
            dataset=replace(dataset, notes=(STORY,), origin=replace(dataset.origin, kind=KIND)),
            title="Handwritten digits",
            pictures=[self.pictures[position] for position in dataset.positions],
            truth=self.truth[dataset.positions],
        )


def fit_demo(observer: Observer, out: Path) -> FittedRun:
    """Fit flipped labels, and score against the true ones."""
    observer.note(STORY)
    digits = Digits()
    return digits.finish(fit(digits.table, digits.options, Observer(observer.progress), out))


def _picture(pixels: Floats) -> bytes:
    file = io.BytesIO()
    shades = np.round(255 * (1 - pixels)).astype(np.uint8).reshape(SIDE, SIDE)
    Image.fromarray(shades).save(file, "PNG")
    return file.getvalue()
