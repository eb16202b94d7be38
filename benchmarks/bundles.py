"""Each bundle beside its run: test accuracy, size, latency, and the promise on the bundle itself.

A run is fitted from its raw file, with 300 random checks for which true labels stand in.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import redistill
from benchmarks.measuring import kept, markdown
from benchmarks.real_errors.sets import SETS, RealSet

TABLES, CHECKS, TEXT = ("adult", "bank", "electricity"), 300, "Where is the nearest cash machine?"


def milliseconds(run):
    times = []
    for at in range(60):
        start = time.process_time()
        run.predict([f"{TEXT} {at}"])
        times.append(time.process_time() - start)
    return 1000 * np.median(times)


def measure(source, test, true, home):
    checked = None
    if true is not None:
        drawn = true.sample(CHECKS, random_state=0)
        checked = pd.DataFrame({"id": drawn.index + 1, "label": drawn, "sampled": "yes"})
    run = redistill.Run.fit(source, out=home / "run", checked=checked)
    start = time.process_time()
    bundle = redistill.Run.open(folder := run.bundle(home / "bundle"))
    found = {"Seconds": time.process_time() - start}
    described = json.loads((folder / "bundle.json").read_bytes())
    theirs, ours = run.predict_frame(test), bundle.predict_frame(test)
    labels = ours.id.str.partition("/")[0] if test.is_dir() else pd.read_csv(test, dtype=str).label
    is_right = ours.predicted == labels
    margins = [
        is_right[ours.confidence >= one["confidence"]].mean() - one["accuracy"]
        for one in described["thresholds"]
    ]
    is_text = described["tokenizer"] is not None
    return {
        "Run": 100 * np.mean(theirs.predicted == labels),
        "Bundle": 100 * is_right.mean(),
        "Agree": 100 * np.mean(ours.predicted == theirs.predicted),
        "Promises": len(margins),
        "Kept": int(np.sum(np.array(margins) >= 0)),
        "MB": sum(file.stat().st_size for file in folder.iterdir()) / 1e6,
        "Run, ms": milliseconds(run) if is_text else np.nan,
        "Bundle, ms": milliseconds(bundle) if is_text else np.nan,
    } | found


def of_set(data, name):
    own = RealSet(data / name)
    true = own.true if own.has("labels.csv") else own.train.label
    with TemporaryDirectory() as home:
        return measure(own.folder / "train.csv", own.folder / "test.csv", true, Path(home))


def of_pictures(folder):
    with TemporaryDirectory() as home:
        return measure(folder / "train", folder / "test", None, Path(home))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bundles", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="*", default=[*SETS, *TABLES])
    parser.add_argument("--pictures", type=Path, help="A folder with train/ and test/ by class.")
    parser.add_argument("--out", type=Path, default=Path("results/bundles"))
    options = parser.parse_args()
    jobs = {name: partial(of_set, options.data, name) for name in options.sets}
    if options.pictures:
        jobs["pictures"] = partial(of_pictures, options.pictures)
    table = pd.DataFrame({n: kept(options.out / f"{n}.json", job) for n, job in jobs.items()}).T
    table.loc["Mean"] = table.mean()
    print(markdown(table, 1))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
