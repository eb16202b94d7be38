"""What a run needs of each form of label: its cells, its fit and its view."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix
from redistill.data import Dataset, Draft, SchemaOptions, Source, Table
from redistill.data.infer_schema import Parsed
from redistill.data.labels import has_label, merge_labels
from redistill.errors import InputError
from redistill.estimators.budget import Costs
from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import Audit
from redistill.figures.result import FitResult
from redistill.figures.verdict import Verdict
from redistill.intervals import Estimate, Sample
from redistill.progress import Progress
from redistill.records import Records
from redistill.tables.names import counted
from redistill.tables.table import cell_text

Scores: TypeAlias = tuple[dict[str, Any], Verdict | None]
Group: TypeAlias = tuple[str, tuple[str, ...]]  # Its kind, and the names that make it.
ClassValues: TypeAlias = Mapping[str, bool | float] | None

XI_LABEL = "ξ, the weight on the teacher"
XI_CAPTION = (
    "The student learns from ξ times its teacher's opinion plus 1 − ξ times the given {}. "
    "At 0 it is its teacher; above 1 it leans away from what was given."
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A fit of the rows of `dataset`, in their order."""

    dataset: Dataset
    result: FitResult
    audit: Audit  # The result's, with labels written as the dataset writes them.


@dataclass(frozen=True, eq=False)
class Trusted:
    """Checked rows, as arrays of shape (n_samples,)."""

    given: Labels  # As first given, even where the source has been corrected since.
    checked: Labels  # None for a row that is not checked.
    sampled: Floats  # The chance with which each was drawn, or zero if it was not.
    errors: Floats  # The chance that each check is wrong.
    mended: float = (
        0.0  # The share of labels that `given` has wrong, and the source no longer does.
    )
    relabelled: float = 0.0  # The share of unchecked ones that may have been mended with them.


@dataclass(frozen=True, eq=False)
class Earlier:
    """What is known of the run that audits a batch."""

    noise: Floats  # From `LabelFit.noise_of`.
    classes: list[str]
    kind: LabelKind
    has_drifted: bool  # The batch has, from that run's rows.
    agreement: Estimate | None = None  # Of that run's model with its held-out labels.


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What a run believes of each row of a dataset. One that it did not judge is as given."""

    is_judged: Bools
    p_wrong: Floats
    suggested: Labels  # As in `labels.csv`.
    top_classes: list[list[str]]  # The likeliest answers to a question about the row.
    top_probabilities: Floats  # (n_samples, n_top)
    proba_by_label: list[dict[str, float]] | None = None  # If an answer has several parts.

    def other_than(self, row: int, given: str) -> str | None:
        """Return the row's likeliest answer but for its own."""
        return next((name for name in self.top_classes[row] if name != given), None)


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


