"""Telling how a table holds its votes, from its cells: every tool names the columns its own way."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from redistill.data.schema import SchemaOptions
from redistill.errors import InputError
from redistill.inputs import PICTURE, TEXT, infer_kind
from redistill.tables.lists import listed
from redistill.tables.names import LABEL_NAMES, UNNAMED, name_key, name_words, quoted
from redistill.tables.table import Table

ID_NAMES = ("id", "task", "item", "row")
ANNOTATOR_NAMES = ("annotator", "annotator id", "worker", "worker id", "rater", "rule")
VOTE_NAMES = ("label", "vote", "answer")
_ANNOTATOR_WORDS = {
    *("annotator", "worker", "workerid", "rater", "rule", "judge", "coder", "labeler", "labeller"),
    *("reviewer", "turker", "voter", "expert", "lf", "model", "user", "username", "ann"),
    *("annotators", "workers", "raters"),
}
_VOTE_WORDS = {"label", "labels", "vote", "votes", "answer", "answers", "annotations", "ratings"}
_ITEM_WORDS = {"id", "task", "item", "row", "hit", "hitid", "unit", "example", "sample", "index"}
_NEARLY_ALL, _CLEAR_LEAD = 0.95, 0.1


@dataclass(frozen=True)
class VoteLayout:
    """A line for each vote if it has an `annotator` column, or else a column for each annotator."""

    item: str | None  # None where the lines are the data's rows, in order.
    votes: list[str]
    annotator: str | None = None
    are_lists: bool = False  # Each cell of these columns lists all of one row's.

    @property
    def columns(self) -> list[str]:
        return [*self.votes, *filter(None, [self.annotator])]

    @property
    def is_long(self) -> bool:
        return self.annotator is not None and not self.are_lists

    def __str__(self) -> str:
        rows = "in the order of the rows" if self.item is None else f"on the row in {self.item!r}"
        if self.are_lists:
            by = f"by {self.annotator!r}" if self.annotator else "with an annotator for each place"
            return f"Votes are read from the lists in {self.votes[0]!r}, {by}, {rows}."
        if self.annotator is None:
            return f"Votes are read from a column for each annotator, {rows}: {quoted(self.votes)}."
        return f"Votes are read from {self.votes[0]!r}, by {self.annotator!r}, {rows}."


class VoteTable:
    """`ids` are the data's if the votes have a file of their own, and None if it is the data's."""

    def __init__(self, table: Table, options: SchemaOptions, ids: Collection[str] | None) -> None:
        self.table, self._options, self._ids, self._lines = table, options, ids, len(table)
        own = options.columns if ids is None else [options.id, *options.ignore]
        others = {table.match(name) for name in own if name and name != options.label}
        self._free = [name for name in table.columns if name not in others]

    def layout(self, id_column: str | None, label: str = "") -> VoteLayout:
        """`id_column` and `label` are the data's, whose names the votes may share."""
        table, options = self.table, self._options
        usual = (id_column or "", *ID_NAMES), ANNOTATOR_NAMES, (*VOTE_NAMES, label)
        item, who, vote = (self._first(list(filter(None, names))) for names in usual)
        is_named = options.annotator or options.vote_id or options.vote_label
        if item and who and vote and not is_named and self._ids is not None:
            return VoteLayout(item, [vote], who)
        if not table.dialect.rules.finds_vote_layouts:
            raise self._unclear("which columns hold the votes", "a new fit's --annotator")
        named = [table.find(name, "--annotator") for name in options.annotator]
        vote = table.find(options.vote_label, "--vote-label") if options.vote_label else None
        if options.vote_id is not None:
            item = table.find(options.vote_id, "--vote-id")
        else:
            item = self._own_item() if self._ids is None else self._item_among_ids(id_column)
        in_order = None if self._ids is None else item
        if len(named) < 2 and (lists := self._lists(vote, named)):
            return replace(lists, item=in_order)
        if len(named) > 1:
            return VoteLayout(in_order, named)
        free = [name for name in self._free if name != item]
        hinted = [name for name in free if _ANNOTATOR_WORDS & set(_words(name))]
        if not (named or vote) and len(family := self._alike(hinted)) > 1:
            return VoteLayout(in_order, family)
        repeats = item is not None and self._distinct(item) <= 0.75 * len(table)
        if named or vote or repeats or self._first(ANNOTATOR_NAMES):
            return self._long(item, free, named[0] if named else None, vote, hinted)
        if family := self._wide(free):
            return VoteLayout(in_order, family)
        raise self._unclear("which columns hold the votes", "--annotator, once for each")

    def _lists(self, vote: str | None, named: list[str]) -> VoteLayout | None:
        """Find a column with a list of each row's votes, and any that lists who gave them."""
        starts = {c: [listed(cell) for cell in self.table.sample(c, 50)] for c in self._free}
        lists = [c for c, own in starts.items() if all(own) and any(len(x or ()) > 1 for x in own)]
        votes = [c for c in lists if (c == vote if vote else _VOTE_WORDS & set(_words(c)))]
        if len(votes) != 1:
            return None
        others = [c for c in lists if c != votes[0] and _ANNOTATOR_WORDS & set(_words(c))]
        others = [c for c in others if {"id", "ids"} & set(_words(c))] or others
        return VoteLayout(None, votes, next(iter(named or others), None), are_lists=True)

    def _long(
        self,
        item: str | None,
        free: list[str],
        who: str | None,
        vote: str | None,
        hinted: list[str],
    ) -> VoteLayout:
        if item is None:
            raise self._unclear("which column names the row that each vote is on", "--vote-id")
        vote = vote or self._first((*filter(None, [self._options.label]), *VOTE_NAMES), but=who)
        who = who or self._first(ANNOTATOR_NAMES, but=vote)
        if who is None:  # An annotator sees a row once, and sees many rows.
            once = [
                c for c in free if c != vote and self._pairs(item, c) >= _NEARLY_ALL * self._lines
            ]
            once = [c for c in once if c in hinted or self._distinct(c) <= 0.75 * self._lines]
            who = min([c for c in once if c in hinted] or once, key=self._distinct, default=None)
        if who is None:
            raise self._unclear("which column names the annotator", "--annotator")
        if vote is None:  # Votes on one row agree more than chance would have them.
            few = [c for c in free if c != who and 1 < self._distinct(c) <= self._lines / 2]
            few = [c for c in few if self._pairs(who, c) > self._distinct(who)] or few
            varying = [c for c in few if self._pairs(item, c) > self._distinct(item)]
            plain = varying or [c for c in few if not self._is_rich(c)]
            ranked = sorted(((self._agreement(item, c), c) for c in plain), reverse=True)
            if not ranked or (len(ranked) > 1 and ranked[0][0] < ranked[1][0] + _CLEAR_LEAD):
                raise self._unclear("which column holds the votes", "--vote-label")
            vote = ranked[0][1]
        return VoteLayout(item, [vote], who)

    def _wide(self, free: list[str]) -> list[str]:
        """Prefer columns that share a stem, such as `a1` and `a2`, to those that share values."""
        if self._ids is None:  # The data's own label is no annotator.
            free = [
                c for c in free if name_key(c) not in LABEL_NAMES[0] and c != self._options.label
            ]
        few = [c for c in free if self._is_few(c) and not c.startswith(UNNAMED)]
        stems = Counter(_words(name)[0] for name in few)
        families = [self._alike([c for c in few if _words(c)[0] == stem]) for stem in stems]
        families = [one for one in families if len(one) > 1]
        alike = self._alike(few, by_values=True)
        if self._ids is not None:
            return max([alike, *families], key=len) if len(few) > 1 else few
        are_words = any(
            not re.fullmatch(r"[-\d.]+", v) for name in alike for v in self._values[name]
        )
        if len(families) > 1 or (len(alike) < 2 and not families):
            return []
        return max([alike, *families], key=len) if are_words or not families else families[0]

    def _alike(self, names: list[str], *, by_values: bool = False) -> list[str]:
        """Return the largest set of these columns that draw on one set of labels."""
        names, best = [name for name in names if self._is_few(name)], list[str]()
        for start in names[:50]:
            values, chosen, before = set(self._values[start]), [start], 0
            while len(chosen) > before:
                before = len(chosen)
                chosen = [
                    c for c in names if 2 * len((own := self._values[c]) & values) >= len(own)
                ]
                values = values.union(*(self._values[c] for c in chosen))
            best = max(best, chosen, key=len)
        # A rule votes for one class or is silent, so two rules may have no value in common.
        rules = [c for c in names if len(self._values[c]) == 1 and "" in self._cells[c]]
        return [name for name in names if name in best or (name in rules and not by_values)]

    def _item_among_ids(self, id_column: str | None) -> str | None:
        if named := self._first((*filter(None, [id_column]), *ID_NAMES)):
            return named
        ids = self._ids or ()
        found = [
            c
            for c in self._free
            if sum(v in ids for v in self._values[c]) > 0.9 * len(self._values[c])
        ]
        found = [c for c in found if self._distinct(c) > 10 or self._distinct(c) >= len(ids) / 2]
        # pandas writes its index, from 0, before a table that goes row for row.
        found = [c for c in found if not c.startswith(UNNAMED) or self._values[c] <= set(ids)]
        hinted = [name for name in self._free if _is_item_name(name) and not self._is_few(name)]
        best = max(found, key=lambda c: (_is_item_name(c), self._distinct(c)), default=None)
        return best or next(chain(hinted, filter(self._is_rich, self._free)), None)

    def _own_item(self) -> str | None:
        """Return the column whose repeats repeat the most other columns with them."""
        if self._options.id is not None:
            return self.table.find(self._options.id, "--id")
        names = list(self.table.columns)
        repeated = [name for name in names if 1 < self._distinct(name) < self._lines]

        def rank(item: str) -> tuple[int, bool, int]:
            fixed = sum(self._pairs(item, other) == self._distinct(item) for other in repeated)
            return fixed, _is_item_name(item), self._distinct(item)

        return max(
            (c for c in repeated if _is_item_name(c) or self._is_rich(c)), key=rank, default=None
        )

    @cached_property
    def _cells(self) -> dict[str, list[str]]:
        return {name: [c.strip() for c in self.table.cells(name)] for name in self.table.columns}

    @cached_property
    def _values(self) -> dict[str, set[str]]:
        return {name: set(cells) - {""} for name, cells in self._cells.items()}

    def _distinct(self, column: str) -> int:
        return len(self._values[column]) + ("" in self._cells[column])

    def _pairs(self, one: str, other: str) -> int:
        return len(set(zip(self._cells[one], self._cells[other], strict=True)))

    def _is_few(self, column: str) -> bool:
        count = len(self._values[column])
        return 0 < count <= max(self._lines / 2, 2) and not (count > 20 and self._is_rich(column))

    def _is_rich(self, column: str) -> bool:
        return infer_kind(self.table, column) in (TEXT.name, PICTURE.name)

    def _agreement(self, item: str, column: str) -> float:
        """Return Fleiss' kappa: how far above chance two lines of one item agree in a column."""
        items, cells = self._cells[item], self._cells[column]

        def agreeing(keys: Collection[object]) -> int:
            return sum(count * (count - 1) for count in Counter(keys).values())

        seen = agreeing(list(zip(items, cells, strict=True))) / max(agreeing(items), 1)
        chance = agreeing(cells) / len(cells) ** 2
        return (seen - chance) / (1 - chance)

    def _first(self, names: Sequence[str], but: str | None = None) -> str | None:
        return next((c for c in map(self.table.match, names) if c not in (None, but)), None)

    def _unclear(self, what: str, flag: str) -> InputError:
        return InputError(
            f"{self.table.name}: it is not clear {what}. Name it with {flag}, from "
            f"{quoted(self.table.columns, most=20)}. --votes takes a line for each vote, with the "
            "columns 'id', 'annotator' and 'label', or a column for each annotator."
        )


def _words(name: str) -> list[str]:
    return name_words(re.sub(r"\d+", " ", name))


def _is_item_name(name: str) -> bool:
    words = set(_words(name))
    return bool(words & _ITEM_WORDS) and not words & _ANNOTATOR_WORDS
