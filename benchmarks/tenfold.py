"""CPU time and peak memory of `redistill fit` as one side of a table grows tenfold. Linux only."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import kept, markdown
from redistill.noise import flip_random


def numbers(rows: int = 5000, columns: int = 20, classes: int = 10) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    true = rng.integers(classes, size=rows)
    centres = rng.normal(size=(classes, columns)) * 4 / columns**0.5
    values = (centres[true] + rng.normal(size=(rows, columns))).round(4)
    return labelled(pd.DataFrame(values).add_prefix("x"), true)


def texts(rows: int = 2000, words: int = 12) -> pd.DataFrame:
    """A third of each text's words come from the twenty of its class."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice(list("aeiounrstlkmpd"), 6)) for _ in range(2000)])
    true, shape = rng.integers(10, size=rows), (rows, words)
    own, other = 20 * true[:, None] + rng.integers(20, size=shape), rng.integers(2000, size=shape)
    chosen = vocabulary[np.where(rng.random(shape) < 1 / 3, own, other)]
    return labelled(pd.DataFrame({"text": [" ".join(row) for row in chosen]}), true)


def labelled(table: pd.DataFrame, true: np.ndarray) -> pd.DataFrame:
    return table.assign(label=[f"c{code}" for code in flip_random(true, 0.2, random_state=0)])


def votes_on(table: pd.DataFrame, annotators: int) -> pd.DataFrame:
    """Three annotators see each row, and each is wrong on a fifth."""
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(len(table)), 3)
    names = (rng.integers(annotators, size=len(table))[:, None] + np.arange(3)).ravel() % annotators
    labels = flip_random(table.label.to_numpy()[ids], 0.2, random_state=1)
    return pd.DataFrame({"id": ids + 1, "annotator": names, "label": labels})


def voted(annotators: int) -> pd.DataFrame:
    table = numbers()
    table.attrs["votes"] = partial(votes_on, table.copy(), annotators)
    return table.drop(columns="label")


CASES = {
    "5,000 rows, 20 numbers, 10 classes": numbers,
    "… 50,000 rows": partial(numbers, rows=50_000),
    "… 200 numbers": partial(numbers, columns=200),
    "… 100 classes": partial(numbers, classes=100),
    "… votes of 30 annotators": partial(voted, 30),
    "… of 300": partial(voted, 300),
    "2,000 rows, 10 numbers, 3 classes": partial(numbers, 2000, 10, 3),
    "… 100 numbers": partial(numbers, 2000, 100, 3),
    "2,000 texts of 12 words, as n-grams": texts,
    "… 20,000 texts": partial(texts, rows=20_000),
    "… 120 words": partial(texts, words=120),
}


def measure(make) -> dict[str, float]:
    with TemporaryDirectory() as home:
        table = make()
        table.to_csv(Path(home, "data.csv"), index=False)
        flags = ["--encoder", "ngrams"] if "text" in table else []
        if "votes" in table.attrs:
            table.attrs["votes"]().to_csv(Path(home, "votes.csv"), index=False)
            flags = ["--votes", "votes.csv"]
        command = [sys.executable, "-m", "redistill", "fit", "data.csv", *flags]
        process = subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"CPU seconds": usage.ru_utime + usage.ru_stime, "Peak MB": usage.ru_maxrss * 1024 / 1e6}


def main() -> None:
    results = {
        name: kept(Path("results", "tenfold", f"{number}.json"), partial(measure, make))
        for number, (name, make) in enumerate(CASES.items())
    }
    print(markdown(pd.DataFrame(results).T, 0))


if __name__ == "__main__":
    main()
