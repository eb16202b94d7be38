"""`redistill compare`."""

import json
from pathlib import Path

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import printable


@click.command(short_help="Say what changed between two runs or audits.")
@click.argument("before", type=PATH)
@click.argument("after", type=PATH)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="Write every row that was mended, newly flagged or predicted differently, as CSV.",
)
@shared.as_json
def compare(before: Path, after: Path, out: Path | None, as_json: bool) -> None:
    """Give the change from BEFORE to AFTER in wrong labels, accuracy and class shares.

    Rows are matched by their ids if both have a column of them, and otherwise by their content.
    """
    from redistill.report.comparison import Comparison
    from redistill.runs.overwriting import require_replaceable
    from redistill.tables.spreadsheet import write_csv

    found = Comparison.of(before, after)
    if out is not None:
        for run in (before, after):
            require_replaceable(out, [], run)
        write_csv(out, found.rows)
    click.echo(json.dumps(found.to_json(), indent=2) if as_json else printable(str(found)))
    if len(found.rows) and not as_json:
        click.echo(
            printable(f"Every row is in {out}." if out else "For every row, pass --out FILE.")
        )
