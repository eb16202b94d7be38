"""Six months of one table through the command: does the stated share of wrong labels hold?

Rows are added, sorted, edited and relabelled, a column comes and goes, and three simulated
reviewers each fill in a queue every month.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from click.testing import CliRunner

from benchmarks.measuring import kept, markdown
from redistill.cli import main as command

CLASSES = np.array(["keep", "refer", "refuse"])
REVIEWERS = "first", "second", "third"


def redistill(*words):
    result = CliRunner().invoke(command, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def arrivals(rng, month, rows, flipped):
    """Some labels are flipped at random, and a rule takes one corner of a class for another."""
    true = rng.integers(3, size=rows)
    x = rng.normal(size=(rows, 4)) + 2.5 * np.eye(3, 4)[true]
    given = np.where(rng.random(rows) < flipped, (true + rng.integers(1, 3, rows)) % 3, true)
    given[(true == 1) & (x[:, 3] > 0.7)] = 0
    table = pd.DataFrame(x.round(3), columns=list("abcd"))
    ids = [f"m{month}-{row}" for row in range(rows)]
    return table.assign(id=ids, label=CLASSES[given], truth=CLASSES[true])


def a_month_later(table, month, rng):
    some = table.index[rng.random(len(table)) < 0.15]
    if month in (2, 4, 6):
        new = arrivals(rng, month, 150, flipped=0.07 * month)
        table = pd.concat([new, table], ignore_index=True)
    if month in (2, 5):
        table = table.sort_values("a" if month == 2 else "label", ignore_index=True)
    if month == 3:
        table.loc[some[:20], "b"] += 0.5
        table["weight"] = rng.normal(size=len(table)).round(2)
    if month == 4:
        table["weight"] = table.weight.fillna(0.0)
    if month == 5:
        table = table.drop(columns="weight")
        table.loc[some, "label"] = np.where(
            rng.random(len(some)) < 0.5, table.truth[some], rng.choice(CLASSES, len(some))
        )
    return table


@dataclass
class Month:
    """A run just after a fit. `answers` has every answer so far, by the row's id."""

    number: int
    run: Path
    table: pd.DataFrame
    answers: dict[str, str]
    summary: dict

    @property
    def wrong(self):
        return float(np.mean(self.table.label != self.table.truth))


def play(home: Path, seed: int) -> Iterator[Month]:
    """Yield each month twice: as its data first stands, and after its checks."""
    rng, source, run, answers = np.random.default_rng(seed), home / "data.csv", home / "run", {}
    fit = "fit", source, "--out", run, "--label-kind", "judged", "--json"
    table = arrivals(rng, 1, 400, flipped=0.05)
    for month in range(1, 7):
        table = a_month_later(table, month, rng)
        table.drop(columns="truth").to_csv(source, index=False)
        yield Month(month, run, table, answers, json.loads(redistill(*fit)))
        queues = [home / f"{name}-{month}.csv" for name in REVIEWERS]
        for name, path in zip(REVIEWERS, queues, strict=True):
            redistill("review", run, "--queue", path, "--rows", 20, "--reviewer", name)
            queue = pd.read_csv(path, dtype=str)
            queue["label"] = queue.id.map(table.set_index("id").truth)
            queue.to_csv(path, index=False)
            answers.update(zip(queue.id, queue.label, strict=True))
        checked = [word for path in queues for word in ("--checked", path)]
        yield Month(month, run, table, answers, json.loads(redistill(*fit, *checked)))


def ranges(seed):
    with TemporaryDirectory() as home:
        return [[one.wrong, *one.summary["noise_range"]] for one in play(Path(home), seed)]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.months", description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--out", type=Path, default=Path("results/months"))
    options = parser.parse_args()
    found = [kept(options.out / f"{s}.json", partial(ranges, s)) for s in range(options.seeds)]
    wrong, low, high = np.moveaxis(found, 2, 0)
    table = pd.DataFrame(
        {"Wrong": wrong.mean(0), "Low": low.mean(0), "High": high.mean(0)}
        | {"Holds": ((low <= wrong) & (wrong <= high)).mean(0)},
        index=[f"{m}, {when} its checks" for m in range(1, 7) for when in ("before", "after")],
    )
    table.loc["Mean"] = table.mean()
    print(markdown(100 * table, 0))


if __name__ == "__main__":
    main()
