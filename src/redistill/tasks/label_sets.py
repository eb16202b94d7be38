"""Several labels a row. A run keeps a set as one text: its names, sorted and joined."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix
from redistill.data import Dataset, Draft, SchemaOptions, Table
from redistill.data.infer_schema import Parsed
from redistill.data.label_cells import list_writer
from redistill.data.labels import checked_classes, full_stop_warnings, merge_spellings
from redistill.errors import InputError, shell_word
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.figures.audit import CHECKED, Audit
from redistill.figures.rankings import compare_rankings
from redistill.figures.result import FitResult
from redistill.search.label_sets import judge_label_sets
from redistill.tables.edits import cells_or_blanks
from redistill.tables.lists import listed, literal_list
from redistill.tables.names import counted, quoted
from redistill.tasks.task import (
    Beliefs,
    Earlier,
    Group,
    LabelCells,
    LabelFit,
    LabelView,
    Outcome,
    Scores,
    Trusted,
    as_given_now,
    entries,
    probability_columns,
    sample_of,
)

OTHER_LABELS = 4
_USUAL_SEPARATORS = "|;,"


class SeveralLabels(LabelCells):
    name, option = "several labels", "classification"
    form = "set"

    @property
    def separator(self) -> str:
        return self.settings["separator"]

    @classmethod
    def check(cls, options: SchemaOptions) -> None:
        if (separator := options.multi_label) is None:
            return
        if not (separator and isinstance(separator, str)):
            raise InputError("--multi-label takes the text between a row's labels, such as '|'.")
        if options.task not in (None, cls.option):
            raise InputError(f"--multi-label is for classes. Drop --task {options.task}.")

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        return None if options.multi_label is None else {"separator": options.multi_label}

    def parse(self, table: Table, column: str) -> Parsed:
        return self._parsed(table.cells(column))

    def spelt(self, typed: Sequence[str]) -> list[str]:
        return list(self.merged(self._parsed(typed).labels))

    def merged(self, labels: Labels) -> Labels:
        if not self.merges:
            return labels
        merged = super().merged
        sets = {one: self.joined(merged(np.array(self.names(one), object))) for one in set(labels)}
        return np.array([sets[label] for label in labels], dtype=object)

    def classes_in(self, labels: Iterable[Any]) -> set[str]:
        return {name for label in set(labels) for name in self.names(label)}

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        names = {label: self.names(label) for label in set(draft.labels)}
        place = f"{draft.name}, column {draft.schema.label!r},"
        return checked_classes((name for label in draft.labels for name in names[label]), place)

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        column, classes = draft.schema.label, draft.schema.classes
        draft.notes.append(f"Label: {column!r}, any number of {len(classes):,} labels on each row.")
        if empty := int((draft.labels == "").sum()):
            rows = counted(empty, "row")
            draft.notes.append(f"An empty label is taken to mean that none applies: {rows}.")
        draft.warnings += full_stop_warnings(classes)
        if set(draft.labels) <= {"", *classes}:
            draft.warnings.append(
                f"No row has two labels parted by {self.separator!r}. Check --multi-label."
            )

    def formatter(self, sample: Table, column: str) -> tuple[Callable[[Any], str], bool]:
        cells = cells_or_blanks(sample, column)
        if not sample.takes_lists(column) and all(listed(cell) is None for cell in cells):
            return str, False
        write = list_writer(cells if sample.dialect.rules.keeps_list_style else [])
        return lambda label: write(self.names(label)), True

    def names(self, label: str) -> list[str]:
        return _split(label, self.separator)

    def joined(self, names: Iterable[str]) -> str:
        return self.separator.join(sorted(set(names)))

    def _parsed(self, cells: Sequence[str]) -> Parsed:
        """Give each name one spelling. Each distinct cell is split once."""
        lists = {cell: literal_list(cell.strip()) for cell in dict.fromkeys(cells)}
        sets = {
            cell: self.names(cell if items is None else self.separator.join(map(str, items)))
            for cell, items in lists.items()
        }
        typed = [name for cell in cells for name in sets[cell]]
        spelt, merges = merge_spellings(typed, self.classes)
        spellings = dict(zip(typed, spelt, strict=True))
        labels = {cell: self.joined(spellings[one] for one in sets[cell]) for cell in sets}
        return Parsed(np.array([labels[cell] for cell in cells], dtype=object), notes=merges)

    def indicators(self, labels: Labels, dtype: Any = np.float32) -> Labels:
        """Return (n_samples, n_classes) of 0 and 1, with NaN for None. Other names are ignored."""
        codes, sets = pd.factorize(labels)
        columns = {name: column for column, name in enumerate(self.classes)}
        distinct = np.zeros((len(sets) + 1, len(columns)), dtype)
        for row, label in enumerate(sets):
            distinct[row, [columns[name] for name in self.names(label) if name in columns]] = 1
        if (codes < 0).any():
            distinct[-1] = np.nan
        return distinct[codes]


class LabelSetFit(LabelFit):
    def estimator(self, scoring: str) -> Any:
        from redistill.estimators.classifier import Classifier

        if scoring != "accuracy":
            raise InputError(
                "With --multi-label the score is mean average precision, in which every label "
                "counts the same already. Drop --scoring."
            )
        return Classifier()

    def fit_arguments(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        arguments = super().fit_arguments(dataset, trusted)
        y = pd.DataFrame(self.cells.indicators(arguments["y"], np.int8), columns=self.classes)
        checks = {} if trusted is None else {"checked": self.cells.indicators(trusted.checked)}
        return arguments | checks | {"y": y}

    def with_examples(self, arguments: dict[str, Any], labels: Labels) -> dict[str, Any]:
        marks = self.cells.indicators(labels)
        y = pd.DataFrame(np.r_[arguments["y"], marks * np.nan], columns=self.classes)
        return arguments | {"y": y, "checked": np.r_[arguments["checked"], marks]}

    def audit(self, result: FitResult, labels: Labels) -> Audit:
        audit = result.audit
        given, suggested = self._sets(audit.given), self._sets(audit.suggested)
        in_words = Audit(given, suggested, audit.p_wrong, audit.flagged, audit.status)
        return as_given_now(in_words, labels)

    def predict(self, estimator: Any, features: Matrix) -> dict[str, Labels]:
        proba = estimator.predict_proba(features)
        return {
            "predicted": self._sets(proba > 0.5),
            "confidence": np.maximum(proba, 1 - proba).prod(axis=1),
            **probability_columns(self.classes, proba),
        }

    def score(self, result: FitResult, features: Matrix, labels: Labels, scoring: str) -> Scores:
        """A label that no test row has is left out of the mean."""
        from sklearn.metrics import average_precision_score, f1_score

        truth, scores = self.cells.indicators(labels), dict[str, Any](rows=len(labels))
        ours, plain = result.model.predict_proba(features), result.plain.predict_proba(features)
        for prefix, proba in (("", ours), ("plain_", plain)):
            pairs = zip(truth.T, proba.T, strict=True)
            precisions = [average_precision_score(*pair) for pair in pairs if pair[0].any()]
            scores[f"{prefix}mean_average_precision"] = float(np.mean(precisions))
            scores[f"{prefix}f1"] = float(f1_score(truth.ravel() == 1, proba.ravel() > 0.5))
        return scores, compare_rankings(truth, ours, plain, basis="test set")

    def judge_probabilities(
        self, proba: Floats, arguments: dict[str, Any], **how: Any
    ) -> FitResult:
        from redistill.estimators.held_out import label_logits

        kind = LabelKind.stated(how.get("label_kind")).judged_by(
            "inputs", if_so=how["is_only_rich"]
        )
        return self._judged(label_logits(proba.T), arguments, kind)

    def judge_batch(
        self, predicted: Floats, arguments: dict[str, Any], earlier: Earlier
    ) -> FitResult:
        return self._judged(
            scipy.special.logit(predicted.T.clip(1e-6, 1 - 1e-6)), arguments, earlier.kind
        )

    def _judged(self, logits: Floats, arguments: dict[str, Any], kind: LabelKind) -> FitResult:
        marks = arguments["y"].to_numpy(np.float32).T
        checks = arguments["checked"].T if "checked" in arguments else marks * np.nan
        names = np.array(self.classes, dtype=object)
        return judge_label_sets(
            logits.astype(np.float32), names, LabelSets(marks, checks), sample_of(arguments), kind
        )

    def _sets(self, indicators: Bools | Floats) -> Labels:
        packed = np.ascontiguousarray(np.packbits(indicators != 0, axis=1))
        _, firsts, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        names = np.array(self.classes, dtype=object)
        sets = [self.cells.joined(names[indicators[row] != 0]) for row in firsts]
        return np.array(sets, dtype=object)[codes]


class LabelSetView(LabelView):
    def columns(self, outcome: Outcome, rows: Ints, *, with_top: bool) -> dict[str, Any]:
        """The top labels are the given and the likely ones, and the likeliest few of the rest."""
        changes = [self.example(outcome, row)["labels"] for row in rows]
        columns = {k: [self.cells.joined(one[k]) for one in changes] for k in ("add", "remove")}
        if not with_top:
            return columns
        names, top = [], []
        for given, proba in zip(*self._posterior(outcome, rows), strict=True):
            order = np.argsort(-proba, kind="stable")
            is_other = ~(given | (proba > 0.5))[order]
            listed = order[~is_other | (is_other.cumsum() <= OTHER_LABELS)]
            names.append([self.classes[at] for at in listed])
            top.append(proba[listed].tolist())
        return columns | {"top_classes": names, "top_probabilities": top}

    def figures(self, outcome: Outcome) -> dict[str, Any]:
        given, details = self._posterior(outcome, slice(None))[0], outcome.result.details
        suggested = outcome.result.audit.suggested == 1
        columns = {
            "name": self.classes,
            "rows": given.sum(axis=0),
            "add": (suggested & ~given).sum(axis=0),
            "remove": (given & ~suggested).sum(axis=0),
            "missed": details.missed,
            "spurious": details.spurious,
            "average_precision": details.average_precision,
            "plain_average_precision": details.plain_average_precision,
        }
        return {"classes": len(self.classes), "by_label": entries(columns), **self.cells.settings}

    def groups(self, outcome: Outcome, ranked: Ints) -> dict[Group, Ints]:
        """A label is shown by the rows that should gain or lose it, and then those that have it."""
        given = self._posterior(outcome, ranked)[0]
        is_changed = given != (outcome.result.audit.suggested[ranked] == 1)
        return {
            ("class", (name,)): np.r_[ranked[changed], ranked[own & ~changed]]
            for name, own, changed in zip(self.classes, given.T, is_changed.T, strict=True)
        }

    def example(self, outcome: Outcome, row: int) -> dict[str, Any]:
        given, ours = (
            self.cells.names(one[row]) for one in (outcome.audit.given, outcome.audit.suggested)
        )
        add, remove = sorted({*ours} - {*given}), sorted({*given} - {*ours})
        return {"labels": {"given": given, "add": add, "remove": remove}}

    def beliefs(self, plain: Beliefs, labels: Labels, lines: pd.DataFrame) -> Beliefs:
        """A row's two answers are the likeliest set, and the same but for its least sure label."""
        is_open = lines.is_found & (lines.status != CHECKED)
        rows = zip(lines.top_classes, lines.top_probabilities, labels, is_open, strict=True)
        by_label = [
            dict(zip(names, map(float, proba), strict=True))
            if known
            else dict.fromkeys(self.cells.names(given), 1.0)
            for names, proba, given, known in rows
        ]
        sets, proba = zip(*map(self._top_sets, by_label), strict=True)
        return replace(
            plain, top_classes=[*sets], top_probabilities=np.array(proba), proba_by_label=by_label
        )

    def posterior(self, lines: pd.DataFrame) -> Floats:
        """The labels that a line does not list are the least likely, and get zero."""
        proba, columns = np.zeros((len(lines), len(self.classes))), pd.Index(self.classes)
        rows = np.repeat(np.arange(len(lines)), lines.top_classes.map(len))
        listed = columns.get_indexer(pd.Index(np.concatenate(lines.top_classes.tolist())))
        proba[rows, listed] = np.concatenate(lines.top_probabilities.tolist())
        return proba

    def propose(
        self, beliefs: Beliefs, row: int, written: Any, given: Any, threshold: float
    ) -> dict[str, Any] | None:
        """A row gets its likeliest set, if that is sure as a whole. None is ever left empty."""
        proba = (beliefs.proba_by_label or [])[row]
        likely = {name for name, p in proba.items() if p > 0.5}
        confidence = np.prod([max(p, 1 - p) for p in proba.values()])
        found = {"after": self.cells.joined(likely), "confidence": confidence}
        return (
            found | {"p_wrong": beliefs.p_wrong[row]}
            if likely and confidence >= threshold
            else None
        )

    def _posterior(self, outcome: Outcome, rows: Any) -> tuple[Bools, Floats]:
        """Return which labels are given, and that each applies, as (n_rows, n_classes)."""
        fitted: Any = outcome.result.audit
        proba = np.abs(fitted.given[rows] - fitted.p_wrong_by_label[rows])
        return self.cells.indicators(outcome.audit.given[rows], bool), proba

    def _top_sets(self, proba: dict[str, float]) -> tuple[list[str], list[float]]:
        likely = {name for name, p in proba.items() if p > 0.5}
        doubts = {name: min(p, 1 - p) for name, p in proba.items()}
        least_sure = max(doubts, key=doubts.__getitem__, default="")
        doubt = doubts.get(least_sure, 0.0)
        sets = [likely, likely ^ {least_sure}] if doubt else [likely]
        return [self.cells.joined(names) for names in sets], [1 - doubt, doubt]


def separator_warnings(classes: Collection[str]) -> list[str]:
    """Notice classes that are lists, or other classes joined together."""
    if any(map(listed, classes)):
        cure = f"To part them, pass --multi-label {shell_word('|')}."
        return [f"Each list of labels is taken as one class. {cure}"]
    known = set(classes)
    sets = [
        (separator, name)
        for separator in _USUAL_SEPARATORS
        for name in classes
        if len(names := _split(name, separator)) > 1 and known.issuperset(names)
    ]
    if not sets:
        return []
    separator = Counter(separator for separator, _ in sets).most_common(1)[0][0]
    return [
        f"A label such as {quoted([sets[0][1]])} is taken as one class. If a row may have "
        f"several, pass --multi-label {shell_word(separator)}."
    ]


def _split(label: str, separator: str) -> list[str]:
    """Split a set into its names.

    >>> _split("joy, love,", ", "), _split("", "|")
    (['joy', 'love'], [])
    """
    return [name.strip() for name in label.split(separator.strip() or separator) if name.strip()]
