"""`redistill demo`."""

from pathlib import Path

import click

from redistill.cli.options import PATH


@click.command(short_help="See it work on digits with flipped labels. No download.")
@click.option(
    "--out",
    type=PATH,
    default="demo-run",
    show_default=True,
    metavar="RUN",
    help="The run folder to write.",
)
def demo(out: Path) -> None:
    """Fit scikit-learn's digits with flipped labels, and show the true gain."""
    from redistill.cli.conclusion import publish_job
    from redistill.runs.demo import fit_demo

    publish_job(lambda observer: fit_demo(observer, out), out)
