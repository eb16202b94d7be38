"""Texts with no labels, and a codebook. Each text's label is the class that it matches best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from redistill.arrays import Ints, Labels, Matrix
from redistill.data import Dataset, Draft, SchemaOptions, Source
from redistill.data.codebook import Codebook
from redistill.errors import InputError
from redistill.figures.noise_range import UNKNOWN
from redistill.figures.result import FitResult
from redistill.figures.verdict import Verdict
from redistill.inputs import TEXT, fit_encoder
from redistill.inputs.text_views import ViewsEncoder
from redistill.models.matching import best_matches
from redistill.progress import Progress
from redistill.tasks.classes import Classes, ClassFit
from redistill.tasks.task import ClassValues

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
        described = dict.fromkeys(texts, phrases)
        views = [(encoded.features, encoder.encode(described).features)]
        if isinstance(reader := encoder.blocks[0].encoder, ViewsEncoder):
            views.append(
                (reader.published([*inputs.values()]), reader.published([*described.values()]))
            )
        names = np.array([one.name for one in options.classes], dtype=object)
        draft.labels = names[best_matches(views, owners)]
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


def _phrases(codebook: Codebook) -> tuple[list[str], Ints]:
    pairs = [
        (phrase, at)
        for at, one in enumerate(codebook)
        for phrase in (one.words, one.description, *one.examples)
        if phrase
    ]
    return [phrase for phrase, _ in pairs], np.array([at for _, at in pairs])
