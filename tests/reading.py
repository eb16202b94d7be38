"""Reading a test set, as a fit does."""

from redistill.progress import Observer
from redistill.runs.options import FitOptions
from redistill.runs.reading import open_test


def read_test(data, schema, features=None, **flags):
    options = FitOptions(test=data, test_features=features, **flags)
    return open_test(None, schema, options, Observer()).finish()
