"""`redistill review`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.cli.text import command, printable
from redistill.errors import shell_word


@click.command(short_help="Check the rows that matter most, on a local page or in a spreadsheet.")
@click.argument("run", type=PATH)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port of the page: 8765 by default, or any other if that is taken.",
)
@click.option("--no-browser", is_flag=True, help="Print the page's address without opening it.")
@click.option(
    "--queue",
    type=PATH,
    metavar="FILE",
    help="Write the questions instead: as .csv for a spreadsheet, or .json for Label Studio.",
)
@click.option(
    "--rows",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    metavar="N",
    help="How many questions --queue holds.",
)
@click.option("--reviewer", default="", metavar="NAME", help="Who answers. The page also asks.")
@shared.source
def review(
    run: Path,
    port: int | None,
    no_browser: bool,
    queue: Path | None,
    rows: int,
    reviewer: str,
    **source: Any,
) -> None:
    """Open a page on this machine that asks about one row of RUN at a time.

    Each answer is saved in RUN at once. A refit, on the page or by `redistill fit` into the same
    folder, learns from the answers how the other labels go wrong.
    """
    from redistill.cli.terminal import Terminal
    from redistill.review import Session, open_run, server_for
    from redistill.review.queue import write_queue
    from redistill.workflow import publish

    with Terminal() as terminal:
        reopened = open_run(run, terminal.observer, **source)
        if queue is not None:
            questions = write_queue(reopened, queue, rows, reviewer.strip())
            advice = _advice(
                queue,
                questions,
                reopened.ledger().cells.settings.get("separator"),
                reopened.command,
            )
            click.echo(printable(advice))
            return
        session = Session(
            reopened, publish, terminal.progress, reviewer=reviewer.strip(), learns=True
        )
    server = server_for(session, port, browser=not no_browser)
    click.echo(f"Review at {server.address}\nEach answer is saved at once. Stop with Ctrl-C.")
    server.run()
    checked = session.overview()["tally"]["checked"]
    next_step = command("export", run, "--out", "PATH")
    click.echo(printable(f"\nRows checked: {checked:,}. For a corrected copy: {next_step}"))


def _advice(queue: Path, questions: int, separator: str | None, fit: str) -> str:
    if queue.suffix.lower() == ".json":
        return (
            f"Questions written to {queue}: {questions:,}.\n"
            f"In Label Studio, paste {queue.with_suffix('.xml')} as a project's labelling "
            "interface, import the questions, and answer them in order.\n"
            f"Then export as JSON, and give your `redistill {fit}` command again, with that file "
            "as --checked."
        )
    of_sets = f"Write all of a row's labels, parted by {separator!r}, or [] if none applies.\n"
    return (
        f"Questions written to {queue}: {questions:,}.\n"
        "Fill in its 'label' column from the top, for right rows as well as wrong ones.\n"
        + of_sets * bool(separator)
        + f"Then give your `redistill {fit}` command again, with --checked {shell_word(queue)}"
    )
