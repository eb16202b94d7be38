"""Taking answers back. They stay in the logs, and no longer count."""

from collections.abc import Collection
from pathlib import Path

from redistill.checks.decisions import (
    CHECKED_FILE,
    DECISIONS,
    DROP,
    LABEL,
    REVERT,
    SKIP,
    Decision,
    append,
    read_log,
)
from redistill.errors import InputError
from redistill.tables.names import quoted


def withdraw(folder: Path, ids: Collection[str], reviewers: Collection[str]) -> int:
    """Withdraw the answers to any of `ids` by any of `reviewers`. An empty one stands for all."""
    if not (ids or reviewers):
        raise InputError("Name the answers to withdraw, by --id or by --reviewer.")
    decisions = [
        one for name in (CHECKED_FILE, DECISIONS) for one in read_log(folder / name).decisions
    ]
    gone = {(one.row.hash, one.step) for one in decisions if one.action == REVERT}
    answers = [
        one
        for one in decisions
        if one.action in (LABEL, DROP, SKIP) and (one.row.hash, one.time) not in gone
    ]
    for flag, wanted, known in (
        ("--id", ids, {one.row.id for one in answers}),
        ("--reviewer", reviewers, {one.reviewer for one in answers}),
    ):
        if unknown := sorted({*wanted} - known):
            raise InputError(
                f"{folder} has no answer for {flag} {quoted(unknown)}. Nothing was withdrawn. "
                f"It has {quoted(sorted(known - {''})) or 'none'}."
            )
    taken = [
        Decision(REVERT, one.row, step=one.time)
        for one in answers
        if one.row.id in (ids or [one.row.id]) and one.reviewer in (reviewers or [one.reviewer])
    ]
    append(folder / DECISIONS, taken)
    return len(taken)
