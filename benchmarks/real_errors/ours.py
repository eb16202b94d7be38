"""`redistill fit` on the raw files, told nothing more or told what a user may know.

The labels alone go from the texts to the predictions. The other rows are handed the features that
this made, which depend on nothing that they add, so that each need not make them again.
"""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.real_errors.peers import BUDGETS
from benchmarks.real_errors.sets import DRAWS, MINILM, ON_MINILM, OURS, RealSet, features_of
from benchmarks.suite.scores import finding_scores
from redistill import Run
from redistill.cli import main

Measures = dict[str, float]
ALONE, SHARES, CHECKS, VOTES = "labels alone", "shares", "checks", "votes"
STATED, TELLING = "stated confidence", "simulated confidence"
QUICK = "MiniLM's views"


@dataclass(frozen=True)
class Bench:
    """A set, and a folder to work in. With `features`, the texts are not encoded again."""

    data: RealSet
    folder: Path
    features: str | None = OURS

    def fit(self, *flags: object, table: Path | None = None) -> Measures:
        data, test = self.data, self.data.folder / "test.csv"
        x_test = None
        if self.features and "text" in data.train:
            x, x_test = features_of(data, self.features)
            np.save(self.folder / "x.npy", x)
            flags += ("--features", self.folder / "x.npy")
        command("fit", table or data.folder / "train.csv", "--out", self.folder / "run", *flags)
        run = Run.open(self.folder / "run")
        predicted, audit = run.predict(test, features=x_test), run.labels
        rows = audit["id"].astype(int) - 1
        true, suspect = data.true.to_numpy()[rows], (audit["status"] == "suspect").to_numpy()
        wrong = (audit["given"] != true).to_numpy()
        return {
            "accuracy": float(np.mean(predicted == data.test["label"])),
            "consensus": float(np.mean(audit["suggested"] == true)),
        } | finding_scores(wrong, audit["p_wrong"].to_numpy(), suspect)


def command(*words: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main([str(word) for word in words], standalone_mode=False)


def with_shares(bench: Bench, draw: int) -> Measures:
    shares = bench.data.rough_shares(draw).items()
    return bench.fit("--class-shares", ",".join(f"{name}={one:.5f}" for name, one in shares))


def with_checks(bench: Bench, draw: int) -> Measures:
    """The true labels fill in the review's queue, and each refit chooses the next questions."""
    bench.fit("--seed", draw)
    done, measures = 0, {}
    for budget in BUDGETS:
        path = bench.folder / f"queue-{budget}.csv"
        command("review", bench.folder / "run", "--queue", path, "--rows", budget - done)
        queue = pd.read_csv(path, dtype=str, keep_default_na=False)
        done = len(queue)
        queue["label"] = bench.data.true.to_numpy()[queue["id"].astype(int) - 1]
        queue.to_csv(path, index=False)
        measures[f"accuracy after {budget}"] = bench.fit("--seed", draw, "--checked", path)[
            "accuracy"
        ]
    return measures


def with_confidence(bench: Bench, draw: int, *, simulated: bool) -> Measures:
    data, table = bench.data, bench.folder / "train.csv"
    column = data.telling_confidence() if simulated else data.read("confidence.csv")["confidence"]
    data.train.assign(confidence=column).to_csv(table, index=False)
    return bench.fit("--label-confidence", "confidence", table=table)


@dataclass(frozen=True)
class Row:
    """One way to run the command."""

    run: Callable[[Bench, int], Measures] = lambda bench, draw: bench.fit()
    features: str | None = OURS
    needs: str = "train.csv"
    draws: int = 1

    def measure(self, data: RealSet, draw: int) -> Measures:
        with TemporaryDirectory() as folder:
            return self.run(Bench(data, Path(folder), self.features), draw)


ROWS = {
    ALONE: Row(features=None),
    ON_MINILM: Row(features=ON_MINILM),
    QUICK: Row(lambda bench, _: bench.fit("--encoder", MINILM), features=None),
    SHARES: Row(with_shares, draws=DRAWS),
    CHECKS: Row(with_checks),
    STATED: Row(partial(with_confidence, simulated=False), needs="confidence.csv"),
    TELLING: Row(partial(with_confidence, simulated=True)),
    VOTES: Row(
        lambda bench, _: bench.fit("--votes", bench.data.folder / "votes.csv"), needs="votes.csv"
    ),
}
