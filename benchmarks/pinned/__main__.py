"""Measure this checkout, or resume, and print each mean with its change from a release's."""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import kept, markdown
from benchmarks.pinned.cases import GROUPS, Bench

PINNED = Path(__file__).with_name("pinned.csv")
KEYS = ["group", "case", "seed"]


def shown(ours: pd.DataFrame, pinned: pd.DataFrame | None) -> pd.DataFrame:
    """Average one group over its seeds, and put the change on the same seeds in brackets."""

    def means(frame: pd.DataFrame) -> pd.DataFrame:
        cases = frame.groupby("case", sort=False).mean()
        return pd.concat([cases, cases.mean().to_frame("Mean").T])

    ours = ours.dropna(axis=1, how="all")
    cells = means(ours).map("{:.1f}".format)
    if pinned is not None:
        cells += means(ours - pinned.reindex_like(ours)).map(" ({:+.2f})".format)
    return cells.replace(r"^nan.*", "", regex=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pinned", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--cases", nargs="+", help="only these")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("results/pinned"))
    parser.add_argument("--unstated", action="store_true", help="do not say that labels are judged")
    parser.add_argument("--pin", action="store_true", help="keep these as the figures to hold")
    options, rows = parser.parse_args(), []
    bench = Bench(options.data, options.out, None if options.unstated else "judged")
    for group in options.groups:
        measure, names = GROUPS[group]
        for name in (name for name in names if name in (options.cases or names)):
            for seed in options.seeds:
                path = (
                    options.out
                    / f"{group}{', unstated' * options.unstated}"
                    / f"{name}-{seed}.json"
                )
                found = kept(path, partial(measure, bench, name, seed))
                rows.append(dict(zip(KEYS, (group, name, seed), strict=True)) | found)
    ours = pd.DataFrame(rows).set_index(KEYS)
    if options.pin:
        ours.round(2).to_csv(PINNED)
    pinned = pd.read_csv(PINNED, index_col=KEYS) if PINNED.exists() else None
    for group, frame in ours.groupby("group", sort=False):
        print(f"## {group}\n\n{markdown(shown(frame, pinned), 1)}\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
