"""How sure each annotator's accuracy is, what checked rows show of it, and who beats whom."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from redistill.arrays import Bools, Floats, Ints, evenly
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import probabilities
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Z_95, Sample

MOST_COMPARED = 30
MOST_ROWS, LOG_ODDS_SD = 20_000, 2.5


def allowing_for_each_other(table: pd.DataFrame, ballots: Ballots, prior: Floats) -> pd.DataFrame:
    """Widen the intervals of `Ballots.accuracies`, which take the others' errors as known.

    When two annotators disagree, only the class-major `prior` tells whose error it was. So each
    interval is joined with that of a joint fit, with one accuracy for each annotator and a scale on
    the prior. Rules of one label are left as they are.
    """
    if ballots.annotators > MOST_COMPARED:
        return table
    classes, some = ballots.classes, evenly(prior.shape[1], MOST_ROWS)
    cast, prior = ballots.votes[some].tocoo(), prior[:, some] - prior[:, some].mean(axis=0)
    who, labels = np.divmod(cast.col, classes)
    shape, centre = (len(some), ballots.annotators), np.r_[np.ones(ballots.annotators), 0]

    def fit(point: Floats) -> tuple[float, Floats]:
        """Return the log-likelihood, and each row's slopes in the log odds and the log scale."""
        right, start = scipy.special.expit(point[who]), np.exp(point[-1]) * prior
        joint = scipy.special.log_softmax(start, axis=0)
        np.add.at(joint, (labels, cast.row), point[who] + np.log(classes - 1))
        value = scipy.special.logsumexp(joint, axis=0).sum() + np.log1p(-right).sum()
        proba = probabilities(joint)
        slopes = sparse.coo_array((proba[labels, cast.row] - right, (cast.row, who)), shape)
        return value, np.c_[slopes.toarray(), ((proba - probabilities(start)) * start).sum(axis=0)]

    def objective(point: Floats) -> tuple[float, Floats]:
        (value, slopes), away = fit(point), (point - centre) / LOG_ODDS_SD
        return float(away @ away / 2 - value), away / LOG_ODDS_SD - slopes.sum(axis=0)

    point = scipy.optimize.minimize(objective, centre, jac=True, bounds=[(-9, 9)] * len(centre)).x
    slopes = fit(point)[1]
    variances = np.linalg.inv(slopes.T @ slopes + np.eye(len(point)) / LOG_ODDS_SD**2).diagonal()
    share, reach = scipy.special.expit(point[:-1]), Z_95 * np.sqrt(variances[:-1])
    low, high = (share + share * (1 - share) * reach * [[-1], [1]]).clip(0, 1)
    kinds = np.bincount(np.unique(cast.col) // classes, minlength=ballots.annotators)
    return table.assign(
        low=np.where(kinds > 1, np.minimum(table["low"], low), table["low"]),
        high=np.where(kinds > 1, np.maximum(table["high"], high), table["high"]),
    )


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
