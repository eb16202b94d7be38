"""One class for each row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix
from redistill.data import Dataset, Draft, SchemaOptions, Table
from redistill.data.infer_schema import Parsed
from redistill.data.label_cells import list_writer, minus_one_warnings
from redistill.data.labels import checked_classes, full_stop_warnings, merge_labels, merge_spellings
from redistill.evidence.labels import SingleLabels
from redistill.evidence.transition import shrunk_transition
from redistill.figures.audit import NOT_JUDGED, Audit, soft_targets
from redistill.figures.overlap import overlapping_classes
from redistill.figures.result import FitResult
from redistill.figures.scorings import OF_PROBABILITIES, compare_probabilities, probability_scores
from redistill.figures.summary import Checks
from redistill.figures.verdict import compare_hits
from redistill.search.given import judge_batch
from redistill.search.labels import EncodedLabels
from redistill.tables.edits import cells_or_blanks
from redistill.tables.lists import listed
from redistill.tasks.class_values import values_in_frame
from redistill.tasks.label_sets import separator_warnings
from redistill.tasks.task import (
    XI_CAPTION,
    XI_LABEL,
    Beliefs,
    ClassValues,
    Curve,
    Earlier,
    Group,
    LabelCells,
    LabelFit,
    LabelView,
    Outcome,
    Scores,
    entries,
    grouped,
    probability_columns,
    sample_of,
)

MOST_PAIRS, MOST_CELLS = 10, 4000
SMALLEST_SHARE = 0.005  # Rounds to 1%.
NEAR_CERTAIN = 0.995
UNFLAGGED_EXAMPLES = 3  # Of a confusion or an annotator with no flagged row.


class Classes(LabelCells):
    name = option = "classification"
    form = "class"

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        return {}

    def parse(self, table: Table, column: str) -> Parsed:
        labels, merges = merge_labels(table.cells(column), self.classes)
        return Parsed(labels, notes=merges)

    def spelt(self, typed: Sequence[str]) -> list[str]:
        return list(self.merged(merge_spellings(typed, self.classes)[0]))

    def classes_in(self, labels: Iterable[Any]) -> set[str]:
        return set(labels) - {""}

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        place = f"{draft.name}, column {draft.schema.label!r},"
        return checked_classes(draft.labels[draft.is_labelled], place)

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        classes = draft.schema.classes
        are_numbers = all(name[-1].isdigit() and not name[0].isalpha() for name in classes)
        is_doubtful = options.task is None and len(classes) > 2 and are_numbers
        cure = " (if these are amounts, pass --task regression)" * is_doubtful
        draft.notes.append(f"Label: {draft.schema.label!r}, {len(classes):,} classes{cure}.")
        super().describe(draft, options)
        draft.warnings += full_stop_warnings(classes) + separator_warnings(classes)
        draft.warnings += minus_one_warnings(classes, are_votes=False)

    def formatter(self, sample: Table, column: str) -> tuple[Callable[[Any], str], bool]:
        cells = set(cells_or_blanks(sample, column)) - {""}
        is_listed = cells and all(listed(cell.strip()) is not None for cell in cells)
        if not (is_listed and sample.dialect.rules.keeps_list_style):
            margins = {cell.partition(cell.strip() or cell)[::2] for cell in cells}
            before, after = margins.pop() if len(margins) == 1 else ("", "")
            return lambda label: before + label + after, False
        write = list_writer(list(cells))
        return lambda label: label if listed(label) else write([label]), True

    def class_values(self, data: Any, options: SchemaOptions, dataset: Dataset) -> ClassValues:
        return values_in_frame(data, dataset)


class ClassFit(LabelFit):
    def estimator(self, scoring: str) -> Any:
        from redistill.estimators.classifier import Classifier

        return Classifier(annotators=self.cells.are_votes, scoring=scoring)

    def predict(self, estimator: Any, features: Matrix) -> dict[str, Labels]:
        return class_columns(estimator.classes_, estimator.predict_proba(features))

    def score(self, result: FitResult, features: Matrix, labels: Labels, scoring: str) -> Scores:
        classes, models = result.model.classes, (result.model, result.plain)
        probas = [model.predict_proba(features).T for model in models]
        ours, plain = (classes[proba.argmax(axis=0)] for proba in probas)
        scores, verdict = score_classes(labels, ours, plain, scoring)
        targets = 1.0 * (np.asarray(classes, object)[:, None] == labels)
        scores |= probability_scores(probas[0], targets)
        scores |= {f"plain_{k}": v for k, v in probability_scores(probas[1], targets).items()}
        if scoring in OF_PROBABILITIES:
            verdict = compare_probabilities(
                scoring, probas[0], probas[1], targets, basis="test set"
            )
        return scores, verdict

    def judge_probabilities(
        self, proba: Floats, arguments: dict[str, Any], **how: Any
    ) -> FitResult:
        from redistill.estimators.held_out import judge_probabilities

        return judge_probabilities(
            proba, self.classes, arguments, annotators=self.cells.are_votes, **how
        )

    def noise_of(self, lines: pd.DataFrame, model: Any) -> Floats:
        """Return the transition matrix that the rows' posteriors add up to."""
        lines = lines[lines.given.notna()]
        posterior = ClassView(self.cells).posterior(lines)
        counts = posterior.T @ self.cells.indicators(lines.given.to_numpy())
        return shrunk_transition(counts)

    def judge_batch(
        self, predicted: Floats, arguments: dict[str, Any], earlier: Earlier
    ) -> FitResult:
        classes = pd.Index(self.classes, dtype=object)
        given = classes.get_indexer(arguments["y"])
        trusted = classes.get_indexer(arguments.get("checked", [None] * len(given)))
        noise = pd.DataFrame(earlier.noise, earlier.classes, earlier.classes)
        labels = EncodedLabels(classes.to_numpy(), SingleLabels(given, len(classes)), trusted)
        labels = replace(labels, check_errors=arguments.get("check_errors"))
        return judge_batch(
            *(predicted.T, labels, sample_of(arguments)),
            noise.reindex(classes, columns=classes, fill_value=0).to_numpy(float),
            earlier.kind,
            has_drifted=earlier.has_drifted,
            agreement=earlier.agreement,
        )


