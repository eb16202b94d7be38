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
    from redistill.cli.terminal import Terminal
    from redistill.runs.demo import fit_demo
    from redistill.runs.folder import require_free
    from redistill.workflow import publish

    require_free(out)
    with Terminal() as terminal:
        summary = publish(fit_demo(terminal.observer, out), out)
    terminal.conclude(summary, out)
