"""Options that several commands share."""

from pathlib import Path

import click

# A missing file is left to the readers, whose messages Python callers get too.
PATH = click.Path(path_type=Path, readable=False)

out_option = click.option(
    "--out",
    type=PATH,
    default="run",
    show_default=True,
    metavar="RUN",
    help="The run folder to write. An earlier run there is replaced.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The seed of every random choice.",
)
device_option = click.option(
    "--device", metavar="NAME", help="Where encoders and training run, such as cpu or cuda."
)
memory_option = click.option(
    "--memory", metavar="SIZE", help="Stream the rows, within this much memory, such as 2GB."
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Leave the rows to Dask workers: `local` starts some, an address joins a scheduler.",
)
sheet_option = click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="How the text of DATA is saved, such as utf-8 or cp1252."
)
header_option = click.option(
    "--header/--no-header",
    default=None,
    help="Whether the first row names the columns. Found from the content by default.",
)
features_option = click.option(
    "--features",
    type=PATH,
    metavar="FILE.npy",
    help="Your own embeddings, one for each row of DATA.",
)
local_encoder_option = click.option(
    "--encoder", type=PATH, metavar="FOLDER", help="A local copy of the run's encoder."
)
data_option = click.option(
    "--data", type=PATH, metavar="DATA", help="Where the run's data is now, if it has moved."
)
moved_votes_option = click.option(
    "--votes", type=PATH, metavar="FILE", help="The same for the run's votes."
)
moved_features_option = click.option(
    "--features", type=PATH, metavar="FILE.npy", help="The same for the run's own embeddings."
)
