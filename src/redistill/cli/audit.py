"""`redistill audit`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH


@click.command(short_help="Judge the labels of a new batch or a test set, with no refit.")
@click.argument("run", type=PATH)
@click.argument("data", type=PATH)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FOLDER",
    help="The folder to write. An earlier audit there is replaced, and its review is kept.",
)
@click.option("--label", metavar="COL", help="The column of labels, if it is not the run's.")
@click.option("--id", metavar="COL", help="The column that names each row, if it is not the run's.")
@shared.checked
@shared.gate
@shared.as_json
@shared.label_kind
@shared.features
@shared.pictures
@shared.local_encoder
@shared.table
@shared.device
def audit(
    run: Path,
    data: Path,
    out: Path,
    encoder: Path | None,
    fail_above: float | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Rank the labels of DATA, which RUN never saw, and say whether DATA has drifted.

    FOLDER gets a report and labels.csv, and can be given to `review` and `export` as a run can.
    """
    from redistill.cli.conclusion import publish_job
    from redistill.runs.auditing import audit_batch
    from redistill.runs.options import FitOptions
    from redistill.runs.saved import SavedRun

    saved = SavedRun.open(run, encoder=encoder, device=flags["device"])
    publish_job(
        lambda observer: audit_batch(saved, run, data, FitOptions(**flags), observer, out),
        out,
        fail_above,
        as_json=as_json,
    )
