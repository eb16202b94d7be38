"""Options that several commands share."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

# A missing file is left to the readers, whose messages Python callers get too.
PATH = click.Path(path_type=Path, readable=False)


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


out = click.option(
    "--out",
    type=PATH,
    default="run",
    show_default=True,
    metavar="RUN",
    help="The run folder to write. An earlier run there is replaced.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The seed of every random choice.",
)
device = click.option(
    "--device", metavar="NAME", help="Where encoders and training run, such as cpu or cuda."
)
_encoding = click.option(
    "--encoding", metavar="NAME", help="How the text of DATA is saved, such as utf-8 or cp1252."
)
features = click.option(
    "--features",
    type=PATH,
    metavar="FILE.npy",
    help="Your own embeddings, one for each row of DATA.",
)
pictures = click.option(
    "--pictures", type=PATH, metavar="FOLDER", help="Where the pictures that DATA names are."
)
local_encoder = click.option(
    "--encoder", type=PATH, metavar="FOLDER", help="A local copy of the run's encoder."
)
streaming = _together(
    click.option(
        "--memory", metavar="SIZE", help="Stream the rows, within this much memory, such as 2GB."
    ),
    click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Leave the rows to Dask workers: `local` starts some, an address joins a scheduler.",
    ),
)
table = _together(
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
    _encoding,
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns. Found from the content by default.",
    ),
)
source = _together(
    click.option(
        "--data", type=PATH, metavar="DATA", help="Where the run's data is now, if it has moved."
    ),
    click.option(
        "--features", type=PATH, metavar="FILE.npy", help="The same for the run's own embeddings."
    ),
    click.option("--votes", type=PATH, metavar="FILE", help="The same for the run's votes."),
    _encoding,
)
label_kind = click.option(
    "--label-kind",
    type=click.Choice(["judged", "recorded"]),
    help="Whether a label is someone's reading of the input, which can be wrong, or what happened.",
)
checked = click.option(
    "--checked",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="Trusted labels, as id,label or inputs with a label. Repeatable. The run keeps them.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
gate = click.option(
    "--fail-above",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="End with status 3 if the share of wrong labels is shown to be above this, such as 0.1.",
)
columns = _together(
    click.option(
        "--text",
        metavar="COL",
        multiple=True,
        help="A column of text. May be repeated; only the columns named are then used.",
    ),
    click.option("--id", metavar="COL", help="The column that names each row."),
    click.option(
        "--ignore", metavar="COL", multiple=True, help="A column to skip. May be repeated."
    ),
)
encoder = click.option(
    "--encoder",
    metavar="NAME",
    help="A model on the Hugging Face hub, a folder, or `ngrams`, which needs no download.",
)
codebook = partial(
    click.option,
    "--classes",
    type=PATH,
    metavar="FILE",
    help="A codebook: a table of class, and perhaps description and example.",
)
language_model = _together(
    click.option(
        "--endpoint",
        required=True,
        metavar="URL",
        help="An OpenAI-compatible server, such as http://127.0.0.1:8080/v1. Rows are sent there.",
    ),
    click.option(
        "--model", required=True, metavar="NAME", help="The model, as the server names it."
    ),
    click.option(
        "--workers",
        type=click.IntRange(1, 256),
        default=8,
        metavar="N",
        help="How many requests run side by side, 8 by default.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=120.0,
        metavar="SECONDS",
        help="How long to wait for a reply before asking again, 120 by default.",
    ),
    click.option(
        "--dry-run", is_flag=True, help="Show one prompt and the tokens, and send nothing."
    ),
)
