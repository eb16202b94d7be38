"""Whole commands, each in a new process, as a user meets them.

    python -m benchmarks.first_run DATA [--earlier CHECKOUT]

`fit` is banking77 from its CSV with an empty cache, against sentence-transformers running the same
model, `LogisticRegressionCV` and `CleanLearning`. `predict` answers one new text, and `regress`
fits california_reg, each against an earlier version of redistill with its own defaults.
Times by the clock need an idle machine.
"""

import argparse
import compileall
import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import redistill
from benchmarks.measuring import Scores, kept, markdown
from redistill.inputs.onnx_sessions import thread_count
from redistill.inputs.texts import DEFAULT_TEXT_MODEL

COMMAND = ("-m", "redistill")
ROWS_OF_RUN, PREDICTIONS, REGRESSIONS = 1500, 7, 3
PEER = """
import sys, numpy as np, pandas as pd
from cleanlab.classification import CleanLearning
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

table = pd.read_csv(sys.argv[1])
x = SentenceTransformer(sys.argv[2], device="cpu").encode(table["text"].tolist(), prompt="query: ")
y, cs = pd.factorize(table["label"])[0], np.geomspace(0.1, 100, 6) / x.var(axis=0).sum()
c = np.ravel(LogisticRegressionCV(Cs=cs, scoring="accuracy").fit(x, y).C_)[0]
CleanLearning(LogisticRegression(C=c), seed=0).fit(x, y)
"""


def seconds(*arguments: object, **variables: object) -> dict[str, float]:
    """Run Python, with some more environment variables."""

    def clocks() -> pd.Series:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return pd.Series({"clock": time.perf_counter(), "CPU": usage.ru_utime + usage.ru_stime})

    start, environment = clocks(), os.environ | {k: str(v) for k, v in variables.items()}
    words = [sys.executable, *map(str, arguments)]
    subprocess.run(words, env=environment, check=True, capture_output=True)
    return (clocks() - start).to_dict()


def first_fit(table: Path) -> Scores:
    with TemporaryDirectory() as folder:
        (warm := Path(folder, "few.csv")).write_text("text,label\n" + "no,a\nthe yes,b\n" * 20)
        seconds(*COMMAND, "fit", warm, "--out", f"{folder}/few")  # Downloads the model.
        fit = (*COMMAND, "fit", table, "--out", f"{folder}/run")
        return {
            "ours": seconds(*fit, REDISTILL_CACHE=f"{folder}/cache"),
            "peer": seconds("-c", PEER, table, DEFAULT_TEXT_MODEL),
        }


def cold_predict(table: Path, earlier: Path) -> Scores:
    rows = pd.read_csv(table).sample(frac=1, random_state=0)
    sides = {"ours": {}, "peer": {"PYTHONPATH": earlier / "src"}}
    with TemporaryDirectory() as folder:
        train, new = Path(folder, "train.csv"), Path(folder, "new.csv")
        rows[:ROWS_OF_RUN].to_csv(train, index=False)
        times: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
        for side, variables in sides.items():
            variables["REDISTILL_CACHE"] = Path(folder, "cache")
            seconds(*COMMAND, "fit", train, "--out", Path(folder, side), **variables)
        for row in range(ROWS_OF_RUN, ROWS_OF_RUN + PREDICTIONS):
            rows[["text"]][row : row + 1].to_csv(new, index=False)
            for side, variables in sides.items():
                run = Path(folder, side)
                times[side].append(seconds(*COMMAND, "predict", run, new, **variables))
    return medians(times)


def regress(table: Path, earlier: Path) -> Scores:
    fit = partial(seconds, *COMMAND, "fit", table, "--task", "regression", "--out")
    times: dict[str, list[dict[str, float]]] = {"ours": [], "peer": []}
    for _ in range(REGRESSIONS):
        with TemporaryDirectory() as folder:
            times["ours"].append(fit(f"{folder}/a"))
            times["peer"].append(fit(f"{folder}/b", PYTHONPATH=earlier / "src"))
    return medians(times)


def medians(times: dict[str, list[dict[str, float]]]) -> Scores:
    return {side: pd.DataFrame(one).median().to_dict() for side, one in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--earlier", type=Path, metavar="CHECKOUT", help="the other version")
    parser.add_argument("--cases", nargs="+", default=["fit", "predict", "regress"])
    parser.add_argument("--out", type=Path, default=Path("results/first_run"))
    options = parser.parse_args()
    table = options.data / "banking77/train.csv"
    cases = {"fit": partial(first_fit, table)}
    if options.earlier:
        earlier = options.earlier.absolute()
        for source in (Path(redistill.__file__).parent, earlier / "src"):
            compileall.compile_dir(source, quiet=1)  # As pip does when it installs a package.
        cases["predict"] = partial(cold_predict, table, earlier)
        cases["regress"] = partial(regress, options.data / "california_reg/train.csv", earlier)
    for case in (one for one in cases if one in options.cases):
        times = pd.DataFrame(kept(options.out / f"{case} at {thread_count()}.json", cases[case]))
        times["times as fast"] = times["peer"] / times["ours"]
        print(markdown(times.rename(index=lambda clock, case=case: f"{case}, {clock} seconds"), 2))


if __name__ == "__main__":
    main()
