"""What a run shows of tagged sentences: errors by kind, marked where they stand, and strings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.figures.audit import CHECKED, Audit
from redistill.spans import ERRORS, OUTSIDE, Error, errors_between, in_label, places_of, tags_of
from redistill.tasks.classes import ClassView
from redistill.tasks.task import Group, Outcome

TOKENS, STRINGS = "tokens.csv", "strings.csv"
MOST_STRINGS = 100


class TagView(ClassView):
    """A sentence's two likeliest taggings stand where a row's likeliest classes would."""

    plain = "the same encoder's features and usual models, trusting every tag"

    def columns(self, outcome: Outcome, rows: Ints, *, with_top: bool) -> dict[str, Any]:
        fitted: Any = outcome.result.audit
        labels, proba = fitted.top_labels[rows], fitted.top_probabilities[rows]
        is_best = outcome.audit.suggested[rows] == labels[:, 0]
        columns = {
            "confidence": np.where(is_best, proba[:, 0], 1 - outcome.audit.p_wrong[rows]),
            "errors": ["; ".join(_in_words(outcome.audit, row)) for row in rows],
        }
        top = {"top_classes": labels.tolist(), "top_probabilities": proba.tolist()}
        return columns | (top if with_top else {})

    def figures(self, outcome: Outcome) -> dict[str, Any]:
        audit, counts = outcome.audit, Counter[tuple[str, str]]()
        for row in range(len(audit.given)):
            counts.update((one.type, "entities") for one in in_label(audit.given[row])[1])
            for error in _errors(audit, row):
                counts[(error.true or error.given)[0].type, error.kind] += 1
                counts[error.kind, "checked" if audit.status[row] == CHECKED else "flagged"] += 1
        strings = _strings(audit)
        return {
            "classes": len(self.classes),
            "entities": {
                "errors": {k: {n: counts[k, n] for n in ("flagged", "checked")} for k in ERRORS},
                "by_type": [
                    {"name": name} | {kind: counts[name, kind] for kind in ("entities", *ERRORS)}
                    for name in self.classes
                ],
                "inconsistent": len(strings),
                "strings": strings[:MOST_STRINGS],
            },
        }

    def tables(self, outcome: Outcome) -> dict[str, pd.DataFrame]:
        audit, fitted, lines = outcome.audit, vars(outcome.result.audit), []
        for row in np.flatnonzero(outcome.dataset.is_labelled).tolist():
            words, name = in_label(audit.given[row])[0], outcome.dataset.ids[row]
            tags = (
                tags_of(in_label(x[row])[1], len(words)) for x in (audit.given, audit.suggested)
            )
            doubts = fitted["p_wrong_by_token"][row] * (audit.p_wrong[row] > 0)
            tokens = zip(words, *tags, doubts.astype(float).round(6), strict=True)
            lines += [(name, place, *token) for place, token in enumerate(tokens, start=1)]
        names = ["id", "place", "token", "given", "suggested", "p_wrong"]
        strings = pd.DataFrame(_strings(audit), columns=["string", "given", "suggested", "changes"])
        strings["given"] = [", ".join(f"{k} {n}" for k, n in own.items()) for own in strings.given]
        table = pd.DataFrame(lines, columns=names)
        return {
            TOKENS: table.sort_values("p_wrong", ascending=False, kind="stable"),
            STRINGS: strings,
        }

    def confused_classes(self, outcome: Outcome) -> list[tuple[str, str, float]]:
        return []

    def in_order_shown(self, audit: Audit, ranked: Ints) -> Ints:
        return ranked

    def groups(self, outcome: Outcome, ranked: Ints) -> dict[Group, Ints]:
        members: dict[Group, dict[int, None]] = defaultdict(dict)
        for row in ranked[outcome.audit.flagged[ranked]].tolist():
            for error in _errors(outcome.audit, row):
                members["error", (error.kind,)][row] = None
                members["class", ((error.true or error.given)[0].type,)][row] = None
        return {group: np.array([*members[group]]) for group in sorted(members, reverse=True)}

    def example(self, outcome: Outcome, row: int) -> dict[str, Any]:
        """`marked` is the sentence in stretches, each with its given type and any kind of error."""
        (words, given), errors = in_label(outcome.audit.given[row]), _errors(outcome.audit, row)
        stretches = [(-1, "", "")] * len(words)
        for start, stop, name in given:
            stretches[start:stop] = [(start, name, "")] * (stop - start)
        for error in errors:
            for at in (at for one in (*error.given, *error.true) for at in range(*one[:2])):
                stretches[at] = (*stretches[at][:2], error.kind)
        runs = groupby(zip(stretches, words, strict=True), key=lambda pair: pair[0])
        marked = [
            {"text": " ".join(word for _, word in own), "type": name, "error": kind}
            for (_, name, kind), own in runs
        ]
        sides = [
            {"kind": one.kind} | {n: _named(words, getattr(one, n)) for n in ("given", "true")}
            for one in errors
        ]
        return {"marked": marked, "entity_errors": sides}

    def posterior(self, lines: pd.DataFrame) -> Floats:
        raise InputError(f"Soft labels are for classes. The run's {TOKENS} has each token's doubt.")


def _errors(audit: Audit, row: int) -> list[Error]:
    given, suggested = audit.given[row], audit.suggested[row]
    is_changed = given and given != suggested
    return [*errors_between(in_label(given)[1], in_label(suggested)[1])] if is_changed else []


def _named(words: Sequence[str], entities: Sequence[Any]) -> str:
    return ", ".join(f"{' '.join(words[start:stop])} ({name})" for start, stop, name in entities)


def _in_words(audit: Audit, row: int) -> Iterator[str]:
    for error in _errors(audit, row):
        words = in_label(audit.given[row])[0]
        sides = (_named(words, side) for side in (error.given, error.true) if side)
        yield f"{error.kind}: {' → '.join(sides)}"


def _strings(audit: Audit) -> list[dict[str, Any]]:
    """Return the strings that are tagged in several ways, by how many places would change.

    The suggestion is the commonest of the suggested tags, as a string may well be two things.
    """
    rows = [
        (*in_label(a), in_label(b)[1])
        for a, b in zip(audit.given, audit.suggested, strict=True)
        if a
    ]
    by_first: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for words, entities, _ in rows:
        for start, stop, _ in entities:
            by_first[words[start]].add(tuple(words[start:stop]))
    given: dict[str, Counter[str]] = defaultdict(Counter)
    believed: dict[str, Counter[str]] = defaultdict(Counter)
    for words, entities, suggested in rows:
        sides = [{one[:2]: one.type for one in own} for own in (entities, suggested)]
        for own in (one for word in set(words) & by_first.keys() for one in by_first[word]):
            for place in places_of(own, words, entities):
                for tally, types in zip((given, believed), sides, strict=True):
                    tally[" ".join(own)][types.get(place, OUTSIDE)] += 1
    found: list[dict[str, Any]] = []
    for string, counts in sorted(given.items()):
        if len(counts) > 1:
            name, tags = believed[string].most_common(1)[0][0], dict(counts.most_common())
            changes = counts.total() - counts[name]
            found.append({"string": string, "given": tags, "suggested": name, "changes": changes})
    return sorted(found, key=lambda one: -one["changes"])
