"""What is believed about each given label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Labels

OK = "ok"
SUSPECT = "suspect"
CONFLICT = "conflict"
NOT_JUDGED = "not judged"
CHECKED = "checked"


@dataclass(frozen=True, eq=False)
class Audit:
    """One entry for each training row, in the order of `X`.

    Attributes:
        given: The label or target that the row came with.
        suggested: For a flagged row the likeliest other label, and otherwise its own. For a
            numeric target, the expected value.
        p_wrong: The chance that `given` is wrong.
        flagged: Whether the row is worth checking.
        status: `ok`, `suspect`, `conflict` (an identical input has another label),
            `not judged` (there is too little evidence to say) or `checked`.
        index: The index of the DataFrame that was fitted, if it was one.
    """

    given: Labels
    suggested: Labels
    p_wrong: Floats
    flagged: Bools
    status: Labels
    index: pd.Index | None = None

    def to_frame(self) -> pd.DataFrame:
        """Return the rows with the likeliest error first."""
        names = ("given", "suggested", "p_wrong", "flagged", "status")
        frame = pd.DataFrame({name: getattr(self, name) for name in names}, index=self.index)
        return frame.iloc[np.argsort(-self.p_wrong, kind="stable")]


def statuses(judged: Bools, flagged: Bools, conflicts: Bools, checked: Bools | bool) -> Labels:
    """Name each row's status. The names are shared objects, which take little room."""
    cases = [np.broadcast_to(checked, len(judged)), conflicts, ~judged, flagged]
    names = np.array([CHECKED, CONFLICT, NOT_JUDGED, SUSPECT, OK], object)
    return names[np.select(cases, np.arange(4, dtype=np.int8), np.int8(4))]
