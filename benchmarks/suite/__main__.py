"""Run the suite, or resume it, and print its tables."""

import argparse
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.cases import SUITE, case_for
from benchmarks.measuring import kept
from benchmarks.suite.ours import run_ours
from benchmarks.suite.peers import peers_of, run_peer
from benchmarks.suite.tables import draw_chart, tables


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--cases", nargs="+", default=SUITE, metavar="SET/LABELLING")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--develop", type=int, metavar="SEED", help="use a development split")
    parser.add_argument("--out", type=Path, default=Path("results/suite"))
    options = parser.parse_args()
    split = "test" if options.develop is None else f"develop-{options.develop}"
    folder, results = options.out / f"{split}-threads-{options.threads}", {}
    for name in options.cases:
        case = case_for(options.data, name, options.develop)
        jobs = {peer: partial(run_peer, case, peer) for peer in peers_of(case)}
        jobs["redistill"] = partial(run_ours, case)
        with threadpool_limits(options.threads):
            results[name] = {
                who: kept(folder / name / f"{who}.json", partial(job, options.threads))
                for who, job in jobs.items()
            }
    print(tables(results))
    draw_chart(results, folder / "accuracy.png")


if __name__ == "__main__":
    main()
