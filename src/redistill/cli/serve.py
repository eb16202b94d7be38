"""`redistill serve`."""

from pathlib import Path

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH


@click.command(short_help="Serve the model of a run as a JSON endpoint.")
@click.argument("run", type=PATH)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. 0.0.0.0 lets other machines in.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="8000 by default, or any other if that is taken.",
)
@click.option(
    "--accuracy",
    type=float,
    metavar="P",
    help="Add accepted to each answer: true where the checks show this accuracy.",
)
@shared.local_encoder
@shared.device
def serve(
    run: Path,
    host: str,
    port: int | None,
    accuracy: float | None,
    encoder: Path | None,
    device: str | None,
) -> None:
    """Answer POST /predict with RUN's predictions for a batch of texts, rows or pictures.

    RUN may be a bundle. GET /openapi.json describes the requests, and GET /health names the run.
    """
    from redistill.cli.terminal import Terminal
    from redistill.runs.saved import SavedRun
    from redistill.serving import server_for
    from redistill.serving.description import LIMITS

    saved = SavedRun.open(run, encoder=encoder, device=device)
    server = server_for(saved, host, port, Terminal().observer, accuracy)
    click.echo(
        f"Serving at {server.address}\n"
        f"POST to {server.address}predict, as {server.address}openapi.json describes.\n"
        f"{LIMITS} Stop with Ctrl-C."
    )
    server.run()
