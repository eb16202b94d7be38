"""`redistill withdraw`."""

from pathlib import Path

import click

from redistill.cli.options import PATH


@click.command(short_help="Take back some of the answers that a run keeps.")
@click.argument("run", type=PATH)
@click.option("--id", "ids", multiple=True, metavar="ID", help="A row's id. May be repeated.")
@click.option(
    "--reviewer",
    "reviewers",
    multiple=True,
    metavar="NAME",
    help="A reviewer, or the name of a file of --checked without its ending. May be repeated.",
)
def withdraw(run: Path, ids: tuple[str, ...], reviewers: tuple[str, ...]) -> None:
    """Withdraw the answers in RUN to some rows, or those of some reviewers, or both at once.

    They stay withdrawn even if their file is passed again.
    """
    from redistill.checks import withdrawing
    from redistill.runs.manifest import read_manifest

    read_manifest(run)
    count = withdrawing.withdraw(run, ids, reviewers)
    click.echo(f"Answers withdrawn: {count:,}. Fit again for the model to forget them.")
