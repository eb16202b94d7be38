"""Entities as runs of tokens, the tag schemes that spell them, and how two taggings differ.

Inside a run, tags are IOB2, and a sentence's label is its words with their tags: `Li/B-PER left`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

OUTSIDE = "O"
IOB1, IOB2, BIOES, BILOU, IO = "IOB1", "IOB2", "BIOES", "BILOU", "IO"
MISSED, SPURIOUS, WRONG_TYPE, WRONG_EXTENT = ERRORS = (
    "missed",
    "spurious",
    "wrong type",
    "wrong extent",
)
TAG = re.compile(r"O|[BIESLU]-\S.*")
_TAGGED_WORD = re.compile(r"(.+?)/(O|[BI]-[^/]+)")
# Scripts without spaces are read a character at a time. Combining marks stay with their letters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"(?:(?![{_UNSPACED}])[\w\u0300-\u036f\u0590-\u0dff])+|\S")


class Entity(NamedTuple):
    """The tokens from `start` up to `stop`."""

    start: int
    stop: int
    type: str

    def overlaps(self, other: "Entity") -> bool:
        return self.start < other.stop and other.start < self.stop


class Error(NamedTuple):
    """One of `ERRORS`, with the entities on each side that it involves."""

    kind: str
    given: tuple[Entity, ...]
    true: tuple[Entity, ...]


class Sentence(str):
    """A text that knows where each of its tokens starts and stops."""

    bounds: Sequence[tuple[int, int]]

    @classmethod
    def of_text(cls, text: str) -> Self:
        """Part words from punctuation.

        >>> Sentence.of_text("Li's in 北京.").words
        ['Li', "'", 's', 'in', '北', '京', '.']
        """
        sentence = cls(text)
        sentence.bounds = [match.span() for match in _TOKEN.finditer(text)]
        return sentence

    @classmethod
    def of_tokens(cls, tokens: Iterable[str]) -> Self:
        sentence = cls(" ".join(map(as_word, tokens)))
        sentence.bounds = [match.span() for match in re.finditer("[^ ]+", sentence)]
        return sentence

    @property
    def words(self) -> list[str]:
        return [self[start:stop] for start, stop in self.bounds]

    def characters(self, entity: Entity) -> tuple[int, int]:
        return self.bounds[entity.start][0], self.bounds[entity.stop - 1][1]


def as_word(token: str) -> str:
    return "_".join(token.split()) or "_"


def as_type(name: str) -> str:
    return as_word(name.replace("/", " "))


def are_tags(cells: Sequence[str]) -> bool:
    """Nearly all have a scheme's marks, or else many are `O` among the bare names of types."""
    marked, outside = sum(map(bool, map(TAG.fullmatch, cells))), cells.count(OUTSIDE)
    return marked >= 0.9 * len(cells) or (marked == outside >= 0.3 * len(cells))


def entities_in(tags: Sequence[str]) -> list[Entity]:
    """Read any scheme. An inner tag that follows no entity of its type begins one.

    >>> [tuple(one) for one in entities_in(["I-A", "B-A", "E-A", "I-A", "O", "U-B"])]
    [(0, 1, 'A'), (1, 3, 'A'), (3, 4, 'A'), (5, 6, 'B')]
    """
    found: list[Entity] = []
    before = OUTSIDE
    for at, tag in enumerate(tags):
        tag = tag if TAG.fullmatch(tag) else f"I-{tag}"
        if tag[0] in "IEL" and before[0] in "BI" and before[2:] == tag[2:]:
            found[-1] = found[-1]._replace(stop=at + 1)
        elif tag != OUTSIDE:
            found.append(Entity(at, at + 1, as_type(tag[2:])))
        before = tag
    return found


def tags_of(entities: Iterable[Entity], length: int, scheme: str = IOB2) -> list[str]:
    """`entities` are in order, and do not overlap."""
    tags, (last, single) = (
        [OUTSIDE] * length,
        {BIOES: ("E", "S"), BILOU: ("L", "U")}.get(scheme, ("I", "B")),
    )
    for start, stop, name in entities:
        marks = ["B", *["I"] * (stop - start - 2), last] if stop - start > 1 else [single]
        if scheme == IOB1 and not (start and tags[start - 1][2:] == name):
            marks[0] = "I"
        tags[start:stop] = (name if scheme == IO else f"{mark}-{name}" for mark in marks)
    return tags


def scheme_of(sentences: Sequence[Sequence[str]]) -> str:
    """Return the scheme in which most of these sentences' tags are well formed."""
    some = islice((tags for tags in sentences if {*tags} - {OUTSIDE}), 2000)
    found = [(list(tags), entities_in(tags)) for tags in some]
    return max(
        (IOB2, IOB1, BIOES, BILOU, IO),
        key=lambda scheme: sum(tags_of(own, len(tags), scheme) == tags for tags, own in found),
    )


def tag_set(types: Iterable[str]) -> list[str]:
    return [OUTSIDE, *(f"{mark}-{name}" for name in types for mark in "BI")]


def as_label(words: Sequence[str], entities: Iterable[Entity]) -> str:
    """A word outside all entities is left bare, unless it would then look tagged."""
    return " ".join(
        word if tag == OUTSIDE and not _TAGGED_WORD.fullmatch(word) else f"{word}/{tag}"
        for word, tag in zip(words, tags_of(entities, len(words)), strict=True)
    )


def in_label(label: str) -> tuple[list[str], list[Entity]]:
    """Return its words and its entities.

    >>> in_label("Li/B-PER and/or I/O/O")
    (['Li', 'and/or', 'I/O'], [Entity(start=0, stop=1, type='PER')])
    """
    parts = [
        found.groups() if "/" in one and (found := _TAGGED_WORD.fullmatch(one)) else (one, OUTSIDE)
        for one in label.split()
    ]
    return [word for word, _ in parts], entities_in([tag for _, tag in parts])


def places_of(
    string: Sequence[str], words: Sequence[str], entities: Sequence[Entity]
) -> Iterator[tuple[int, int]]:
    """Yield where some words stand in a sentence, unless an entity reaches beyond them there."""
    stop = 0
    for start in (at for at, word in enumerate(words) if word == string[0]):
        own = Entity(start, start + len(string), "")
        is_cut = any(own.overlaps(x) and (x.start < start or x.stop > own.stop) for x in entities)
        if start >= stop and not is_cut and [*words[start : own.stop]] == [*string]:
            yield start, (stop := own.stop)


def errors_between(given: Iterable[Entity], true: Iterable[Entity]) -> Iterator[Error]:
    """Entities that differ and overlap, directly or through others, are one error."""
    given, true = {*given}, {*true}
    runs: list[list[Entity]] = []
    for entity in sorted(given ^ true):
        if runs and any(map(entity.overlaps, runs[-1])):
            runs[-1].append(entity)
        else:
            runs.append([entity])
    for run in runs:
        old, new = (tuple(one for one in run if one in side) for side in (given, true))
        is_retyped = len(run) == 2 and run[0][:2] == run[1][:2]
        changed = WRONG_TYPE if is_retyped else WRONG_EXTENT
        yield Error(MISSED if not old else SPURIOUS if not new else changed, old, new)
