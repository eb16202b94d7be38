"""`redistill fit`."""

from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH


@click.command(short_help="Fit a model, rank the labels to check, and write a report.")
@click.argument("data", type=PATH)
@click.option(
    "--label",
    metavar="COL",
    multiple=True,
    help="The column of labels or numeric targets or, repeated, each class's column of 1 and 0.",
)
@shared.columns
@click.option("--group", metavar="COL", help="Rows that share this column stay in one fold.")
@click.option("--time", metavar="COL", help="The column of dates or numbers that orders the rows.")
@click.option(
    "--keep",
    metavar="COL",
    multiple=True,
    help="A column to take for no group, time or leak. May be repeated.",
)
@shared.features
@shared.pictures
@shared.encoder
@click.option(
    "--effort",
    type=click.Choice(["normal", "high"]),
    default="normal",
    help="With high, a slow entailment model reads each text too.",
)
@shared.table
@click.option(
    "--task",
    type=click.Choice(["classification", "regression", "tags"]),
    help="Overrides the guess from the label column.",
)
@shared.label_kind
@shared.codebook(required=False)
@click.option(
    "--votes",
    type=PATH,
    metavar="FILE",
    help="A line for each vote, or a column for each annotator. It may be DATA itself.",
)
@click.option(
    "--annotator",
    metavar="COL",
    multiple=True,
    help="In --votes: the column of annotators' names or, repeated, each annotator's own.",
)
@click.option("--vote-id", metavar="COL", help="In --votes: the column that names a vote's row.")
@click.option("--vote-label", metavar="COL", help="In --votes: the column of labels.")
@click.option(
    "--abstain",
    metavar="VALUE",
    multiple=True,
    help="A value that means no label, such as -1. May be repeated.",
)
@click.option(
    "--multi-label", metavar="SEPARATOR", help="A row may have several labels, parted by this."
)
@click.option(
    "--class-shares",
    metavar="SHARES",
    help="The classes' true shares, roughly: equal, or as in spam=0.1,ham=0.9.",
)
@click.option(
    "--label-confidence",
    metavar="COL",
    help="How sure the labeller was, from 0 to 1. It helps to rank the labels, and is no input.",
)
@click.option(
    "--merge",
    metavar="OLD=NEW",
    multiple=True,
    help="Count the class OLD as the class NEW. May be repeated.",
)
@click.option(
    "--retag",
    metavar="STRING=TYPE",
    multiple=True,
    help="In token tags: give a string this type wherever it stands, or O. May be repeated.",
)
@click.option(
    "--probabilities",
    type=PATH,
    metavar="FILE",
    help="Judge by your own model's held-out probabilities: .npy, or a column for each class.",
)
@click.option(
    "--scoring",
    type=click.Choice(["accuracy", "balanced_accuracy", "roc_auc", "log_loss"]),
    default="accuracy",
    help="What a classifier is selected and judged by. Accuracy by default.",
)
@click.option("--xi-curve", is_flag=True, help="Also plot the paper's student at five values of ξ.")
@click.option("--test", type=PATH, metavar="DATA", help="Rows with trusted labels, to score on.")
@click.option(
    "--test-features", type=PATH, metavar="FILE.npy", help="With --features: those of --test."
)
@shared.checked
@shared.gate
@shared.as_json
@shared.out
@shared.seed
@shared.device
@shared.streaming
def fit(data: Path, out: Path, fail_above: float | None, as_json: bool, **options: Any) -> None:
    """Fit the best model that DATA's labels allow, rank them, and say whether it helped.

    DATA is a table (CSV, TSV, Excel, Parquet or JSON Lines), a labelling tool's export, a folder
    of Parquet shards, or a folder with one folder of pictures for each class. Columns are found
    without flags where that is unambiguous.
    """
    from redistill.cli.conclusion import publish_job
    from redistill.runs import fitting
    from redistill.runs.options import FitOptions

    publish_job(
        lambda observer: fitting.fit(data, FitOptions(**options), observer, out),
        out,
        fail_above,
        as_json=as_json,
    )
