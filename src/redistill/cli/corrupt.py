"""`redistill corrupt`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH

KINDS = ("random", "hierarchical", "adversarial", "pair", "matrix", "additive", "gross", "swap")


@click.command(short_help="Copy a table with some of its labels made wrong.")
@click.argument("data", type=PATH)
@click.option("--kind", type=click.Choice(KINDS), required=True, help="The kind of error.")
@click.option("--rate", type=float, metavar="P", help="The share of rows to change, from 0 to 1.")
@click.option("--out", type=PATH, required=True, metavar="FILE", help="Where to write the copy.")
@click.option("--label", metavar="COL", help="The column of labels or targets.")
@click.option("--hierarchy", type=PATH, metavar="FILE", help="Each class and its group.")
@click.option("--matrix", type=PATH, metavar="FILE", help="Each class's chance of each label.")
@click.option("--scale", type=float, metavar="S", help="The errors' size, in standard deviations.")
@shared.features
@click.option("--encoder", metavar="NAME", help="The encoder of the adversarial kind's model.")
@shared.table
@shared.seed
def corrupt(data: Path, out: Path, **options: Any) -> None:
    """Copy the table DATA with some labels made wrong, to try a method on known errors.

    \b
    For classes:
      random        any other class
      hierarchical  another class of the same group in --hierarchy
      adversarial   one of the five classes that a model most confuses with it
      pair          the next class, in sorted order
      matrix        by the chances in --matrix, which take the place of --rate
    For numbers:
      additive      Gaussian noise of --scale (1) standard deviations
      gross         up or down by --scale (3) to twice as many
      swap          another row's target
    """
    from redistill.cli.terminal import Terminal
    from redistill.export.corrupt import Corruption, corrupt_file

    with Terminal() as terminal:
        changed, labelled = corrupt_file(data, out, Corruption(**options), terminal.observer)
    terminal.note(
        f"Wrote {out}: {changed:,} of {labelled:,} labels differ ({changed / labelled:.1%})."
    )
