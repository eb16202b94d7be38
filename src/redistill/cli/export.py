"""`redistill export`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import printable


@click.command(short_help="Write a corrected copy of a run's table or pictures.")
@click.argument("run", type=PATH)
@click.option(
    "--out", type=PATH, required=True, metavar="PATH", help="The file or folder to write."
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Also apply the model's label where it is at least this sure, such as 0.9.",
)
@click.option("--soft", is_flag=True, help="Add each row's posterior, as a column p(CLASS) each.")
@shared.source
def export(run: Path, out: Path, threshold: float | None, soft: bool, **source: Any) -> None:
    """Copy the data of RUN with its checked labels applied, and list each change beside it.

    Every other cell and the order of the rows stay as they were. The source is never changed.
    """
    from redistill.cli.terminal import Terminal
    from redistill.export.job import export as export_run
    from redistill.runs.reopening import reopen

    with Terminal() as terminal:
        reopened = reopen(run, terminal.observer, **source)
        exported = export_run(reopened, out, terminal.observer, threshold=threshold, soft=soft)
    if not exported.changes and threshold is None and not soft:
        terminal.warn(
            "No checked row changes a label, so the copy is the same as its source. "
            "Check rows with `redistill review`, or pass --threshold to apply the model's labels."
        )
    click.echo(printable(f"{exported}\nCopy     {exported.out}\nChanges  {exported.record}"))
