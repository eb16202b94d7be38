"""The time and peak memory of each command on a large set, as a user runs it. Linux only.

    python -m benchmarks.scale_data FOLDER --shards 4
    python -m benchmarks.scale_command FOLDER

Each step's figures are kept in FOLDER/commands, so the benchmark can be resumed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import kept, markdown
from benchmarks.scale_data import class_names

QUESTIONS = 200
# A child's own count of its peak starts from its parent's, so it reports the kernel's instead.
REPORTING = """
import atexit, pathlib, sys
peak = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: peak.write_text(pathlib.Path("/proc/self/status").read_text()))
from redistill.cli import main
main()
"""


def run(home, *words):
    """Return the command's seconds, and the peak of its resident memory, mapped files included."""
    status, start, before = home / "status", time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-c", REPORTING, status, *map(str, words)], check=True)
    peak = next(line for line in status.read_text().splitlines() if line.startswith("VmHWM"))
    return {
        "CPU seconds": sum(os.times()[2:4]) - sum(before[2:4]),
        "seconds": time.perf_counter() - start,
        "peak MB": int(peak.split()[1]) * 1024 / 1e6,
    }


def fit(folder, out, *words):
    test = "--test", folder / "test.csv", "--test-features", folder / "X_test.npy"
    figures = run(out.parent, "fit", *words, *test, "--out", out)
    labels = pd.read_csv(out / "labels.csv")
    is_wrong = labels.given != class_names(np.load(folder / "true.npy"))[labels.id - 1]
    scores = json.loads((out / "summary.json").read_text())["test"]
    return figures | {
        "rows": labels.id.nunique(),
        "accuracy %": 100 * scores["accuracy"],
        "plain %": 100 * scores["plain_accuracy"],
        "precision %": 100 * is_wrong[labels.flagged].mean(),
        "recall %": 100 * labels.flagged[is_wrong].mean(),
        "report kB": (out / "report.html").stat().st_size / 1e3,
    }


def fit_checked(folder, home, memory):
    """Answer the queue truly, drop one of its rows, and fit the shards."""
    queue = pd.read_csv(home / "queue.csv", dtype=str, keep_default_na=False)
    queue["label"] = class_names(np.load(folder / "true.npy"))[queue.id.astype(int) - 1]
    queue.loc[1, "drop"] = "yes"
    queue.to_csv(home / "checked.csv", index=False)
    flags = "--checked", home / "checked.csv", "--memory", memory
    return fit(folder, home / "checked-run", folder / "shards", *flags)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale_command", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--only", nargs="+", metavar="STEP")
    options = parser.parse_args()
    folder, home, limit = options.folder, options.folder / "commands", ("--memory", options.memory)
    home.mkdir(exist_ok=True)
    array, out, command = folder / "X.npy", home / "run", partial(partial, run, home)
    steps = {
        "fit": partial(fit, folder, out, folder / "labels.csv", "--features", array, *limit),
        "predict": command("predict", out, array, *limit, "--out", home / "predicted.csv"),
        "queue": command("review", out, "--queue", home / "queue.csv", "--rows", QUESTIONS),
        "export": command("export", out, "--threshold", 0.9, "--out", home / "corrected.csv"),
        "fit-checked": partial(fit_checked, folder, home, options.memory),
    }
    results = {name: kept(home / f"{name}.json", steps[name]) for name in options.only or steps}
    print(markdown(pd.DataFrame(results).T, 1))


if __name__ == "__main__":
    main()
