"""`redistill label`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import command, printable


@click.command(short_help="Label rows with a language model, by a codebook.")
@click.argument("data", type=PATH)
@shared.codebook(required=True)
@shared.language_model
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The labelled copy to write.")
@click.option(
    "--rows",
    type=click.IntRange(1),
    metavar="N",
    help="Label only the N rows that teach the most. All by default.",
)
@click.option("--label", metavar="COL", help="A column of labels, whose empty cells are filled.")
@shared.columns
@shared.encoder
@shared.table
@shared.seed
def label(data: Path, out: Path, rows: int | None, dry_run: bool, **flags: Any) -> None:
    """Copy DATA, with a model's label for each row that has none.

    DATA is a table, or a folder of pictures. Each reply is kept beside --out as it comes, so the
    same command goes on where it stopped. Any key is read from OPENAI_API_KEY.
    """
    from redistill.cli.terminal import Terminal
    from redistill.labelling.endpoint import Endpoint
    from redistill.labelling.label import Labelling
    from redistill.runs.options import FitOptions

    endpoint = Endpoint(*map(flags.pop, ("endpoint", "model", "workers", "timeout")))
    with Terminal() as terminal:
        job = Labelling.of(data, FitOptions(**flags), endpoint, out, rows, terminal.observer)
        if dry_run:
            return click.echo(printable(job.requests.preview()))
        tally = job.requests.send(terminal.observer)
        terminal.observer.hear(job.write(tally))
    click.echo(str(tally))
    if tally.failed:
        raise job.requests.failure(f"{tally.failed:,} of the rows", tally.cause)
    if not any(reply.label for reply in tally.replies.values()):
        raise click.ClickException("No reply named a class. See --dry-run, or try another --model.")
    fit = command("fit", out, "--classes", flags["classes"])
    return click.echo(printable(f"Copy  {out}\nNext  {fit}"))
