"""The labels that annotators gave the rows, as arrays."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data.dataset import Draft
from redistill.data.label_cells import minus_one_warnings, plain_column, plain_labels
from redistill.data.labels import merge_spellings
from redistill.data.schema import SchemaOptions
from redistill.data.vote_sources import Cast, find_votes
from redistill.errors import InputError
from redistill.tables.names import counted, quoted
from redistill.tables.tools.export import Items

THE_TABLE = "(the table)"


@dataclass(frozen=True, eq=False)
class CastVotes:
    """Arrays of shape (n_votes,), sorted by position, annotator and label."""

    positions: Ints  # Of the rows in their source.
    annotators: Ints  # Indices into `names`.
    codes: Ints  # Indices into `classes`.
    names: Labels
    classes: Labels

    @property
    def nbytes(self) -> int:
        return 3 * self.positions.nbytes

    def of(self, position: int) -> list[tuple[str, str]]:
        """Return one row's annotators, each with its label."""
        own = slice(*np.searchsorted(self.positions, [position, position + 1]))
        labels = self.classes[self.codes[own]]
        return list(zip(self.names[self.annotators[own]], labels, strict=True))


def read_votes(draft: Draft, options: SchemaOptions) -> CastVotes:
    """Return the votes on a draft's rows, and add to its notes and warnings.

    A label in the data itself is often their majority, so it counts only where there is no vote.
    """
    label, ids = draft.schema.label or "", draft.ids.tolist()
    table, cast = find_votes(draft, options)
    cast = _plain(cast, draft, by_model=(isinstance(table, Items) and table.export.by_model))
    if not cast:
        raise InputError(f"{table.name} holds no votes. Fill in its column of labels.")
    draft.notes += _describe(cast)
    if draft.source and label in draft.source.sample.columns and table is not draft.source.sample:
        voted = {row for row, _, _ in cast}
        cells = enumerate(
            plain_column(draft.source.take(columns=[label]), label, draft.schema)[0].cells(label)
        )
        own = [
            Cast(row, THE_TABLE, cell) for row, cell in cells if cell.strip() and row not in voted
        ]
        cast += own
        use = f"a vote on the {counted(len(own), 'row')} with no other" if own else "not used"
        draft.notes.append(f"The labels in the column {label!r} are {use}.")
    spelt, merges = merge_spellings([typed for _, _, typed in cast])
    rows = np.array([row for row, _, _ in cast])
    annotators, voters = _numbered([annotator for _, annotator, _ in cast])
    codes, classes = _numbered(spelt.tolist())
    draft.notes += merges
    draft.warnings += minus_one_warnings(classes, are_votes=True)
    pairs, counts = np.unique(rows * len(voters) + annotators, return_counts=True)
    if repeated := [ids[row] for row in np.unique(pairs[counts > 1] // len(voters))]:
        draft.warnings.append(
            f"{table.name}: an annotator voted more than once on {counted(len(repeated), 'row')}, "
            f"with the ids {quoted(repeated)}. A repeated vote counts once, and differing votes "
            "each count."
        )
    rows, annotators, codes = np.unique([rows, annotators, codes], axis=1)
    return CastVotes(rows, annotators, codes, voters, classes)


def _numbered(names: list[str]) -> tuple[Ints, Labels]:
    """Return each name's place among the distinct ones, and those sorted."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array([places[name] for name in names]), np.array(list(places), dtype=object)


def _plain(cast: list[Cast], draft: Draft, *, by_model: bool) -> list[Cast]:
    if not draft.schema.rules.plain_labels:
        return cast
    counts = Counter(vote.label for vote in cast)
    found = plain_labels(counts, draft.schema.abstain, [], by_model=by_model)
    draft.notes += found.notes
    draft.warnings += found.warnings
    votes = (Cast(row, who, found.labels.get(label, label)) for row, who, label in cast)
    return [vote for vote in votes if vote.label.strip()]


def _describe(cast: list[Cast]) -> Iterator[str]:
    counts = Counter(annotator for _, annotator, _ in cast)
    rows = len({row for row, _, _ in cast})
    yield f"Votes: {len(cast):,} by {counted(len(counts), 'annotator')} on {counted(rows, 'row')}."
    if lone := sorted(name for name, count in counts.items() if count == 1):
        yield f"Annotators with a single vote, of whose accuracy little is known: {quoted(lone)}."
