"""What a multi-label search found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Labels
from redistill.noise.audit import Audit
from redistill.search.summary import Checks


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiLabelAudit(Audit):
    """`given` and `suggested` are (rows, labels) matrices of 0 and 1.

    `p_wrong` is the chance that any of a row's labels is missing or spurious. A row that came
    with no answer is NaN in `given`.

    Attributes:
        p_wrong_by_label: The same chance for each label of each row.
        classes: The label of each column.
    """

    p_wrong_by_label: Floats
    classes: Labels

    def to_frame(self) -> pd.DataFrame:
        """Return the rows with the likeliest error first, and the labels to `add` and `remove`."""
        given, suggested = self.given == 1, self.suggested == 1
        marks = {
            "given": given,
            "suggested": suggested,
            "add": suggested & ~given,
            "remove": given & ~suggested,
        }
        columns = {name: [self.classes[row].tolist() for row in one] for name, one in marks.items()}
        rest = {name: getattr(self, name) for name in ("p_wrong", "flagged", "status")}
        frame = pd.DataFrame(columns | rest, index=self.index)
        return frame.iloc[np.argsort(-self.p_wrong, kind="stable")]


@dataclass(frozen=True, eq=False)
class MultiLabelSearch:
    """Arrays have one entry for each label, unless they say otherwise.

    Attributes:
        method: The model that was kept, in words.
        settings: What the search chose.
        noise_rate: The estimated share of rows with a missed or spurious label.
        missed: The chance that a true label is left off.
        spurious: The chance that a false one is given.
        average_precision: Ours, held out, against the given labels; NaN if it was never given.
        plain_average_precision: The plain model's.
        top_probabilities: (rows, 2): the chances of the two answers for a row's least sure label.
        checks: What the checked rows show. A row counts as right if all its labels are.
    """

    method: str
    settings: dict[str, float | int | str]
    noise_rate: float
    missed: Floats
    spurious: Floats
    average_precision: Floats
    plain_average_precision: Floats
    top_probabilities: Floats
    checks: Checks | None = None
