"""Each annotator's accuracy as checked rows show it, and who beats whom on the same rows."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import BLANK
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Z_95, Sample

MOST_COMPARED = 30


def measure_annotators(
    table: pd.DataFrame, ballots: Ballots, sample: Sample, trusted: Ints, proba: Floats
) -> pd.DataFrame:
    """Add `checked` and `beats` to a table of `Ballots.accuracies`, and replace what they can.

    Args:
        trusted: Each row's checked class, or `BLANK`.
        proba: The class-major posterior, in which no row saw its own check.
    """
    table, sample = table.copy(), replace(sample, is_finite=False)
    drawn = ballots.votes[sample.rows].tocoo().col // ballots.classes
    table["checked"] = checked = np.bincount(drawn, minlength=len(table))
    beats: list[list[str]] = [[] for _ in table.index]
    columns = table.columns.get_indexer(pd.Index(["accuracy", "low", "high"]))
    records: dict[int, tuple[Bools, Floats, Floats]] = {}
    for annotator in np.argsort(-checked, kind="stable")[: (checked >= FEWEST_ROWS).sum()]:
        votes = ballots.of_annotator(annotator)
        record = votes != BLANK, 1.0 * (votes == trusted), proba[votes, np.arange(len(votes))]
        found = sample.within(record[0]).share(*record[1:])
        table.iloc[annotator, columns] = [found.value, found.low, found.high]
        if len(records) < MOST_COMPARED:
            records[annotator] = record
    for one, other in combinations(sorted(records), 2):
        (voted, right, expected), (also, also_right, also_expected) = records[one], records[other]
        if len(both := sample.within(voted & also)) >= FEWEST_ROWS:
            lead, error = both.mean(right - also_right, expected - also_expected)
            if abs(lead) > Z_95 * error:
                winner, loser = (one, other) if lead > 0 else (other, one)
                beats[winner].append(str(table.index[loser]))
    return table.assign(beats=[", ".join(names) for names in beats])
