"""`redistill fit` of raw texts, in a new process with an empty cache. It needs an idle machine.

The peer is sentence-transformers running the same model, `LogisticRegressionCV` and
`CleanLearning`. Its encoder has both cores, and its logistic regression one, which is quicker.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import Scores, kept, markdown
from redistill.inputs.onnx_sessions import thread_count
from redistill.inputs.texts import DEFAULT_TEXT_MODEL

COMMAND = ("-m", "redistill")
PEER = """
import sys, numpy as np, pandas as pd
from cleanlab.classification import CleanLearning
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from threadpoolctl import threadpool_limits

table = pd.read_csv(sys.argv[1])
x = SentenceTransformer(sys.argv[2], device="cpu").encode(table["text"].tolist(), prompt="query: ")
threadpool_limits(1)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--case", default="banking77")
    parser.add_argument("--out", type=Path, default=Path("results/first_run"))
    options = parser.parse_args()
    measure = partial(first_fit, options.data / options.case / "train.csv")
    times = pd.DataFrame(kept(options.out / f"{options.case} at {thread_count()}.json", measure))
    print(markdown(times.assign(**{"times as fast": times["peer"] / times["ours"]}), 1))


if __name__ == "__main__":
    main()
