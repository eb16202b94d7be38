"""What the checking has come to so far."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from redistill.checks.asking import FIRST_CHECKS
from redistill.checks.decisions import DROP, SKIP
from redistill.checks.ledger import Ledger
from redistill.intervals import STALE
from redistill.report.headline import about_checks, check_figures, test_figures
from redistill.tables.names import counted

HALF_OF_GAIN = 80  # So many checks bring half of all that checks can teach.
WORTH_A_ROUND = 0.005


def tally(ledger: Ledger, rows: int) -> dict[str, int]:
    labels = ledger.labels()
    given = {at: ledger.decided[at].row.given for at in labels}
    judged = {at for at in labels if given[at] or ledger.cells.blank_is_label}
    changed = {at for at in judged if labels[at] != given[at]}
    actions = Counter(decision.action for decision in ledger.decided.values())
    rounds = len(labels) // FIRST_CHECKS + 1
    return {
        "rows": rows,
        "checked": len(labels),
        "changed": len(changed),
        "filled": len(labels) - len(judged),
        "dropped": actions[DROP],
        "skipped": actions[SKIP],
        "sampled": len(ledger.drawn & labels.keys()),
        "round": rounds,
        "goal": min(rounds * FIRST_CHECKS, rows - actions[DROP] - actions[SKIP]),
    }


def round_done(counts: Mapping[str, int], fitted: int, unfitted: int) -> str:
    """Say so if a round has ended since the model learnt from `fitted` checked rows."""
    checked = counts["checked"]
    has_ended = checked // FIRST_CHECKS > fitted // FIRST_CHECKS or checked == counts["goal"]
    sentence = f"A round is done: {counted(checked, 'row')} checked. Refit to see what it bought."
    return sentence if has_ended and unfitted else ""


def gains(
    counts: Mapping[str, int], summary: Mapping[str, Any] | None, unaided: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Say what the answers bought, by the latest summary and the test scores from before any."""
    deeds = [
        f"{verb} {counted(counts[key], noun)}"
        for key, verb, noun in (
            ("changed", "corrected", "label"),
            ("filled", "labelled", "row"),
            ("dropped", "dropped", "row"),
        )
        if counts[key]
    ] or [f"confirmed {counted(counts['checked'], 'label')}"] * bool(counts["checked"])
    sentence = f"Your answers {' and '.join(deeds)}" if deeds else "Nothing yet"
    if summary is None:
        return {"sentence": f"{sentence}.", "figures": [], "basis": "", "advice": ""}
    tested = list(test_figures(summary))
    if deeds and summary["checks"] and unaided:
        for before, after in zip(
            test_figures({**summary, "test": unaided}), tested[:1], strict=False
        ):
            name = after.name.replace("Test", "test")
            sentence += (
                f", and {name} stayed at {after.value}"
                if before.value == after.value
                else f", and took {name} from {before.value} to {after.value}"
            )
    figures = [*tested[:1], *check_figures(summary)]
    return {
        "sentence": f"{sentence}.",
        "figures": [(figure.name, figure.value, figure.detail) for figure in figures],
        "basis": about_checks(summary) or "",
        "advice": advice(summary),
    }


def advice(summary: Mapping[str, Any]) -> str:
    """Say what another round is likely to buy, and whether to go on."""
    if not (checks := summary["checks"]):
        return ""
    done, drawn, measured = (
        checks["checked"],
        checks["sampled"],
        checks["accuracy"] or checks["noise_rate"],
    )
    if not (more := min(FIRST_CHECKS, summary["rows"] - done)):
        return "Every row is checked."
    if measured is None or checks.get("unmeasured", 0) > STALE:
        return "Go on, under Teach the model: too few rows were drawn to measure anything yet."
    margin = (measured["high"] - measured["low"]) / 2
    narrower = margin * (drawn / (drawn + more)) ** 0.5
    buys, gain = (
        f"narrow the interval from ±{100 * margin:.0f} points to about ±{100 * narrower:.0f}",
        0.0,
    )
    if checks["accuracy"] and (unaided := checks["unchecked_accuracy"]):
        growth = (done + more) / (done + more + HALF_OF_GAIN) * (done + HALF_OF_GAIN) / done - 1
        so_far, room = measured["value"] - unaided["value"], 1 - measured["value"]
        low, gain, high = (min(max(so_far + one, 0) * growth, room) for one in (-margin, 0, margin))
        buys = f"add {100 * low:.1f} to {100 * high:.1f} points to the model, and {buys}"
    verdict = "Go on." if gain >= WORTH_A_ROUND else "You can stop, unless you need firmer figures."
    return f"{verdict} Another {counted(more, 'check')} would likely {buys}."
