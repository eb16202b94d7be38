"""`redistill ask`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import printable


@click.command(short_help="Ask a language model about the most doubted rows, and refit.")
@click.argument("run", type=PATH)
@click.option(
    "--rows",
    type=click.IntRange(1),
    required=True,
    metavar="N",
    help="How many rows, counting those that this model has answered before.",
)
@shared.codebook(required=False)
@shared.language_model
@shared.source
def ask(run: Path, rows: int, classes: Path | None, dry_run: bool, **flags: Any) -> None:
    """Get second opinions of the rows of RUN whose labels are doubted most, and learn from them.

    They count for what they prove to be worth. They are no checks, and measure nothing. The run
    keeps them. Any key is read from OPENAI_API_KEY.
    """
    from redistill.cli.conclusion import publish_job
    from redistill.cli.terminal import Terminal
    from redistill.data.codebook import read_codebook
    from redistill.labelling.ask import refitted, second_requests
    from redistill.labelling.endpoint import Endpoint
    from redistill.runs.reopening import reopen

    endpoint = Endpoint(*map(flags.pop, ("endpoint", "model", "workers", "timeout")))
    codebook = read_codebook(classes)
    with Terminal() as terminal:
        reopened = reopen(run, terminal.observer, **flags)
        requests = second_requests(reopened, codebook, endpoint, rows, terminal.observer)
        if dry_run:
            return click.echo(printable(requests.preview()))
        tally = requests.send(terminal.observer)
    click.echo(str(tally))
    if tally.failed:
        raise requests.failure(f"{tally.failed:,} of the rows", tally.cause)
    return publish_job(lambda observer: refitted(reopened, observer), run)
