"""A tag for each token. A run keeps a sentence's as one text, and its classes are entity types."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from redistill.arrays import Labels
from redistill.data import Dataset, Draft, SchemaOptions, Table
from redistill.data.infer_schema import Parsed
from redistill.data.labels import merge_spellings
from redistill.errors import InputError
from redistill.inputs.cells import clean_text
from redistill.progress import Progress
from redistill.spans import OUTSIDE, Entity, Sentence, as_label, as_type, in_label, places_of
from redistill.tables.names import counted, quoted
from redistill.tables.tools.export import export_of
from redistill.tasks.task import LabelCells

MOST_TOKENS, MOST_TYPES = 500_000, 100
_OF_OTHER_TASKS = (
    *("text", "features", "votes", "multi_label", "classes", "abstain", "time"),
    *("memory", "cluster", "class_shares", "label_confidence"),
)


class Tags(LabelCells):
    name = option = "tags"
    form = "tags"
    unread = "is not a tagged sentence."

    @classmethod
    def check(cls, options: SchemaOptions) -> None:
        flags = [name for name in _OF_OTHER_TASKS if _is_given(getattr(options, name, None))]
        flags += ["label_kind recorded"] * (getattr(options, "label_kind", None) == "recorded")
        if options.task == cls.option and flags:
            raise InputError(f"--{flags[0].replace('_', '-')} is not for token tags. Leave it out.")

    @classmethod
    def claim(
        cls, options: SchemaOptions, column: str, cells: Sequence[str]
    ) -> Mapping[str, Any] | None:
        if options.task != cls.option:
            if options.retag:
                raise InputError("--retag is for token tags. To rename a class, pass --merge.")
            return None
        cls.check(options)
        pairs = [text.rpartition("=")[::2] for text in options.retag]
        if faulty := [text for text, pair in zip(options.retag, pairs, strict=True) if "" in pair]:
            raise InputError(f"--retag is {faulty[0]!r}. Write it like 'New York=LOC', or 'May=O'.")
        return {"retags": {" ".join(words.split()): as_type(name) for words, name in pairs}}

    def parse(self, table: Table, column: str) -> Parsed:
        return self._parsed(table.cells(column))

    def spelt(self, typed: Sequence[str]) -> list[str]:
        return list(self.merged(self._parsed(typed).labels))

    def misfit(self, label: str, dataset: Dataset, position: int) -> str | None:
        sentence = sentences_of(dataset)[int(np.searchsorted(dataset.positions, position))]
        if clean_text(" ".join(in_label(label)[0])) == clean_text(" ".join(sentence.words)):
            return None
        return (
            "does not have its sentence's words. Copy the given label, and change only its tags, "
            "as in: New/B-LOC York/I-LOC is large ."
        )

    def merged(self, labels: Labels) -> Labels:
        return _renamed(labels, self.merges) if self.merges else labels

    def retagged(self, labels: Labels) -> Labels:
        """A string that is part of a longer entity, or that cuts one, is left as it is."""
        retags = sorted(self.settings["retags"].items(), key=lambda pair: len(pair[0].split()))

        def revised(words: list[str], entities: list[Entity]) -> list[Entity]:
            for string, name in retags:
                for start, stop in places_of(string.split(), words, entities):
                    entities = [one for one in entities if not start <= one.start < stop]
                    entities += [Entity(start, stop, name)] * (name != OUTSIDE)
            return sorted(entities)

        return _each(labels, revised) if retags else labels

    def complete(self, draft: Draft, options: Any, progress: Progress) -> None:
        if not (retags := self.settings["retags"]):
            return
        every = f" {' '.join(word for one in draft.labels for word in in_label(one)[0])} "
        for string, name in retags.items():
            if f" {string} " not in every or name not in (OUTSIDE, *self.classes):
                raise InputError(
                    f"--retag needs words of {draft.name} and one of its types, or O, but it is "
                    f"{quoted([f'{string}={name}'])}. The types are {quoted(self.classes)}."
                )
        draft.unmerged, draft.labels = draft.labels, self.retagged(draft.labels)
        changed = counted(int((draft.labels != draft.unmerged).sum()), "sentence")
        draft.notes.append(f"Retagged {quoted(retags)}, which changes {changed}.")

    def classes_in(self, labels: Iterable[Any]) -> set[str]:
        return {entity.type for label in set(labels) for entity in in_label(label)[1]}

    def find_classes(self, draft: Draft, options: SchemaOptions) -> list[str]:
        export = draft.source and export_of(draft.source.sample)
        if not (export and export.tagged and draft.schema.label in export.questions):
            raise InputError(
                f"{draft.name} holds no token tags. --task tags reads CoNLL, lists named tokens "
                "and ner_tags, and the spans of doccano, Prodigy and Label Studio."
            )
        if (tokens := sum(len(label.split()) for label in draft.labels)) > MOST_TOKENS:
            raise InputError(
                f"{draft.name} has {tokens:,} tagged tokens, over the limit of {MOST_TOKENS:,}. "
                "Fit a part of it, and judge the rest with `redistill audit`."
            )
        if not 0 < len(types := self.classes_in(draft.labels)) <= MOST_TYPES:
            raise InputError(
                f"{draft.name} has {counted(len(types), 'type')} of entity in "
                f"{draft.schema.label!r}, and a fit needs 1 to {MOST_TYPES}. Check --label."
            )
        return sorted(types)

    def describe(self, draft: Draft, options: SchemaOptions) -> None:
        entities = sum(len(in_label(label)[1]) for label in draft.labels)
        draft.notes.append(
            f"Tags: {draft.schema.label!r}, with {entities:,} entities of the types "
            f"{quoted(draft.schema.classes)}. Each sentence is a row."
        )
        super().describe(draft, options)

    def _parsed(self, cells: Sequence[str]) -> Parsed:
        """Give each type one spelling."""
        typed = [entity.type for cell in cells for entity in in_label(cell)[1]]
        spelt, notes = merge_spellings(typed, self.classes)
        return Parsed(_renamed(cells, dict(zip(typed, spelt, strict=True))), notes=notes)


def sentences_of(dataset: Dataset) -> list[Sentence]:
    [sentences] = dataset.inputs.values()
    return sentences


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, tuple) else value is not None


def _renamed(labels: Iterable[str], names: Mapping[str, str]) -> Labels:
    return _each(labels, lambda _, own: [x._replace(type=names.get(x.type) or x.type) for x in own])


def _each(labels: Iterable[str], revise: Callable[[list[str], list[Entity]], Any]) -> Labels:
    read = map(in_label, labels)
    return np.array([as_label(words, revise(words, entities)) for words, entities in read], object)
