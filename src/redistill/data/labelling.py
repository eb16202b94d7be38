"""The form in which training rows are labelled, and what a run says of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from redistill.data.assembly import Draft
from redistill.data.dataset import has_label
from redistill.data.label_sets import names_in, separator_warnings
from redistill.data.labels import TASKS, checked_classes, guess_task
from redistill.errors import InputError
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table


@dataclass(frozen=True, eq=False)
class Labelling:
    """The flags `--task`, `--votes` and `--multi-label`."""

    task: str | None
    votes: Any
    separator: str | None

    def __post_init__(self) -> None:
        if self.task not in (None, *TASKS):
            raise InputError(f"--task must be {' or '.join(TASKS)}, not {self.task!r}.")
        if self.separator is not None and not (self.separator and isinstance(self.separator, str)):
            raise InputError("--multi-label takes the text between a row's labels, such as '|'.")
        if self.votes is not None and self.separator:
            raise InputError("A vote names one class, so --votes cannot go with --multi-label.")
        if self.task == "regression" and not self.is_plain:
            raise InputError("--votes and --multi-label are for classes. Drop --task regression.")

    @property
    def is_plain(self) -> bool:
        return self.votes is None and self.separator is None

    def task_of(self, table: Table, column: str) -> str:
        if not self.is_plain:
            return "classification"
        return self.task or guess_task(table.cells(column), column)

    def classes(self, draft: Draft, column: str, task: str) -> list[str]:
        """Return the classes of a draft's labels, if a model can be fitted to them."""
        assert draft.labels is not None
        labels, place = draft.labels[has_label(draft.labels)], f"{draft.name}, column {column!r},"
        if draft.votes is not None:
            return checked_classes((v.label for each in draft.votes for v in each), "--votes")
        if separator := self.separator:
            return checked_classes((n for one in labels for n in names_in(one, separator)), place)
        if task == "classification":
            return checked_classes(labels, place)
        if np.ptp(labels) == 0:
            raise InputError(f"{place} has one value only, so there is nothing to learn.")
        return []

    def describe(self, draft: Draft, column: str, classes: list[str]) -> None:
        """Add to the draft's notes and warnings."""
        assert draft.labels is not None
        draft.notes.append(self._headline(column, classes))
        if empty := int((~has_label(draft.labels)).sum()):
            draft.notes.append(
                f"An empty label is taken to mean that none applies: {counted(empty, 'row')}."
                if self.separator
                else f"Without a label: {counted(empty, 'row')}. Each gets a suggestion."
            )
        known = set(classes)
        if stopped := [name for name in classes if name.endswith(".") and name[:-1] in known]:
            draft.warnings.append(
                f"Kept apart, though they differ from another class only by a full stop: "
                f"{quoted(stopped)}. If that is a slip, mend it in the data."
            )
        if self.is_plain:
            draft.warnings += separator_warnings(classes)
        elif self.separator and set(draft.labels) <= {"", *classes}:
            draft.warnings.append(
                f"No row has two labels parted by {self.separator!r}. Check --multi-label."
            )

    def _headline(self, column: str, classes: list[str]) -> str:
        if self.votes is not None:
            return f"Label: from the votes, {len(classes):,} classes."
        if self.separator:
            return f"Label: {column!r}, any number of {len(classes):,} labels on each row."
        is_guess = self.task is None
        if not classes:
            cure = " (if these are classes, pass --task classification)" if is_guess else ""
            return f"Label: {column!r}, a number to predict by regression{cure}."
        could_be_numbers = len(classes) > 2 and all(name[-1].isdigit() for name in classes)
        could_be_numbers = could_be_numbers and not any(name[0].isalpha() for name in classes)
        cure = " (if these are amounts, pass --task regression)" * (is_guess and could_be_numbers)
        return f"Label: {column!r}, {len(classes):,} classes{cure}."
