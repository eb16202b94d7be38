"""One class for each row, from the votes of several annotators. Its label is their majority."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Ints, Labels
from redistill.data import Dataset, Draft, SchemaOptions, Source
from redistill.data.label_cells import plain_column
from redistill.data.labels import checked_classes, full_stop_warnings, merge_labels
from redistill.data.votes import CastVotes, read_votes
from redistill.errors import InputError
from redistill.evidence.ballots import Ballots
from redistill.figures.audit import CHECKED, OK, SUSPECT, Audit
from redistill.figures.result import FitResult
from redistill.search.labels import Votes
from redistill.tasks.class_values import are_numeric, extended
from redistill.tasks.classes import UNFLAGGED_EXAMPLES, Classes, ClassFit, ClassView
from redistill.tasks.task import ClassValues, Group, LabelCells, Outcome, Trusted, grouped

ANNOTATORS = "annotators.csv"
MOST_ANNOTATORS = 200


class VotedClasses(Classes):
    name = "votes"
    labels_in_table, are_votes = False, True

    @classmethod
    def check(cls, options: SchemaOptions) -> None:
        if options.votes is None and (options.annotator or options.vote_id or options.vote_label):
            raise InputError(
                "--annotator, --vote-id and --vote-label name columns of --votes. Pass that too, "
                "which may be the data's own file."
            )
        if options.votes is not None and options.multi_label:
            raise InputError("A vote names one class, so --votes cannot go with --multi-label.")
        if options.votes is not None and options.task not in (None, cls.option):
            raise InputError(f"--votes are for classes. Drop --task {options.task}.")

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        return None if options.votes is None else {}

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        cast = read_votes(draft, options)
        _take_majorities(draft, cast)
        return checked_classes(cast.classes[cast.codes], "--votes")

    def merge(self, draft: Draft) -> None:
        if self.merges and (cast := draft.annotations) is not None:
            classes, codes = np.unique(self.merged(cast.classes), return_inverse=True)
            votes = np.unique([cast.positions, cast.annotators, codes[cast.codes]], axis=1)
            _take_majorities(draft, CastVotes(votes[0], votes[1], votes[2], cast.names, classes))
        else:  # A test set has plain labels.
            super().merge(draft)

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        draft.notes.append(f"Label: from the votes, {len(draft.schema.classes):,} classes.")
        LabelCells.describe(self, draft, options)
        draft.warnings += full_stop_warnings(draft.schema.classes)

    def class_values(self, data: Any, options: SchemaOptions, dataset: Dataset) -> ClassValues:
        votes = options.votes
        if isinstance(votes, pd.DataFrame) and "label" in votes:
            return extended({}, dataset) if are_numeric(votes["label"]) else None
        return extended({}, dataset) if isinstance(votes, pd.DataFrame | np.ndarray) else None

    def remarks(self, dataset: Dataset, row: int) -> dict[str, str]:
        """Count the row's votes, the commonest first."""
        counts = Counter(label for _, label in dataset.annotations.of(dataset.positions[row]))
        return {"votes": ", ".join(f"{label} ×{count}" for label, count in counts.most_common())}

    def written(self, source: Source, dataset: Dataset) -> Labels:
        if (column := dataset.schema.label or "") not in source.sample.columns:
            return np.full(len(dataset), "", dtype=object)
        table = plain_column(source.take(dataset.positions, [column]), column, dataset.schema)[0]
        return merge_labels(table.cells(column), self.classes)[0]


