"""Fitting, predicting and scoring tagged sentences. Probabilities are (n_tokens, n_tags)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Labels
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.evidence.tags import Sentences
from redistill.evidence.transition import shrunk_transition
from redistill.figures.entities import Matches, compare_taggers
from redistill.figures.result import FitResult
from redistill.intervals import Sample
from redistill.records import ItemFeatures, Records
from redistill.spans import Entity, Sentence, in_label, tag_set, tags_of
from redistill.tasks.tags import sentences_of
from redistill.tasks.task import Earlier, LabelFit, Scores, Trusted


class TagFit(LabelFit):
    """Its classes are the tags of the run's types."""

    further_columns = ("tags", "entities")

    def __init__(self, cells: Any) -> None:
        self.cells, self.classes = cells, tag_set(cells.classes)

    def estimator(self, scoring: str) -> Any:
        from redistill.estimators.tagger import Tagger

        if scoring != "accuracy":
            raise InputError("Token tags are scored by entity F1. Drop --scoring.")
        return Tagger(self.classes)

    def records(self, dataset: Dataset) -> Records:
        return Records.of(sentence.bounds for sentence in sentences_of(dataset))

    def fit_arguments(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        words = [sentence.words for sentence in sentences_of(dataset)]
        return super().fit_arguments(dataset, trusted) | {"words": words}

    def with_examples(self, arguments: dict[str, Any], labels: Labels) -> dict[str, Any]:
        words = [*arguments["words"], *(in_label(label)[0] for label in labels)]
        return super().with_examples(arguments, labels) | {"words": words}

    def predict(self, estimator: Any, features: Any) -> dict[str, Labels]:
        """`entities` has each one's `type` and `text`, and its `start` and `end` in characters."""
        if not isinstance(features, ItemFeatures):  # No rows, but the columns are asked for.
            features = ItemFeatures(Records.of(["_"]), features, [Sentence.of_text("_")])
        sentences, proba = self._predicted(estimator, features)
        chain, split = sentences.chain(proba.T), sentences.records.split
        entities = sentences.entities(chain.best)
        found: dict[str, list[Any]] = {
            "tags": [
                tags_of(own, len(w)) for own, w in zip(entities, sentences.words, strict=True)
            ],
            "entities": list(map(_described, features.inputs, entities)),
            **{
                f"p({tag})": [one.round(6).tolist() for one in split(own)]
                for tag, own in zip(self.classes, proba.T.astype(float), strict=True)
            },
        }
        return {
            "predicted": sentences.labels(chain.best),
            "confidence": chain.chance_of(chain.best),
            **{name: np.fromiter(cells, object, len(cells)) for name, cells in found.items()},
        }

    def matrix(self, columns: Sequence[Labels]) -> Floats:
        return np.column_stack([np.concatenate([[], *column]) for column in columns])

    def score(self, result: FitResult, features: Any, labels: Labels, scoring: str) -> Scores:
        true, scores, matches = [in_label(one)[1] for one in labels], dict[str, Any](), []
        for prefix, model in (("", result.model), ("plain_", result.plain)):
            sentences, proba = self._predicted(model, features)
            matches.append(Matches.of(sentences.entities(sentences.chain(proba.T).best), true))
            scores |= {prefix + name: value for name, value in matches[-1].scores().items()}
        (ours, plain), everyone = matches, Sample.of(np.ones(len(labels)))
        return {"rows": len(labels), **scores}, compare_taggers(ours, plain, everyone, "test set")

    def judge_probabilities(
        self, proba: Floats, arguments: dict[str, Any], **how: Any
    ) -> FitResult:
        from redistill.estimators.tagger import fitting_of

        return fitting_of(self.classes, arguments, how["random_state"]).judge_held_out(proba)

    def noise_of(self, lines: pd.DataFrame, model: Any) -> Floats:
        """Return the transition matrix from each sentence's likeliest tags to its given ones."""
        lines = lines[lines.given.notna()]
        sentences = Sentences([in_label(label)[0] for label in lines.given], self.classes)
        counts = np.zeros((len(self.classes),) * 2)
        np.add.at(
            counts, tuple(sentences.codes(lines[n].tolist()) for n in ("suggested", "given")), 1
        )
        return shrunk_transition(counts)

    def judge_batch(
        self, predicted: Floats, arguments: dict[str, Any], earlier: Earlier
    ) -> FitResult:
        from redistill.estimators.tagger import fitting_of

        noise = pd.DataFrame(earlier.noise, earlier.classes, earlier.classes)
        noise = noise.reindex(self.classes, columns=self.classes, fill_value=0)
        fitting = fitting_of(self.classes, arguments)
        return fitting.judge_batch(
            predicted, noise.to_numpy(float), has_drifted=earlier.has_drifted
        )

    def _predicted(self, model: Any, features: ItemFeatures) -> tuple[Sentences, Floats]:
        sentences = Sentences([sentence.words for sentence in features.inputs], self.classes)
        if not len(features.matrix):
            return sentences, np.zeros((0, len(self.classes)))
        return sentences, model.predict_proba(features.matrix)


def _described(sentence: Sentence, entities: Sequence[Entity]) -> list[dict[str, Any]]:
    places = zip(entities, map(sentence.characters, entities), strict=True)
    return [
        {"type": entity.type, "text": sentence[start:end], "start": start, "end": end}
        for entity, (start, end) in places
    ]
