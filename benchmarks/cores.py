"""A whole fit by the clock on an idle machine: on one core, on two, and beside its peer."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import redistill
from benchmarks.cases import Case, load_case
from benchmarks.measuring import kept, markdown
from benchmarks.suite.peers import run_peer

CASES = ("banking77/random20", "agnews_crowd/crowd", "trec_rules/rules", "letter/random30")


def clocked(work: Callable[[], Any], threads: int) -> float:
    with threadpool_limits(threads):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def measure(case: Case) -> dict[str, float]:
    """The peer is `LogisticRegressionCV`, then `CleanLearning`, at one thread, its better count."""
    fit = partial(redistill.Classifier(random_state=0).fit, case.x, case.given)
    peer, one, two = (
        clocked(partial(run_peer, case, "tuned", 1), 1),
        clocked(fit, 1),
        clocked(fit, 2),
    )
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            crowded = clocked(fit, 2)
        finally:
            busy.kill()
    return {
        "Peer, s": peer,
        "One core, s": one,
        "Two, s": two,
        "Two against one": one / two,
        "… beside a busy process": one / crowded,
        "Two against the peer": peer / two,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cores", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="SET/LABELLING")
    parser.add_argument("--out", type=Path, default=Path("results/cores"))
    options = parser.parse_args()
    rows = {
        name: kept(options.out / f"{name}.json", partial(measure, load_case(options.data, name)))
        for name in options.cases
    }
    print(markdown(pd.DataFrame(rows).T, 1))


if __name__ == "__main__":
    main()