class LabelCells(ABC):
    """How labels are read from cells and written into them. In a run each is a text or a number.

    Attributes:
        classes: The names that labels are made of, sorted. Empty for numbers.
        settings: JSON values from `claim`, which a run stores.
        merges: For each class that --merge joined to another, that other.
    """

    name: str  # Stored in a run.
    option: ClassVar[str]  # Its value of --task, and of "task" in a summary.
    form: Literal["class", "set", "number", "tags"]  # What one row's label is.
    labels_in_table = True  # If not, `find_classes` reads them.
    are_votes = False
    unread = "is not a label. Name a class."

    @property
    def blank_is_label(self) -> bool:
        return self.form == "set"

    def __init__(
        self,
        classes: list[str],
        settings: Mapping[str, Any],
        merges: Mapping[str, str] | None = None,
    ) -> None:
        self.classes, self.settings, self.merges = classes, settings, merges or {}

    @classmethod  # noqa: B027 (most have no flags of their own)
    def check(cls, options: SchemaOptions) -> None:
        """Refuse a misuse of this task's flags."""

    @classmethod
    @abstractmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        """Return the task's settings if the flags or the label column's cells call for it."""

    @abstractmethod
    def parse(self, table: Table, column: str) -> Parsed:
        """Read a column of labels, spelling them as `classes` are spelt."""

    def is_labelled(self, labels: Labels) -> Bools:
        return has_label(labels) | self.blank_is_label

    def spelt(self, typed: Sequence[str]) -> list[str]:
        """Return a person's answers as labels in text, and "" for any that is none."""
        return list(typed)

    def value(self, spelt: str) -> Any:
        """Return a label in text as a dataset holds it."""
        return spelt

    def misfit(self, label: str, dataset: Dataset, position: int) -> str | None:
        """Say why a label that is well spelt cannot be that of the row at this position."""
        return None

    def retagged(self, labels: Labels) -> Labels:
        """Apply --retag."""
        return labels

    def merged(self, labels: Labels) -> Labels:
        """Apply `merges` to labels, however they spell the old classes."""
        if not self.merges:
            return labels
        codes, distinct = pd.factorize(labels)
        names = merge_labels(distinct.tolist(), [*self.classes, *self.merges])[0]
        return np.array([self.merges.get(name, name) for name in names], dtype=object)[codes]

    def merge(self, draft: Draft) -> None:
        """Apply them to a draft."""
        if self.merges:
            draft.unmerged = draft.labels if draft.unmerged is None else draft.unmerged
            draft.labels = self.merged(draft.labels)

    def classes_in(self, labels: Iterable[Any]) -> set[str]:
        """Return the classes that some labels name."""
        return set()

    @abstractmethod
    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        """Return the classes of a draft's labels, or refuse labels with nothing to learn."""

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        """Add what was found to the draft's notes and warnings."""
        if empty := int((~draft.is_labelled).sum()):
            draft.notes.append(f"Without a label: {counted(empty, 'row')}. Each gets a suggestion.")

    def complete(self, draft: Draft, options: Any, progress: Progress) -> None:  # noqa: B027
        """Make any labels that follow from the inputs, once those are open."""

    def class_values(self, data: Any, options: SchemaOptions, dataset: Dataset) -> ClassValues:
        """Return the value behind each class, if a DataFrame held them as numbers or flags."""
        return None

    def remarks(self, dataset: Dataset, row: int) -> dict[str, str]:
        """Return what a person should know of how a row got its label."""
        return {}

    def indicators(self, labels: Labels) -> Floats:
        """Return labels as (n_samples, n_classes) of 0 and 1."""
        return 1.0 * (labels[:, None] == np.array(self.classes, dtype=object))

    def written(self, source: Source, dataset: Dataset) -> Labels:
        """Return the label that the source itself has for each row of a dataset."""
        return dataset.as_read

    def formatter(self, sample: Table, column: str) -> tuple[Callable[[Any], str], bool]:
        """Return how to write a label into this column, and whether that gives a JSON list."""
        return str, False


