"""How a command that makes a run ends."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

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
from redistill.runs.manifest import ANNOTATORS, LABELS, PROBLEMS, REPORT, SKIPPED
from redistill.runs.record import FittedRun
from redistill.workflow import publish

STYLES = {"helped": "bold green", "worse": "bold red"}
HEADING_WIDTH = 28


def publish_job(job: Callable[[Observer], FittedRun], out: Path) -> None:
    """Do a job that makes a run, write that to `out`, and say what it found."""
    require_free(out)
    with Terminal() as terminal:
        summary = publish(job(terminal.observer), out)
    console = Console(soft_wrap=True)
    console.print()
    for line in conclusion(summary, out):
        console.print(line)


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
    if (summary["checks"] or {}).get("thresholds"):
        yield _line("To accept the sure rows", command("predict", out, "DATA", "--accuracy", 0.9))
    if summary["unlabelled"] and not is_open(summary):
        fill = command("export", out, "--out", "PATH", "--threshold", 0.9)
        yield _line("To fill in labels", fill)


def _line(heading: str, content: str) -> Text:
    return Text.assemble((f"{heading} ".ljust(HEADING_WIDTH), "dim"), printable(content))