class ClassView(LabelView):
    def columns(self, outcome: Outcome, rows: Ints, *, with_top: bool) -> dict[str, Any]:
        details, audit, columns = outcome.result.details, outcome.audit, {}
        names = np.array(outcome.result.model.classes, dtype=object)[details.top_classes[rows]]
        proba, suggested = details.top_probabilities[rows], audit.suggested[rows]
        if with_top:
            columns = {"top_classes": names.tolist(), "top_probabilities": proba.tolist()}
        if self.cells.labels_in_table and outcome.dataset.is_labelled.all():
            return columns
        listed = (proba * (names == suggested[:, None])).max(axis=1)
        is_kept = suggested == audit.given[rows]
        return columns | {"confidence": np.where(is_kept, 1 - audit.p_wrong[rows], listed)}

    def figures(self, outcome: Outcome) -> dict[str, Any]:
        names, details = np.asarray(outcome.result.model.classes).tolist(), outcome.result.details
        given = pd.Index(names).get_indexer(outcome.audit.given)  # −1 for a row without a label.
        curve = Curve(
            "Agreement against ξ",
            XI_LABEL,
            "Held-out agreement with the given labels",
            x=details.xi,
            lines={"student": details.xi_agreement},
            percent=True,
            caption=XI_CAPTION.format("label") + " Wrong labels keep agreement below accuracy.",
        )
        return {
            "classes": len(names),
            "by_class": _by_class(outcome.audit, given, names, details),
            "class_shares": _class_shares(given, names, details.checks),
            "flips": _transitions(outcome.audit, given, names, details),
            "agreement": details.agreement,
            "curves": [curve] if len(details.xi) else [],
        }

    def confused_classes(self, outcome: Outcome) -> list[tuple[str, str, float]]:
        names, details = np.asarray(outcome.result.model.classes).tolist(), outcome.result.details
        given = pd.Index(names).get_indexer(outcome.audit.given)
        top, proba = details.top_classes, details.top_probabilities
        if details.kind.is_open:  # Classes overlap under either reading, but only one shows it.
            proba = (2 * proba - (top == given[:, None])).clip(0, 1)
        pairs = overlapping_classes(given, top, proba)
        return [(names[first], names[second], overlap) for first, second, overlap in pairs]

    def in_order_shown(self, audit: Audit, ranked: Ints) -> Ints:
        """Otherwise the clearest class fills the page with a dozen copies of one mistake."""
        certain = ranked[audit.p_wrong[ranked] >= NEAR_CERTAIN]
        turns = pd.Series(certain).groupby(audit.given[certain]).cumcount().to_numpy()
        return np.r_[certain[np.argsort(turns, kind="stable")], ranked[len(certain) :]]

    def groups(self, outcome: Outcome, ranked: Ints) -> dict[Group, Ints]:
        names, details = np.asarray(outcome.result.model.classes).tolist(), outcome.result.details
        given = pd.Index(names).get_indexer(outcome.audit.given[ranked])
        suggested = pd.Index(names).get_indexer(outcome.audit.suggested[ranked])
        first, second = details.top_classes[ranked, :2].T
        runner_up = np.where(first == given, second, first)  # For a row that keeps its label.
        pairs = given * len(names) + np.where(suggested == given, runner_up, suggested)
        confusions = []
        for pair, rows in grouped(ranked, pairs).items():
            label, other = divmod(pair, len(names))
            flagged = rows[outcome.audit.flagged[rows]]
            share = details.flips[other, label]
            if len(flagged) or share >= SMALLEST_SHARE:
                shown = flagged if len(flagged) else rows[:UNFLAGGED_EXAMPLES]
                confusions.append((-len(flagged), -share, (names[label], names[other]), shown))
        classes = {("class", (names[at],)): rows for at, rows in grouped(ranked, given).items()}
        return {**classes, **{("confusion", pair): rows for *_, pair, rows in sorted(confusions)}}

    def example(self, outcome: Outcome, row: int) -> dict[str, Any]:
        details = outcome.result.details
        names = np.asarray(outcome.result.model.classes)[details.top_classes[row]].tolist()
        return super().example(outcome, row) | {
            "likeliest": list(zip(names, details.top_probabilities[row], strict=True))
        }

    def beliefs(self, plain: Beliefs, labels: Labels, lines: pd.DataFrame) -> Beliefs:
        tops = zip(lines.top_classes, labels, lines.is_found, strict=True)
        classes = [list(names) if known else [given] for names, given, known in tops]
        proba = np.stack(lines.top_probabilities.tolist())
        proba[~lines.is_found.to_numpy()] = np.arange(proba.shape[1]) == 0
        return replace(plain, top_classes=classes, top_probabilities=proba)

    def posterior(self, lines: pd.DataFrame) -> Floats:
        classes, top = pd.Index(self.classes), np.stack(lines.top_classes.tolist())
        return soft_targets(
            len(classes),
            classes.get_indexer(pd.Index(lines.given)),
            lines.p_wrong.to_numpy(),
            classes.get_indexer(pd.Index(top.ravel())).reshape(top.shape),
            np.stack(lines.top_probabilities.tolist()),
        )

    def propose(
        self, beliefs: Beliefs, row: int, written: Any, given: Any, threshold: float
    ) -> dict[str, Any] | None:
        """A label may be surely wrong while the right one is in doubt, so both must be sure."""
        suggested, classes = beliefs.suggested[row], beliefs.top_classes[row]
        if suggested == "" or suggested not in classes:
            return None
        confidence = beliefs.top_probabilities[row, classes.index(suggested)]
        found = {"after": suggested, "confidence": confidence}
        if given is not None and written in (given, None):
            found["p_wrong"] = beliefs.p_wrong[row]
        return found if min(confidence, found.get("p_wrong", 1)) >= threshold else None


