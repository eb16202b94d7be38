"""What the answers leave to settle, and what they show of their reviewers."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import pandas as pd

from redistill.checks.decisions import DROP, LABEL, Decision
from redistill.checks.ledger import DISAGREEMENT, LAPSED, Ledger
from redistill.intervals import Estimate

COLUMNS = ["id", "why", "given", "answers", "in_force"]


def disputes(ledger: Ledger) -> pd.DataFrame:
    """Return the lines of `disputes.csv`: every row with an answer that is not in force."""
    standing, lines = ledger.standing, []
    for at, why in (
        {**dict.fromkeys(standing.disagreements, DISAGREEMENT), **standing.aside}
    ).items():
        key, answers = ledger.finder.key(at), in_words(ledger.decisions(at))
        lines.append(
            (
                key.id,
                why,
                key.given,
                answers,
                "drop" if at in standing.dropped else standing.labels.get(at),
            )
        )
    lapsed = (answers for answers in ledger.lapsed.values() if answers)
    lines += [(own[-1].row.id, LAPSED, own[-1].row.given, in_words(own), None) for own in lapsed]
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object)


def in_words(decisions: list[Decision]) -> str:
    """Give each reviewer's last answer."""
    last = {one.reviewer: one for one in decisions if one.action in (LABEL, DROP)}
    said = {
        name: "drop" if one.action == DROP else one.label or "none" for name, one in last.items()
    }
    return "; ".join(f"{name}: " * bool(name) + answer for name, answer in said.items())


def about_reviewers(ledger: Ledger | None) -> dict[str, Any] | None:
    """Return the summary's `reviewers`."""
    if ledger is None or not (ledger.decided or any(ledger.lapsed.values())):
        return None
    panel = ledger.standing.panel
    names = ({one.reviewer for one in ledger.decisions(at)} - {""} for at in ledger.decided)
    each = []
    for name, answers in sorted(Counter(name for own in names for name in own).items()):
        wrong, shared = panel.errors.get(name, (0.0, 0))
        rate = asdict(Estimate.wilson(wrong / shared, shared)) if shared else None
        each.append({"name": name, "answers": answers, "shared": shared, "error_rate": rate})
    return {
        "each": each,
        "shared": len(panel.chances),
        "agreement": panel.agreement and asdict(panel.agreement),
        "disputes": dict(Counter(disputes(ledger).why)),
    }
