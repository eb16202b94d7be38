"""The answers that files of `--checked` add to those which a run has kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from redistill.checks.checked_file import Line, decisions_of, read_checked, warnings_of
from redistill.checks.decisions import DISPUTE, DROP, LABEL, Decision
from redistill.checks.examples import are_examples, read_examples
from redistill.checks.row_keys import RowFinder
from redistill.errors import InputError
from redistill.tables.formats import as_path
from redistill.tables.names import counted, quoted

FARTHEST_SHIFT, BY_CHANCE = 1000, 1e-4


@dataclass(eq=False)
class Imported:
    decisions: list[Decision]  # The new ones.
    examples: list[pd.DataFrame]
    notes: list[str]
    warnings: list[str]


def sources_of(checked: Any) -> list[Any]:
    return (
        [] if checked is None else list(checked) if isinstance(checked, list | tuple) else [checked]
    )


def import_checked(checked: Any, finder: RowFinder, kept: Sequence[Decision]) -> Imported:
    """Read each file, whose name is its reviewer's unless it has a column `reviewer`.

    A line that the run has `kept` already is not read again, so it goes on following its row.
    """
    sources, found = sources_of(checked), Imported([], [], [], [])
    by_name = {(one.reviewer, one.row.id, one.has_fingerprint): one for one in kept}
    latest: dict[tuple[str, int | None], Decision] = {}
    for source, reviewer in zip(sources, _reviewers(sources), strict=True):
        table = read_checked(source, finder.dataset)
        if are_examples(table, finder.dataset.schema):
            decisions, examples = read_examples(table, finder, reviewer)
            latest |= {(reviewer, one.row.position): one for one in decisions}
            found.examples.append(examples)
            continue
        lines = Line.all_of(table, finder.dataset.schema, reviewer)
        if not (answered := [line for line in lines if line.is_answered]):
            raise InputError(f"{table.name} holds no checked label. Fill in its column of labels.")
        earlier = [by_name.get((one.reviewer, one.id, bool(one.hash))) for one in answered]
        pairs = list(zip(answered, earlier, strict=True))
        new = [line for line, old in pairs if line.hash or not _is_same(line, old)]
        _require_same_rows(table.name, finder, [line for line in new if not line.hash], earlier)
        decisions, lost = decisions_of(new, finder)
        if not decisions and len(new) == len(answered) and not any(earlier):
            raise InputError(
                f"{table.name}: none of its rows is among those fitted. If it is a queue, and the "
                "data is the same but read with other flags, delete its 'fingerprint' column to go "
                "by id."
            )
        is_kept = {line.id for line, old in pairs if _is_same(line, old)}
        latest |= {(one.reviewer, one.row.position): one for one in decisions}
        found.warnings += warnings_of(
            table.name, lines, [one for one in lost if one not in is_kept]
        )
        if not any(line.sampled or line.chance or line.reason for line in lines):
            found.notes.append(
                f"{table.name} teaches the model, and measures nothing. If its rows were drawn at "
                "random, add a column 'sampled' of yes, and it will measure too."
            )
    standing = {(one.reviewer, finder.find(one.row)): _said(one) for one in kept}
    new_ones = [one for key, one in latest.items() if standing.get(key) != _said(one)]
    found.decisions = sorted(finder.with_what_was_seen(new_ones), key=lambda one: one.time)
    return found


def _said(decision: Decision) -> tuple[str, str | None, str, str]:
    """A queue that asks about a relabelled row has its new label, and so gives a new answer."""
    given = decision.row.given * (decision.reason == DISPUTE)
    return decision.action, decision.label, decision.reason, given


def _is_same(line: Line, old: Decision | None) -> bool:
    said = (DROP, None) if line.drop else (LABEL, line.label)
    return old is not None and (old.action, old.label, old.reason) == (*said, line.why)


def _reviewers(sources: Sequence[Any]) -> list[str]:
    """Name each file by its stem, with its folder's name where two have the same."""
    paths = [as_path(source) for source in sources]
    stems = Counter(_stem(path) for path in paths if path)
    return [
        f"checked {at + 1}" * (len(paths) > 1)
        if path is None
        else f"{path.absolute().parent.name}/" * (stems[_stem(path)] > 1) + _stem(path)
        for at, path in enumerate(paths)
    ]


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _require_same_rows(
    name: str, finder: RowFinder, new: Sequence[Line], earlier: Sequence[Decision | None]
) -> None:
    """Refuse new lines that go by row numbers, if those numbers have come to mean other rows."""
    dataset = finder.dataset
    if not new or finder.has_own_ids or not all(line.id.isdecimal() for line in new):
        return
    cure = (
        "Give the data a column of ids, or check rows through `redistill review RUN --queue FILE`."
    )
    found = {old.row.id: finder.find(old.row) for old in earlier if old}
    if moved := [one for one, at in found.items() if at is not None and str(at + 1) != one]:
        raise InputError(
            f"{name} goes by row numbers, and rows such as {quoted(moved, 2)} have moved since it "
            f"was first used, so its {counted(len(new), 'new line')} could mean other rows. {cure}"
        )
    numbers, answers = np.array([int(line.id) - 1 for line in new]), [line.label for line in new]
    labels = pd.Series(dataset.labels, dataset.positions).astype(str)
    shifts = np.arange(-FARTHEST_SHIFT, FARTHEST_SHIFT + 1)
    codes, names = pd.factorize(labels, use_na_sentinel=False)
    near = pd.Series(codes, dataset.positions).reindex((numbers[:200] + shifts[:, None]).ravel())
    hits = (
        near.to_numpy().reshape(len(shifts), -1) == names.get_indexer(pd.Index(answers[:200]))
    ).sum(axis=1)
    chance, tried = np.bincount(codes).max() / len(codes), min(len(new), 200)
    is_clear = scipy.stats.binom.sf(hits.max() - 1, tried, chance) * len(shifts) < BY_CHANCE
    # Sorted or periodic labels agree at many shifts.
    is_alone = np.count_nonzero(hits > 0.75 * hits.max()) == 1
    if is_clear and is_alone and hits[FARTHEST_SHIFT] < hits.max() / 2:
        raise InputError(
            f"{name} goes by row numbers, and its labels fit the rows that stand "
            f"{shifts[hits.argmax()]:+} from those that it names, as if rows had been added or "
            f"removed above them. {cure}"
        )
