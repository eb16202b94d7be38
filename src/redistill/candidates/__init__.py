"""The ways to fit that a search blends. A new one is a file here, and a line below."""

from typing import Any

from redistill.candidates import kernel, logistic, trees
from redistill.candidates.base import Candidate

CANDIDATES: tuple[Candidate[Any], ...] = (
    kernel.PlainRidge(),
    kernel.PlainSoftmax(),
    kernel.CalibratedRidge(),
    kernel.PosteriorStudent(),
    kernel.UnlabelledStudent(),
    logistic.Plain(),
    logistic.NoiseAware(),
    trees.PlainTrees("shallow"),
    trees.PlainTrees("deep"),
    trees.CalibratedTrees(),
    trees.TreeStudent("shallow"),
    trees.TreeStudent("deep"),
)
