"""What was observed of sentences, as a label for each of their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.evidence.chains import Chain
from redistill.evidence.labels import BLANK
from redistill.records import Records
from redistill.spans import Entity, as_label, entities_in, in_label, tags_of


@dataclass(frozen=True, eq=False)
class Sentences:
    """Their tokens' tags are coded as places in `tags`."""

    words: Sequence[Sequence[str]]
    tags: Sequence[str]

    @cached_property
    def records(self) -> Records:
        return Records.of(self.words)

    def codes(self, labels: Sequence[str | None] | Labels) -> Ints:
        """The tokens of a sentence with no label are `BLANK`, as is an unknown tag."""
        places = {tag: at for at, tag in enumerate(self.tags)}
        every = (
            tags_of(in_label(label)[1], len(words)) if label else [""] * len(words)
            for words, label in zip(self.words, labels, strict=True)
        )
        return np.array([places.get(tag, BLANK) for own in every for tag in own], np.int64)

    def are_known(self, codes: Ints) -> Bools:
        return self.records.sums(codes != BLANK) > 0

    def differ(self, first: Ints, second: Ints) -> Bools:
        return self.records.sums(first != second) > 0

    def entities(self, codes: Ints) -> list[list[Entity]]:
        tags = np.array(self.tags, object)[codes.clip(0)]
        return [entities_in(own) for own in self.records.split(tags)]

    def labels(self, codes: Ints) -> Labels:
        return np.array(list(map(as_label, self.words, self.entities(codes))), object)

    def chain(self, proba: Floats) -> Chain:
        return Chain(proba, self.records, self.tags)
