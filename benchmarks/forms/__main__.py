"""Run the benchmarks of the label forms, or resume them, and print their tables."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.forms import annotators, multi_label, own_model, unlabelled
from benchmarks.measuring import kept, markdown

FORMS = {
    "probabilities": (own_model.CASES, own_model.from_probabilities),
    "estimator": (own_model.ESTIMATOR_CASES, own_model.around_estimator),
    "annotators": (["music_crowd/crowd"], annotators.from_votes),
    "unlabelled": (["banking77/random20"], unlabelled.with_blanks),
    "multi-label": (["goemotions"], multi_label.with_swapped_labels),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forms", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--develop", type=int, metavar="SEED", help="use a development split")
    parser.add_argument("--out", type=Path, default=Path("results/forms"))
    options = parser.parse_args()
    folder = options.out / ("test" if options.develop is None else f"develop-{options.develop}")
    for form in options.forms:
        (cases, measure), rows = FORMS[form], {}
        for name in cases:
            with warnings.catch_warnings(action="ignore"):
                job = partial(measure, options.data, name, options.develop)
                result = kept(folder / form / f"{name}.json", job)
            rows |= {f"{name}: {who}": scores for who, scores in result.items()}
        table = pd.DataFrame.from_dict(rows, orient="index")
        if form == "probabilities":
            means = table.groupby(lambda row: "Mean: " + row.split(": ")[1], sort=False).mean()
            table = pd.concat([table, means])
        print(markdown(table, 3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
