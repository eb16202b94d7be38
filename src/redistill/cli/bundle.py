"""`redistill bundle`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import printable


@click.command(short_help="Write a run's model as ONNX, to run without Python.")
@click.argument("run", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FOLDER", help="The folder to write.")
@shared.source
def bundle(run: Path, out: Path, **source: Any) -> None:
    """Write the model of RUN as model.onnx, with bundle.json, any tokenizer and a card.

    The bundle is held against RUN on its own rows first, and is not written if they differ much.
    `predict` and `serve` take it as they take a run.
    """
    from redistill.bundling.job import bundle as bundle_run
    from redistill.cli.terminal import Terminal
    from redistill.runs.reopening import reopen
    from redistill.runs.saved import SavedRun

    with Terminal() as terminal:
        reopened = reopen(run, terminal.observer, **source)
        made = bundle_run(reopened, SavedRun.open(run), out, terminal.observer)
    click.echo(printable(f"{made.card}\nBundle  {made.folder} ({made.size / 1e6:,.1f} MB)"))
