"""What differs between the forms of label: the estimator's arguments, and the reading of it."""

from redistill.data import Schema
from redistill.runs.options import FitOptions
from redistill.tasks.classes import Classification, Voting
from redistill.tasks.label_sets import MultiLabel
from redistill.tasks.numbers import Regression
from redistill.tasks.task import Task

__all__ = ["Task", "choose_task"]


def choose_task(schema: Schema, options: FitOptions) -> Task:
    if schema.task == "regression":
        return Regression(options)
    if schema.separator is not None:
        return MultiLabel(options, schema.classes, schema.separator)
    return Classification(options) if options.votes is None else Voting(options)
