"""Each case as numbers: a real-error set, its votes, a table, or a simulation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import business, cases
from benchmarks.real_errors.sets import OURS, SETS, RealSet, features_of
from benchmarks.verdict import draw_rows
from redistill.arrays import Floats, Ints
from redistill.estimators.frame_coding import FrameCoding
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import SingleLabels
from redistill.input_types import InputTypes
from redistill.noise import flip_pairs

VOTES = tuple(f"{name}/votes" for name in ("banking77_llm", "media_bias_llm", "music_crowd"))
SIMULATED = ("simulated/overlapping", "simulated/stretched")
FLIPPED = tuple(name for name in business.CASES if name.endswith("flipped"))
BANKING = tuple(name for name in cases.SYNTHETIC if name.startswith("banking77/"))


@dataclass(frozen=True, eq=False)
class Rows:
    """`true` and `y_test` only score, or stand in for a person."""

    x: Floats
    observed: SingleLabels | Ballots
    true: Ints
    x_test: Floats
    y_test: Ints
    types: InputTypes | None = None

    def cut(self, most: int) -> "Rows":
        """Keep a random few of the training rows, and of the test rows."""
        rng = np.random.default_rng(0)
        kept, tested = (np.sort(rng.permutation(len(y))[:most]) for y in (self.true, self.y_test))
        test = self.x_test[tested], self.y_test[tested]
        return Rows(self.x[kept], self.observed.take(kept), self.true[kept], *test, self.types)


def load(data: Path, name: str) -> Rows:
    if name in SETS or name in VOTES:
        return _real(RealSet(data / name.split("/")[0]), with_votes=name in VOTES)
    if name in SIMULATED:
        x, y = draw_rows(4000, 5, name.split("/")[1], np.random.default_rng(0))
        given = flip_pairs(y[:2000], 0.25, random_state=0)
        return Rows(x[:2000], SingleLabels(given, 5), y[:2000], x[2000:], y[2000:])
    if name in BANKING:
        case = cases.load_case(data, name)
        return Rows(case.x, SingleLabels(case.given, 77), case.true, case.x_test, case.y_test)
    table = business.load_case(data, name, seed=0, develop=False)
    coding = FrameCoding.of(table.x)
    code, types = coding or (lambda frame: frame.to_numpy(np.float32)), coding and coding.types
    given = SingleLabels(table.given, 2)
    return Rows(code(table.x), given, table.true, code(table.x_test), table.y_test, types)


def _real(data: RealSet, *, with_votes: bool) -> Rows:
    x, x_test = features_of(data, OURS)
    labels = data.train["label"], data.true, data.test["label"]
    classes = np.unique(np.concatenate(labels))
    given, true, y_test = (np.searchsorted(classes, one) for one in labels)
    if not with_votes:
        return Rows(x, SingleLabels(given, len(classes)), true, x_test, y_test)
    votes = data.read("votes.csv").query("label in @classes")
    names, annotators = np.unique(votes["annotator"], return_inverse=True)
    cast = votes["id"].to_numpy(int) - 1, annotators, np.searchsorted(classes, votes["label"])
    ballots = Ballots.of(*cast, shape=(len(true), len(names)), classes=len(classes))
    return Rows(x, ballots, true, x_test, y_test)
