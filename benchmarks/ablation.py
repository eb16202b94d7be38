"""What each part of the method gains: `Classifier` without it, on development splits."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from redistill.candidates import kernel, logistic, trees
from redistill.teachers.calibration import Calibrator
from threadpoolctl import threadpool_limits

import redistill
from benchmarks import business
from benchmarks.cases import case_for
from benchmarks.measuring import kept, markdown
from benchmarks.suite.scores import finding_scores
from redistill import candidates
from redistill.evidence import transition
from redistill.figures import audit
from redistill.models.builtin import KernelTeacher
from redistill.models.trees import TreeTeacher

ROWS, MORE_ROWS = 3000, 20_000
WEAK = "cifar100/hierarchical50"  # Its classes need more rows before the stricter counts apply.
GENERAL = (
    "banking77/adversarial50",
    "letter/pair40",
    "cifar10n/worst",
    "agnews_crowd/crowd",
    "trec_rules/rules",
)
TABLES = ("bank/clean", "electricity/flipped", "adult/one-sided")


def without(*kinds: type) -> Any:
    rest = tuple(one for one in candidates.CANDIDATES if type(one) not in kinds)
    return patch.object(candidates, "CANDIDATES", rest)


def without_form(place: int) -> Any:
    forms = Calibrator._forms
    return patch.object(
        Calibrator, "_forms", lambda *a: [f for at, f in enumerate(forms(*a)) if at != place]
    )


PARTS = {
    "Reading scores as clusters": (GENERAL, partial(without_form, 1)),
    "Reading scores as votes": (GENERAL, partial(without_form, 2)),
    "A penalty of the posterior's own": (
        GENERAL,
        partial(patch.object, KernelTeacher, "_penalty_for", lambda t, *_: t.kernel_rows.penalty),
    ),
    "Stricter counts under heavy noise": (
        [WEAK],
        partial(patch.object, transition, "HEAVY_NOISE", 1),
    ),
    "The posterior student": ([*GENERAL, WEAK], partial(without, kernel.PosteriorStudent)),
    "The noise-aware teacher": ([*GENERAL, WEAK], partial(without, logistic.NoiseAware)),
    "The sliding threshold": (GENERAL[2:], partial(patch.object, audit, "VISIBLE_RATE", 9)),
    "Trees": (TABLES, partial(patch.object, TreeTeacher, "_trails", lambda *_: True)),
    "Student trees": (TABLES, partial(without, trees.TreeStudent)),
    "The cap on a table's flips": (
        TABLES,
        partial(patch.object, Calibrator, "cautious", lambda calibrator, *_: calibrator),
    ),
}


def measure(data: Path, name: str, seed: int) -> dict[str, float]:
    if name in TABLES:
        case = business.load_case(data, name, seed, develop=True)
    else:
        case = case_for(data, name, seed)
    some = slice(MORE_ROWS if name == WEAK else ROWS)
    case = replace(case, x=case.x[some], given=case.given[some], true=case.true[some])
    model = redistill.Classifier(random_state=seed)
    model.fit(case.x, case.given)
    found = finding_scores(case.given != case.true, model.audit_.p_wrong, model.audit_.flagged)
    return found | {"accuracy": model.score(case.x_test, case.y_test)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/ablation"))
    options, gains = parser.parse_args(), []
    for seed in range(options.seeds):
        for part, (names, removed) in PARTS.items():
            for name in names:
                job, folder = partial(measure, options.data, name, seed), options.out / name
                whole = pd.Series(kept(folder / f"whole-{seed}.json", job))
                with removed():
                    less = pd.Series(kept(folder / f"{part}-{seed}.json", job))
                gains.append({"part": part, "case": name, **(100 * (whole - less))})
    frame = pd.DataFrame(gains)
    parts = frame.groupby("part", sort=False)
    best = frame.groupby(["part", "case"], sort=False)["accuracy"].mean().groupby("part").max()
    columns = {
        "Accuracy": parts["accuracy"].mean(),
        "Its SE": parts["accuracy"].std() / np.sqrt(parts.size()),
        "In its best case": best,
        "AUROC": parts["auroc"].mean(),
        "F1": parts["f1"].mean(),
    }
    print(markdown(pd.DataFrame(columns).loc[list(PARTS)], 1))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
