"""Texts with no labels, and a codebook. Each text's label is the class that it matches best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, Labels, Matrix
from redistill.data import Dataset, Draft, SchemaOptions, Source
from redistill.data.codebook import Codebook
from redistill.errors import InputError
from redistill.figures.noise_range import UNKNOWN
from redistill.figures.result import FitResult
from redistill.figures.verdict import Verdict
from redistill.inputs import TEXT, fit_encoder
from redistill.inputs.vectors import unit_rows
from redistill.progress import Progress
from redistill.tasks.classes import Classes, ClassFit
from redistill.tasks.task import ClassValues

ROUNDS, SHARPNESS, OF_CODEBOOK = 3, 4.0, 0.3
MOST_TEXTS = 100_000


class MatchedClasses(Classes):
    name = "codebook"
    labels_in_table = False

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        is_bare = not any(map(str.strip, cells)) and not options.multi_label
        is_due = options.classes and is_bare and options.task in (None, cls.option)
        return {} if is_due else None

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        draft.labels = np.full(len(draft.ids), "", dtype=object)
        draft.is_labelled = np.zeros(len(draft.ids), bool)
        return sorted(one.name for one in options.classes)

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        draft.notes.append(
            f"Label: none is given, so each text is matched with the codebook's "
            f"{len(draft.schema.classes):,} classes."
        )

    def complete(self, draft: Draft, options: Any, progress: Progress) -> None:
        texts = [name for name, kind in draft.schema.kinds.items() if kind == TEXT.name]
        if not texts or draft.streamed or len(draft.ids) > MOST_TEXTS:
            raise InputError(
                f"{draft.name} has no labels, and a codebook alone serves only for up to "
                f"{MOST_TEXTS:,} texts, held in memory. Name a column with --text or --label, or "
                "label some rows with `redistill label`."
            )
        inputs, kinds = draft.store.at(draft.positions), dict.fromkeys(texts, TEXT.name)
        encoder, encoded = fit_encoder(
            inputs, kinds, name=options.encoder, device=options.device, progress=progress
        )
        phrases, owners = _phrases(options.classes)
        described = encoder.encode(dict.fromkeys(texts, phrases)).features
        names = np.array([one.name for one in options.classes], dtype=object)
        draft.labels = names[best_matches(encoded.features, described, owners)]
        draft.is_labelled = np.ones(len(draft.labels), bool)
        if len(set(draft.labels)) < 2:
            raise InputError(
                f"Every text of {draft.name} matches {draft.labels[0]!r} best. Describe the "
                "classes in the texts' own words, or label some rows with `redistill label`."
            )

    def class_values(self, data: Any, options: SchemaOptions, dataset: Dataset) -> ClassValues:
        return None

    def written(self, source: Source, dataset: Dataset) -> Labels:
        return np.full(len(dataset), "", dtype=object)


class MatchedFit(ClassFit):
    """The matches' errors all follow from the input, so only random checks can measure anything."""

    def claims(self, result: FitResult) -> FitResult:
        details = result.details
        if details.checks and details.checks.noise_rate:
            return result
        verdict = Verdict("cannot tell", "codebook", result.verdict.metric, 0, 0, 0, 0)
        unknown = np.full(len(details.recall), np.nan)
        by_class = dict.fromkeys(("class_noise", "recall", "plain_recall"), unknown)
        details = replace(details, noise_rate=np.nan, noise_range=UNKNOWN, **by_class)
        return replace(result, verdict=verdict, details=details)

    def predict(self, estimator: Any, features: Matrix) -> dict[str, Labels]:
        columns = super().predict(estimator, features)
        if not estimator.search_.checks or not estimator.search_.checks.noise_rate:
            columns["confidence"] = columns["confidence"] * np.nan
        return columns


def best_matches(texts: Matrix, phrases: Matrix, owners: Ints) -> Ints:
    """Return each text's class, from the features of the `phrases` that describe their `owners`.

    A name lies far from the texts that it stands for. So each class then moves towards the mean
    of the other texts that match it.
    """
    texts = sparse.csr_array(texts) if sparse.issparse(texts) else texts
    marks = (owners == np.arange(owners.max() + 1)[:, None]).astype(np.float32)
    mean = np.asarray(texts.mean(axis=0)).ravel()
    squares = np.asarray((texts * texts).sum(axis=1)).ravel() - 2 * texts @ mean + mean @ mean

    def products(centres: Floats) -> Floats:
        return texts @ centres.T - centres @ mean

    def standard(scores: Floats) -> Floats:
        scores = scores / np.sqrt(np.maximum(squares, 1e-9))[:, None]
        return scores / max(scores.std(), 1e-9)

    centres = np.asarray(marks @ phrases) / marks.sum(axis=1, keepdims=True)
    scores = first = standard(products(unit_rows(centres - centres.mean(axis=0))))
    for _ in range(ROUNDS):
        members = scipy.special.softmax(SHARPNESS * scores, axis=1)
        sums = (texts.T @ members).T - members.sum(axis=0)[:, None] * mean
        inner, own = products(sums), members * squares[:, None]
        lengths = (sums**2).sum(axis=1) - members * (2 * inner - own)
        moved = standard((inner - own) / np.sqrt(np.maximum(lengths, 1e-9)))
        scores = OF_CODEBOOK * first + (1 - OF_CODEBOOK) * moved
    return scores.argmax(axis=1)


def _phrases(codebook: Codebook) -> tuple[list[str], Ints]:
    pairs = [
        (phrase, at)
        for at, one in enumerate(codebook)
        for phrase in (one.words, one.description, *one.examples)
        if phrase
    ]
    return [phrase for phrase, _ in pairs], np.array([at for _, at in pairs])