def class_columns(classes: Labels, proba: Floats) -> dict[str, Labels]:
    """Return the columns of a prediction, from (n_samples, n_classes) probabilities."""
    likeliest = {"predicted": classes[proba.argmax(axis=1)], "confidence": proba.max(axis=1)}
    return likeliest | probability_columns(classes, proba)


def score_classes(
    labels: Labels, ours: Labels, plain: Labels | None, scoring: str = "accuracy"
) -> Scores:
    """Score both models' predictions on a test set, and compare them by `scoring`."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    weights, scores = 1.0 / counts[codes], dict[str, Any](rows=len(labels))
    for prefix, predicted in (("", ours), ("plain_", plain)):
        if predicted is not None:
            hits = labels == predicted
            scores[f"{prefix}accuracy"] = float(np.mean(hits))
            scores[f"{prefix}balanced_accuracy"] = float(np.average(hits, weights=weights))
    if plain is None:
        return scores, None
    return scores, compare_hits(
        labels == ours,
        labels == plain,
        basis="test set",
        metric=scoring.replace("_", " "),
        weights=weights if scoring == "balanced_accuracy" else None,
    )


def _are_unjudged(audit: Audit, given: Ints, classes: int) -> Bools:
    """Mark the labels that some rows have, and of which none could be judged."""
    rows = given >= 0
    judged = np.bincount(given[rows], audit.status[rows] != NOT_JUDGED, classes)
    return (judged == 0) & (np.bincount(given[rows], minlength=classes) > 0)


def _by_class(audit: Audit, given: Ints, names: list[str], details: Any) -> list[dict[str, Any]]:
    unknown = np.where(_are_unjudged(audit, given, len(names)), np.nan, 0)
    columns = {
        "name": names,
        "rows": np.bincount(given[given >= 0], minlength=len(names)),
        "flagged": np.bincount(given[audit.flagged], minlength=len(names)),
        "noise": details.class_noise + unknown,
        "recall": details.recall + unknown,
        "plain_recall": details.plain_recall + unknown,
    }
    return entries(columns)


def _class_shares(
    given: Ints, names: list[str], checks: Checks | None
) -> list[dict[str, Any]] | None:
    """Return each class's share of the given labels, and its true share as the checks show it."""
    if checks is None or checks.class_shares is None:
        return None
    counts = np.bincount(given[given >= 0], minlength=len(names))
    shares = zip(names, counts / counts.sum(), checks.class_shares, strict=True)
    return [{"name": name, "given": share, **asdict(true)} for name, share, true in shares]


