"""A fit that needs no download and whose truth is known: digits with flipped labels."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redistill.arrays import Floats
from redistill.noise import flip_pairs
from redistill.runs.findings import Findings
from redistill.runs.fitting import fit
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions

FLIP_RATE = 0.35
TEST_SHARE = 0.3
DARKEST = 16
SIDE = 8


def fit_demo(observer: Observer) -> Findings:
    """Fit flipped labels, and score against the true ones."""
    digits = load_digits()
    pixels, test_pixels, truth, test_truth = train_test_split(
        digits.data / DARKEST, digits.target.astype(str), test_size=TEST_SHARE, random_state=0
    )
    story = (
        f"scikit-learn's handwritten digits, with each training label moved to the next digit "
        f"at a rate of {FLIP_RATE:.0%}. The test set keeps its true labels."
    )
    observer.note(story)
    options = FitOptions(
        label="digit",
        task="classification",
        features=pixels,
        test=pd.DataFrame({"digit": test_truth}),
        test_features=test_pixels,
    )
    given = flip_pairs(truth, FLIP_RATE, random_state=0)
    findings = fit(pd.DataFrame({"digit": given}), options, Observer(observer.progress))
    return replace(
        findings,
        dataset=replace(findings.dataset, notes=(story,)),
        title="Handwritten digits",
        pictures=[_picture(row) for row in pixels],
        truth=truth,
    )


def _picture(pixels: Floats) -> bytes:
    file = io.BytesIO()
    shades = np.round(255 * (1 - pixels)).astype(np.uint8).reshape(SIDE, SIDE)
    Image.fromarray(shades).save(file, "PNG")
    return file.getvalue()
