"""How a command that makes a run ends."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from redistill.cli.terminal import Terminal
from redistill.cli.text import command, printable
from redistill.progress import Observer
from redistill.report.headline import (
    UNRELIABLE,
    about_checks,
    about_range,
    has_drifted,
    headline_figures,
    is_open,
    share_figures,
)
from redistill.runs.folder import require_free
from redistill.runs.manifest import (
    ANNOTATORS,
    DISPUTES,
    LABELS,
    PROBLEMS,
    REPORT,
    SKIPPED,
    STRINGS,
    TOKENS,
)
from redistill.runs.record import FittedRun
from redistill.workflow import publish

STYLES = {"helped": "bold green", "worse": "bold red"}
HEADING_WIDTH = 28
GATE_FAILED = 3


def publish_job(
    job: Callable[[Observer], FittedRun],
    out: Path,
    fail_above: float | None = None,
    *,
    as_json: bool = False,
) -> None:
    """Do a job that makes a run, write that to `out`, say what it found, and apply any gate."""
    require_free(out)
    with Terminal() as terminal:
        summary = publish(job(terminal.observer), out)
    console = Console(soft_wrap=True)
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    for line in () if as_json else (Text(), *conclusion(summary, out)):
        console.print(line)
    if fail_above is not None:
        click.echo(f"\n{_gate(summary, fail_above)}", err=True)
        if summary["noise_range"][0] > fail_above:
            raise click.exceptions.Exit(GATE_FAILED)


def _gate(summary: Mapping[str, Any], most: float) -> str:
    low, high = summary["noise_range"]
    found = f"{low:.1%} to {high:.1%} of the labels are wrong"
    if low > most:
        return f"The gate fails: {found}, which is above {100 * most:g}%."
    if high <= most:
        return f"The gate passes: {found}, which is within {100 * most:g}%."
    cure = "State --label-kind, or check" if is_open(summary) else "Check"
    return (
        f"The gate passes, as more than {100 * most:g}% is neither shown nor ruled out: {found}. "
        f"{cure} rows to narrow that."
    )


def conclusion(summary: Mapping[str, Any], out: Path) -> Iterator[Text]:
    """Yield the verdict, the figures that the report leads with, the files, and what to do next."""
    if verdict := summary["verdict"]:
        yield Text(verdict["finding"], style=STYLES.get(verdict["outcome"], "bold"))
        yield Text(verdict["caveat"] + "\n")
    if drift := summary["drift"]:
        for part in drift.values():
            yield Text(printable(part["finding"]), style="bold red" if part["drifted"] else "bold")
        yield Text(f"{UNRELIABLE}\n" * has_drifted(summary))
    for figure in (*headline_figures(summary), *share_figures(summary)):
        yield _line(figure.name, f"{figure.value} ({figure.detail})")
    yield _line("Kind of label", summary["label_kind"]["finding"])
    yield _line("Method", summary["method"])
    if caveat := about_range(summary):
        yield Text(f"\n{caveat}")
    yield Text()
    yield _line("Report", str(out / REPORT))
    yield _line("Labels to check", str(out / LABELS))
    if counts := [f"{kind} {n:,}" for kind, n in summary["problems"]["counts"].items() if n]:
        yield _line("Other problems", f"{out / PROBLEMS} ({', '.join(counts)})")
    reviewers = summary["reviewers"] or {}
    if agreement := reviewers.get("agreement"):
        yield _line(
            "Reviewers agree", f"{agreement['value']:.0%} on {reviewers['shared']:,} shared rows"
        )
    if listed := [f"{why} {n:,}" for why, n in reviewers.get("disputes", {}).items()]:
        yield _line("Answers to settle", f"{out / DISPUTES} ({', '.join(listed)})")
    if entities := summary["entities"]:
        counts = [f"{kind} {own['flagged']:,}" for kind, own in entities["errors"].items()]
        yield _line("Tokens to check", f"{out / TOKENS} ({', '.join(counts)})")
        yield _line("Strings tagged unalike", f"{out / STRINGS} ({entities['inconsistent']:,})")
    if summary["annotators"]:
        yield _line("Annotators", str(out / ANNOTATORS))
    if summary["skipped"]:
        yield _line(f"Left out ({summary['skipped']:,})", str(out / SKIPPED))
    if sentence := about_checks(summary):
        yield Text(f"\n{sentence}")
        yield _line(
            "To check more" if summary["checks"] else "To check rows", command("review", out)
        )
    if summary["checks"]:
        yield _line("For a corrected copy", command("export", out, "--out", "PATH"))
    if summary["promises"]:
        usual = min(summary["promises"], key=lambda one: abs(one["accuracy"] - 0.9))
        accept = command("predict", out, "DATA", "--accuracy", usual["accuracy"])
        yield _line(f"To accept the surest {usual['coverage']:.0%}", accept)
    if summary["unlabelled"] and not is_open(summary):
        fill = command("export", out, "--out", "PATH", "--threshold", 0.9)
        yield _line("To fill in labels", fill)


def _line(heading: str, content: str) -> Text:
    return Text.assemble((f"{heading} ".ljust(HEADING_WIDTH), "dim"), printable(content))
