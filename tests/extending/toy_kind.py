"""A toy kind of input: colours written as #rrggbb."""

import re

import numpy as np

from redistill.inputs import Encoded, InputKind


class ColourEncoder:
    name = "colour"

    def __init__(self, mean):
        self.mean = mean  # (3 * n_columns,)

    def encode(self, columns, options):
        return Encoded(channels(columns) - self.mean)

    def state(self):
        return {"mean": self.mean}


class ColourKind(InputKind):
    name, title = "colour", "Colours"

    def detect(self, column):
        is_colour = all(re.fullmatch("#[0-9a-f]{6}", cell) for cell in column.sample)
        return self.name if is_colour else None

    def fit_encoder(self, columns, choice):
        return ColourEncoder(channels(columns).mean(axis=0))

    def load(self, encoder, state, choice):
        return ColourEncoder(state["mean"])


def channels(columns):
    """Return red, green and blue from 0 to 1, of shape (n_samples, 3 * n_columns)."""
    rows = (bytes.fromhex("".join(row).replace("#", "")) for row in zip(*columns, strict=True))
    return np.array([list(row) for row in rows], np.float32) / 255


COLOUR = ColourKind()
