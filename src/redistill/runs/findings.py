"""Everything that a finished fit has to put in its run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.data import Dataset, Skipped
from redistill.noise.audit import Audit
from redistill.runs.checks.decisions import Decision
from redistill.runs.models import RunModel
from redistill.search.verdict import Verdict


@dataclass(frozen=True, eq=False)
class ClassFindings:
    """What is known of each class, in the order of `names`. None or NaN means unknown."""

    names: Sequence[str]
    top_classes: Ints  # (rows, up to 3), indices into `names`, likeliest first.
    top_probabilities: Floats
    flips: Floats | None = None  # Row: true class. Column: given label.
    noise: Floats | None = None  # The share of each given label that is wrong.
    recall: Floats | None = None  # Held out, against the given labels.
    plain_recall: Floats | None = None


@dataclass(frozen=True, eq=False)
class LabelFindings:
    """The same where a row may have several labels."""

    names: Sequence[str]
    given: Bools  # (rows, labels)
    chances: Floats  # (rows, labels): that the label truly applies.
    missed: Floats  # The share of the rows that it applies to which lack it.
    spurious: Floats  # The share of the others which have it.
    average_precision: Floats  # Held out, against the given labels.
    plain_average_precision: Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """One line chart of the report."""

    title: str
    x_label: str
    y_label: str
    x: Sequence[float] | Floats
    lines: Mapping[str, Sequence[float] | Floats]  # Each as long as `x`. NaN is left out.
    percent: bool = False  # The values are fractions, to be shown in percent.
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Findings:
    """A fitted model and what it says of the rows of `dataset`, in their order."""

    dataset: Dataset
    model: RunModel
    audit: Audit
    verdict: Verdict | None  # None when no plain model was fitted to compare with.
    method: str  # In plain words.
    options: Mapping[str, Any]  # What the user asked for.
    settings: Mapping[str, Any] = field(default_factory=dict)  # What the search chose.
    classes: ClassFindings | None = None  # None for a numeric target, or several labels a row.
    labels: LabelFindings | None = None
    annotators: pd.DataFrame | None = None  # With votes, as `annotators.csv` has them.
    noise_rate: float | None = None
    checks: Mapping[str, Any] | None = None  # What the checked rows showed, if there are any.
    imported: Sequence[Decision] = ()  # From `--checked`.
    test: Mapping[str, Any] | None = None  # See `redistill.runs.scoring`.
    test_skipped: Sequence[Skipped] = ()
    held_out_verdict: Verdict | None = None  # On the given labels, where a test set's leads.
    curves: Sequence[Curve] = ()
    encoders: Sequence[Mapping[str, Any]] = ()
    cut_short: int = 0  # Texts longer than the encoder reads.
    class_values: Mapping[str, bool | float] | None = None  # For a DataFrame's numbers or flags.
    title: str | None = None  # To call the data by, in place of its file name.
    pictures: Sequence[Path | bytes] | None = None  # To show for rows whose inputs have none.
    truth: Labels | None = None  # The true labels, where a demonstration knows them.
