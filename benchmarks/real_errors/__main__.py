"""Run the sets with real errors, or resume them, and print the tables.

The peers' results are kept in `peers/` and ours in `ours/`. Delete the second to measure a change.
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.forms.aggregators import CROWD_KIT, SNORKEL
from benchmarks.measuring import kept
from benchmarks.real_errors.aggregators import consensus_of, score_aggregators
from benchmarks.real_errors.ours import ROWS, VOTES
from benchmarks.real_errors.peers import run_peers
from benchmarks.real_errors.sets import FEATURES, SETS, TABLE_WITH_VOTES, RealSet, features_of
from benchmarks.real_errors.tables import Results, tables

PEERS = (*FEATURES, VOTES)


def measure(data: RealSet, peers: list[str], rows: list[str], out: Path, results: Results) -> None:
    name = data.folder.name
    if name == TABLE_WITH_VOTES:
        peers, rows = ([VOTES] * (VOTES in asked) for asked in (peers, rows))
    folder = out / "peers" / name
    for group in peers:
        if group == VOTES:
            if not data.has("votes.csv"):
                continue
            consensus = {
                one: kept(folder / f"{one}.json", partial(consensus_of, data, one))
                for one in (*CROWD_KIT, SNORKEL)
            }
            run = partial(score_aggregators, data, consensus)
        else:
            run = partial(run_peers, data, group)
        for peer, scores in kept(folder / f"{group}.json", run).items():
            results[group, peer][name] = scores
    for title in rows:
        if data.has((row := ROWS[title]).needs):
            draws = [
                kept(out / "ours" / name / f"{title} {draw}.json", partial(row.measure, data, draw))
                for draw in range(row.draws)
            ]
            results["redistill", title][name] = pd.DataFrame(draws).mean().to_dict()
    features_of.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_errors", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--sets", nargs="+", default=(*SETS, TABLE_WITH_VOTES))
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--rows", nargs="*", default=list(ROWS), choices=list(ROWS))
    parser.add_argument("--out", type=Path, default=Path("results/real_errors"))
    options = parser.parse_args()
    sets, results = [RealSet(options.data / name) for name in options.sets], defaultdict(dict)
    for data in sets:
        measure(data, options.peers, options.rows, options.out, results)
    print(*tables(results, {data.folder.name: len(data.test) for data in sets}), sep="\n\n")


if __name__ == "__main__":
    main()
