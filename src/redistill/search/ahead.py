"""Measuring forward in time: each later row is scored by models of earlier rows alone."""

from collections.abc import Callable

import numpy as np

from redistill.arrays import Bools, Floats
from redistill.search.classes import ClassSearch, Scored

CUTS = (0.5, 0.75)  # Shares of the rows, in order of time.


def ahead_of(times: Floats, search_among: Callable[[Bools], ClassSearch]) -> Scored | None:
    """Search again before each cut. Return None if the times leave no rows to cut off."""
    found = None
    for cut in np.unique(np.quantile(times, CUTS, method="lower")):
        if not (later := times > cut).any():
            continue
        search = search_among(~later)
        scored = search.scored(search.delivered(search.learnt))
        if found is None:
            found = Scored(scored.ours, scored.plain, scored.unaided.copy(), later)
        for name in ("ours", "plain", "unaided"):
            getattr(found, name)[:, later] = getattr(scored, name)[:, later]
    return found