def _transitions(audit: Audit, given: Ints, names: list[str], details: Any) -> dict[str, Any]:
    """Return the transition matrix's larger cells, and the pairs with the most flagged rows."""
    believed, counts = given.copy(), np.zeros((len(names),) * 2, dtype=np.int64)
    flagged, transition = audit.flagged, details.flips
    believed[flagged] = pd.Index(names).get_indexer(audit.suggested[flagged])
    np.add.at(counts, (believed[given >= 0], given[given >= 0]), 1)
    np.fill_diagonal(counts, 0)
    pairs = [
        {"true": names[i], "given": names[j], "flagged": counts[i, j], "share": transition[i, j]}
        for i, j in _largest(counts, MOST_PAIRS, least=1)
    ]
    known = transition * ~_are_unjudged(audit, given, len(names))[:, None]
    cells = sorted(_largest(known, MOST_CELLS, least=SMALLEST_SHARE))
    return {"pairs": pairs, "cells": [(i, j, round(float(transition[i, j]), 4)) for i, j in cells]}


def _largest(matrix: Floats | Ints, most: int, *, least: float) -> list[tuple[int, int]]:
    cells = np.argwhere(matrix >= least)
    order = np.argsort(-matrix[cells[:, 0], cells[:, 1]], kind="stable")[:most]
    return [(row, column) for row, column in cells[order].tolist()]