class VoteFit(ClassFit):
    def fit_arguments(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        cast: CastVotes = dataset.annotations
        kept = np.isin(cast.positions, dataset.positions)
        rows = np.searchsorted(dataset.positions, cast.positions[kept])
        voters, annotators = np.unique(cast.annotators[kept], return_inverse=True)
        labels, names = cast.classes[cast.codes[kept]], cast.names[voters].tolist()
        votes = Votes(rows, annotators, labels, names, count=len(dataset))
        return super().fit_arguments(dataset, trusted) | {"y": votes}

    def with_examples(self, arguments: dict[str, Any], labels: Labels) -> dict[str, Any]:
        votes = replace(arguments["y"], count=arguments["y"].count + len(labels))
        return arguments | {"y": votes, "checked": np.r_[arguments["checked"], labels]}

    def audit(self, result: FitResult, labels: Labels) -> Audit:
        """Leaving rows out can turn a tie, and the label that was read is the one to judge."""
        audit, details = result.audit, result.details
        is_turned = (audit.given != labels) & (labels != "")
        top = result.model.classes[details.top_classes]
        is_own = top == labels[:, None]
        p_wrong = 1 - (details.top_probabilities * is_own).sum(axis=1)
        flagged = np.where(is_turned, (p_wrong > 0.5) & (audit.status != CHECKED), audit.flagged)
        is_plain = np.isin(audit.status, [OK, SUSPECT])
        plain = np.array([OK, SUSPECT], dtype=object)[flagged.astype(np.int8)]
        p_wrong = np.where(is_turned, p_wrong.clip(0), audit.p_wrong)
        suggested = np.where(flagged, np.where(is_own[:, 0], top[:, 1], top[:, 0]), audit.suggested)
        return Audit(labels, suggested, p_wrong, flagged, np.where(is_plain, plain, audit.status))


class VoteView(ClassView):
    def columns(self, outcome: Outcome, rows: Ints, *, with_top: bool) -> dict[str, Any]:
        votes = [self.cells.remarks(outcome.dataset, row)["votes"] for row in rows]
        return super().columns(outcome, rows, with_top=with_top) | {"votes": votes}

    def figures(self, outcome: Outcome) -> dict[str, Any]:
        if (table := self.tables(outcome, decimals=None).get(ANNOTATORS)) is None:
            return super().figures(outcome)
        annotators = {
            "count": len(table),
            "votes": table.votes.sum(),
            "accuracy": (table.accuracy * table.votes).sum() / table.votes.sum(),
            "each": table[:MOST_ANNOTATORS].to_dict("records"),
        }
        return super().figures(outcome) | {"annotators": annotators}

    def tables(self, outcome: Outcome, decimals: int | None = 4) -> dict[str, pd.DataFrame]:
        if outcome.result.annotators is None:
            return {}
        table = outcome.result.annotators.rename_axis("annotator").reset_index()
        worst_first = table.sort_values("high", kind="stable")
        return {ANNOTATORS: worst_first if decimals is None else worst_first.round(decimals)}

    def groups(self, outcome: Outcome, ranked: Ints) -> dict[Group, Ints]:
        """An annotator is shown by their least likely votes."""
        cast: CastVotes = outcome.dataset.annotations
        details, classes = outcome.result.details, pd.Index(outcome.result.model.classes)
        places = pd.Index(outcome.dataset.positions[ranked]).get_indexer(pd.Index(cast.positions))
        votes = np.flatnonzero(places >= 0)
        rows, codes = ranked[places[votes]], classes.get_indexer(cast.classes)[cast.codes[votes]]
        is_own = details.top_classes[rows] == codes[:, None]
        p_right = (details.top_probabilities[rows] * is_own).sum(axis=1)
        order, annotators = np.argsort(p_right, kind="stable"), {}
        for at, own in grouped(order, cast.annotators[votes[order]]).items():
            wrong = np.count_nonzero(p_right[own] < 0.5)
            annotators["annotator", (cast.names[at],)] = rows[own[: wrong or UNFLAGGED_EXAMPLES]]
        return {**annotators, **super().groups(outcome, ranked)}

    def example(self, outcome: Outcome, row: int) -> dict[str, Any]:
        dataset = outcome.dataset
        ballots = dataset.annotations.of(dataset.positions[row])
        return super().example(outcome, row) | {"ballots": ballots}


def _take_majorities(draft: Draft, cast: CastVotes) -> None:
    draft.annotations = cast
    shape, count = (len(draft.ids), len(cast.names)), len(cast.classes)
    ballots = Ballots.of(cast.positions, cast.annotators, cast.codes, shape=shape, classes=count)
    draft.is_labelled = ballots.given >= 0
    draft.labels = np.where(draft.is_labelled, cast.classes[ballots.given], "")
