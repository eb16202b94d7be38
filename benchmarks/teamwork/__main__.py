"""Measure what a team uses besides the fit. It resumes from what --results holds.

python -m benchmarks.teamwork DATA --results FOLDER
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import kept, markdown
from benchmarks.real_errors.sets import SETS
from benchmarks.teamwork import faults, labels, serving
from benchmarks.teamwork.labels import Labelled
from benchmarks.teamwork.planted import CASES, planted

Measure = Callable[[str, Path], dict[str, float]]  # From a case's name and an empty folder.


def parts(data: Path, results: Path) -> dict[str, tuple[tuple[str, ...], Measure]]:
    def case(name: str) -> Labelled:
        return Labelled.of(data, name, results)

    def soft(name: str, home: Path) -> dict[str, float]:
        return labels.soft_labels(case(name), home, checks=labels.CHECKS * (name in SETS))

    def unfamiliar(name: str, home: Path) -> dict[str, float]:
        return faults.unfamiliar(faults.text_run(data, name, results), data, [name, "agnews_crowd"])

    def served(size: str, home: Path) -> dict[str, float]:
        texts = pd.read_csv(data / "banking77/test.csv").text.sample(frac=1, random_state=0)
        run = faults.text_run(data, "banking77", results)
        return serving.under_load(run, texts.tolist(), int(size))

    return {
        "probabilities": (SETS, lambda name, home: labels.their_probabilities(case(name), home)),
        "soft": (("banking77/pair40", "trec_rules"), soft),
        "audit": ((*SETS, "banking77/pair40"), lambda name, home: labels.batch(case(name), home)),
        "faults": (
            (*CASES,),
            lambda name, home: faults.found_faults(planted(data, name), home),
        ),
        "unfamiliar": (("banking77",), unfamiliar),
        "serve": (("1", "32"), served),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.teamwork", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--only", nargs="+", metavar="PART")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    every = parts(options.data, options.results)
    for part in options.only or every:
        (names, measure), rows = every[part], {}
        for name in names:
            with TemporaryDirectory() as home:
                path = options.results / part / f"{name.replace('/', '-')}.json"
                rows[name] = kept(path, lambda: measure(name, Path(home)))  # noqa: B023
        table = pd.DataFrame(rows).T
        if part in ("probabilities", "audit", "faults"):
            table.loc["Mean"] = table.mean()
        print(f"\n{part}\n\n{markdown(table, 3)}", flush=True)


if __name__ == "__main__":
    main()
