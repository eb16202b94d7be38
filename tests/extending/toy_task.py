"""A form of label in one file: durations such as 2:05, fitted as seconds."""

import re

import numpy as np

from redistill.data.infer_schema import Parsed
from redistill.tasks import Task
from redistill.tasks.numbers import NumberFit, Numbers, NumberView

DURATION = re.compile(r"(\d+):([0-5]\d)")


def spelt(seconds):
    return "{}:{:02}".format(*divmod(max(round(seconds), 0), 60))


class Durations(Numbers):
    name = option = "duration"

    @classmethod
    def claim(cls, options, column, cells):
        is_guessed = options.task is None and any(map(DURATION.fullmatch, cells))
        return {} if is_guessed or options.task == cls.option else None

    def parse(self, table, column):
        found = map(DURATION.fullmatch, table.cells(column))
        return Parsed(np.array([60.0 * int(m[1]) + int(m[2]) if m else np.nan for m in found]))

    def formatter(self, sample, column):
        return spelt, False


class DurationFit(NumberFit):
    def predict(self, estimator, features):
        columns = super().predict(estimator, features)
        return columns | {"predicted": np.array([*map(spelt, columns["predicted"])], dtype=object)}


DURATIONS = Task(Durations, DurationFit, NumberView)