class LabelFit(ABC):
    """How labels are fitted and judged. Predictions have shape (n_samples, n_classes or 1)."""

    further_columns: tuple[str, ...] = ()  # Of `predict`, which every prediction has.

    def __init__(self, cells: Any) -> None:
        self.cells, self.classes = cells, cells.classes

    @abstractmethod
    def estimator(self, scoring: str) -> Any:
        """Return the estimator to fit, or refuse the value of --scoring."""

    def costs(self, rows: int, width: int, columns: int) -> Costs:
        """Return what that estimator needs in memory."""
        is_wide = self.cells.form == "set" or self.cells.are_votes
        return Costs.of_classes(rows, width, columns, len(self.classes), every_class=is_wide)

    def records(self, dataset: Dataset) -> Records:
        """Return how many items each row holds. Each has a prediction of its own."""
        return Records(np.ones(len(dataset), np.int64))

    def matrix(self, columns: Sequence[Labels]) -> Floats:
        """Set columns of `predict` side by side, with a row for each item."""
        return np.column_stack(columns)

    def fit_arguments(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        """Return `y`, and any checks, as arguments of the estimator's `fit`."""
        if trusted is None:
            return {"y": dataset.labels}
        arguments = {"y": trusted.given, "checked": trusted.checked, "sampled": trusted.sampled}
        has_errors = self.cells.form == "class" and trusted.errors.any()
        return arguments | ({"check_errors": trusted.errors} if has_errors else {})

    def with_examples(self, arguments: dict[str, Any], labels: Labels) -> dict[str, Any]:
        """Add rows that have a check and no label to the `fit_arguments` of some with checks."""
        blank = np.full(len(labels), "" if labels.dtype == object else np.nan, labels.dtype)
        y, checked = np.r_[arguments["y"], blank], np.r_[arguments["checked"], labels]
        return arguments | {"y": y, "checked": checked}

    def claims(self, result: FitResult) -> FitResult:
        """Return as much of a result as such labels can bear out."""
        return result

    def audit(self, result: FitResult, labels: Labels) -> Audit:
        """Return the audit of a dataset's labels, written as the dataset writes them."""
        return as_given_now(result.audit, labels)

    @abstractmethod
    def predict(self, estimator: Any, features: Matrix) -> dict[str, Labels]:
        """Return `predicted`, `confidence` and any `p(CLASS)`, each of shape (n_samples,)."""

    @abstractmethod
    def score(self, result: FitResult, features: Matrix, labels: Labels, scoring: str) -> Scores:
        """Return both models' scores on a test set, and the verdict."""

    def judge_probabilities(
        self, proba: Floats, arguments: dict[str, Any], **how: Any
    ) -> FitResult:
        """Judge by the caller's held-out probabilities of the given labels.

        `how` holds the keywords of `estimators.held_out.judge_probabilities`.
        """
        raise InputError(f"--probabilities does not work for the task {self.cells.name!r}.")

    def noise_of(self, lines: pd.DataFrame, model: Any) -> Floats:
        """Return what a run's model and lines of `rows.parquet` say of how its labels go wrong."""
        return np.zeros(0)

    def judge_batch(
        self, predicted: Floats, arguments: dict[str, Any], earlier: Earlier
    ) -> FitResult:
        """Judge by the predictions of an earlier run."""
        raise InputError(f"`redistill audit` does not work for the task {self.cells.name!r}.")


class LabelView(ABC):
    """What a run's files and pages show of a fit, and what an export takes from it."""

    plain = "usual models such as logistic regression, tuned and blended, trusting every label"

    def __init__(self, cells: Any) -> None:
        self.cells, self.classes = cells, cells.classes

    def columns(self, outcome: Outcome, rows: Ints, *, with_top: bool) -> dict[str, Any]:
        """Return the task's own columns of `rows.parquet` for some rows.

        `top_classes` and `top_probabilities`, which `labels.csv` leaves out, come `with_top`.
        """
        return {}

    @abstractmethod
    def figures(self, outcome: Outcome) -> dict[str, Any]:
        """Return the task's own entries of the summary. "curves" is a list of `Curve`."""

    def confused_classes(self, outcome: Outcome) -> list[tuple[str, str, float]]:
        """Return the pairs that the labellers do not tell apart, each with its overlap."""
        return []

    def tables(self, outcome: Outcome) -> dict[str, pd.DataFrame]:
        """Return further CSV files of the run, by name."""
        return {}

    def in_order_shown(self, audit: Audit, ranked: Ints) -> Ints:
        """Reorder the rows that are likeliest to be wrong, for the report."""
        return ranked

    def groups(self, outcome: Outcome, ranked: Ints) -> dict[Group, Ints]:
        """Return those of `ranked` that show each "class", "confusion" or "annotator", in order."""
        return {}

    def example(self, outcome: Outcome, row: int) -> dict[str, Any]:
        """Return the task's own entries for one of the report's rows."""
        return self.cells.remarks(outcome.dataset, row)

    def beliefs(self, plain: Beliefs, labels: Labels, lines: pd.DataFrame) -> Beliefs:
        """Add the likeliest answers, from the rows' lines of `rows.parquet` and `is_found`."""
        return plain

    @abstractmethod
    def propose(
        self, beliefs: Beliefs, row: int, written: Any, given: Any, threshold: float
    ) -> dict[str, Any] | None:
        """Return the model's label as `after`, with `p_wrong` or `confidence`, if sure enough.

        `written` is the label in the source, and `given` the one fitted. None is no label.
        """

    def posterior(self, lines: pd.DataFrame) -> Floats:
        """Return the chance of each true class, (n_lines, n_classes), from `rows.parquet`."""
        raise InputError("The run predicts a number, and soft labels are for classes.")


@dataclass(frozen=True)
class Task:
    """One form of label. The fit and the view are each given the cells."""

    cells: type[LabelCells]
    fit: type[LabelFit]
    view: type[LabelView]


def in_words(suggested: str | float) -> str:
    """Return a suggestion as a person would type it. An estimate has no claim to many digits."""
    return suggested if isinstance(suggested, str) else cell_text(float(f"{suggested:.6g}"))


def as_given_now(audit: Audit, labels: Labels) -> Audit:
    """A row that was corrected in the source is fitted with its first label, but is right now."""
    return replace(audit, given=labels, p_wrong=np.where(audit.given == labels, audit.p_wrong, 0.0))


def grouped(rows: Ints, keys: Ints) -> dict[int, Ints]:
    """Part rows by their keys, keeping their order.

    >>> grouped(np.array([7, 8, 9]), np.array([1, 0, 1]))
    {0: array([8]), 1: array([7, 9])}
    """
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(rows[order], starts[1:]), strict=False))


def probability_columns(classes: Iterable[Any], proba: Floats) -> dict[str, Floats]:
    """Name each column of (n_samples, n_classes) probabilities as `p(CLASS)`."""
    return {f"p({name})": one for name, one in zip(classes, proba.T, strict=True)}


def sample_of(arguments: Mapping[str, Any]) -> Sample:
    """Return the rows among `LabelFit.fit_arguments` that were checked at random."""
    chances = arguments.get("sampled", np.zeros(len(arguments["y"]), bool))
    return Sample.of(chances).erring(arguments.get("check_errors"))


def entries(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Turn columns into rows."""
    return [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]
