"""What the checking has come to so far."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from redistill.runs.checks.decisions import DROP, SKIP
from redistill.runs.checks.ledger import Ledger
from redistill.search.verdict import FEWEST_ROWS


def tally(ledger: Ledger, rows: int) -> dict[str, int]:
    labels = ledger.labels()
    changed = {at for at, label in labels.items() if label != ledger.decided[at].row.given}
    actions = Counter(decision.action for decision in ledger.decided.values())
    return {
        "rows": rows,
        "checked": len(labels),
        "changed": len(changed),
        "dropped": actions[DROP],
        "skipped": actions[SKIP],
        "sampled": len(ledger.drawn & labels.keys()),
        "sampledWrong": len(ledger.drawn & changed),
        "fewestSampled": FEWEST_ROWS,
    }


def figures_of(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of a run's summary that the page shows."""
    return {
        "title": summary["title"],
        "checks": summary.get("checks"),
        "flagged": summary["flagged"],
        "testAccuracy": (summary["test"] or {}).get("accuracy"),
    }
