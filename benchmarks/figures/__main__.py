"""Compare each range, interval and promise with the truth. A run that is stopped resumes."""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import redistill
from benchmarks import business
from benchmarks.figures.crowds import of_crowd
from benchmarks.figures.draws import SURE, Draws, Figures, when_bored
from benchmarks.figures.sets import BANKING, FLIPPED, SETS, SIMULATED, VOTES, load
from benchmarks.measuring import kept, markdown

CHECKED = (*SETS, *FLIPPED, *SIMULATED)
# Each part's cases, the method that scores a draw, and the number of checks.
PARTS = {
    "checks": (CHECKED, Draws.score, 100),
    "stopping-early": (CHECKED, Draws.score, 30),
    "stopping-bored": (CHECKED, partial(Draws.score, stop=when_bored), 100),
    "votes": (VOTES, Draws.score, 100),
    "promise": (CHECKED, Draws.score, 300),
}
RANGES = (*SETS, *(name for name in business.CASES if not name.endswith("one-sided")), *BANKING)
COUNTS = ("checks", "changes", "beats", *SURE)
BATCH, CROWDS = 10, 50


def without_checks(data: Path, name: str) -> Figures:
    rows = load(data, name)
    search = (
        redistill.Classifier(random_state=0, label_kind="judged")
        .fit(rows.x, rows.observed.given)
        .search_
    )
    truth, (low, high) = float(np.mean(rows.observed.given != rows.true)), search.noise_range
    return {"true": truth, "estimate": search.noise_rate, "low": low, "high": high}


def summed_up(draws: pd.DataFrame) -> Figures:
    """Return shares in percent, each width as a share of Wilson's, and mean counts."""
    means, figures = draws.mean(), {"draws": len(draws)}
    for name, mean in means.items():
        figure, _, part = name.rpartition(" ")
        if part == "width":
            figures[name] = 100 * mean / means[f"{figure} Wilson"]
        elif part in ("right", "expected", "wrongly"):
            figures[name] = 100 * mean / means[figure] if means[figure] else np.nan
        elif part != "Wilson":
            figures[name] = mean if name in COUNTS else 100 * mean
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.figures", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parts = ["ranges", "crowds", *PARTS]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cases", nargs="+", help="only these")
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--rows", type=int, default=2000, help="the most of a case without votes")
    parser.add_argument("--out", type=Path, default=Path("results/figures"))
    options = parser.parse_args()
    tables: dict[str, dict[str, Figures]] = {part: {} for part in options.parts}

    if "crowds" in tables:
        folder = options.out / "crowds"
        crowds = [kept(folder / f"{at}.json", partial(of_crowd, at)) for at in range(CROWDS)]
        tables["crowds"]["simulated"] = summed_up(pd.DataFrame(crowds))
    for name in options.cases or dict.fromkeys((*CHECKED, *VOTES, *RANGES)):
        most = 10**9 if name in VOTES else options.rows
        searched = cache(lambda name=name, most=most: Draws(load(options.data, name).cut(most)))
        for part, table in tables.items():
            if part == "ranges" and name in RANGES:
                job = partial(without_checks, options.data, name)
                table[name] = {
                    k: 100 * v for k, v in kept(options.out / name / "range.json", job).items()
                }
            elif part in PARTS and name in PARTS[part][0]:
                _, score, count = PARTS[part]

                def batch(first: int, score=score, count=count, searched=searched) -> list[Figures]:
                    scores = (score(searched(), count, at) for at in range(first, first + BATCH))
                    return [{key: float(value) for key, value in one.items()} for one in scores]

                draws = [
                    draw
                    for first in range(0, options.draws, BATCH)
                    for draw in kept(
                        options.out / name / f"{part}-{first}.json", partial(batch, first)
                    )
                ]
                table[name] = summed_up(pd.DataFrame(draws))
    for part, table in tables.items():
        if (frame := pd.DataFrame.from_dict(table, orient="index")).empty:
            continue
        frame = pd.concat([frame, frame.mean().to_frame("Mean").T])
        print(f"{part}\n\n{markdown(frame, 1)}\n", flush=True)


if __name__ == "__main__":
    main()
