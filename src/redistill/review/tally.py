"""What the checking has come to so far."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from redistill.runs.checks.decisions import DROP, SKIP
from redistill.runs.checks.ledger import Ledger
from redistill.search.verdict import FEWEST_ROWS


def tally(ledger: Ledger, rows: int) -> dict[str, int]:
    labels = ledger.labels()
    given = {at: ledger.decided[at].row.given for at in labels}
    judged = {at for at in labels if given[at] or ledger.task.blank_is_label}
    changed = {at for at in judged if labels[at] != given[at]}
    actions = Counter(decision.action for decision in ledger.decided.values())
    return {
        "rows": rows,
        "checked": len(labels),
        "changed": len(changed),
        "filled": len(labels) - len(judged),
        "dropped": actions[DROP],
        "skipped": actions[SKIP],
        "sampled": len(ledger.drawn & labels.keys()),
        "sampledLabelled": len(ledger.drawn & judged),
        "sampledWrong": len(ledger.drawn & changed),
        "fewestSampled": FEWEST_ROWS,
    }


def figures_of(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of a run's summary that the page shows."""
    test = summary["test"] or {}
    return {
        "title": summary["title"],
        "checks": summary.get("checks"),
        "flagged": summary["flagged"],
        "testScore": test.get("accuracy", test.get("mean_average_precision")),
    }
