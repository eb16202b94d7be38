"""`redistill train`."""

import shutil
from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.train.options import CHECKPOINTS, LOSSES, METHODS, TrainOptions

COUNT = click.IntRange(min=1)
WEIGHT = click.FloatRange(min=0)


def _option(name: str, kind: Any, text: str, **more: Any) -> Any:
    return click.option(f"--{name}", type=kind, help=text, show_default=True, **more)


@click.command(short_help="Train a network from scratch on a folder of pictures.")
@click.argument("data", type=PATH)
@_option("method", click.Choice(list(METHODS)), "How to resist wrong labels.", default="n2n")
@_option(
    "network",
    click.Choice(["convnet", "resnet44", "resnet50"]),
    "The network that is kept.",
    default="convnet",
)
@_option("rounds", COUNT, "A checkpoint is kept after each.", default=30, metavar="N")
@_option("passes", COUNT, "Passes over the pictures in a round.", default=1, metavar="N")
@_option("batch-size", click.IntRange(min=2), "By default 128, or less on few rows.", metavar="N")
@_option("learning-rate", WEIGHT, "Of SGD, at the start.", default=0.05, metavar="X")
@_option("size", click.IntRange(8, 1024), "By default the pictures' own, up to 32.", metavar="SIDE")
@click.option("--augment", is_flag=True, help="Shift and mirror the pictures: for photographs.")
@click.option(
    "--bfloat16/--no-bfloat16",
    default=None,
    help="Mixed precision, by default on a GPU only. A CPU needs bfloat16 instructions to gain.",
)
@_option("test", PATH, "Pictures with trusted labels, to score on.", metavar="DATA")
@_option(
    "compare/--no-compare",
    bool,
    "With a test set, also train plainly and say whether the method helped.",
    default=True,
)
@_option(
    "lambda0",
    WEIGHT,
    "n2n: the pull to the small networks, by default set from the data. "
    "Repeat it to choose on held-out labels.",
    multiple=True,
    metavar="X",
)
@_option("lambda1", WEIGHT, "n2n: the pull between the small networks.", metavar="X")
@_option("levels", click.IntRange(1, 2), "n2n: how many small networks.", metavar="N")
@_option("small-passes", COUNT, "n2n: their passes in a round.", metavar="N")
@_option("loss", click.Choice(LOSSES), "n2n: the method whose loss it regularises, with its flags.")
@_option(
    "folds", click.IntRange(min=2), "posterior: of the rows, each held out in turn.", metavar="N"
)
@_option(
    "checked",
    PATH,
    "posterior: trusted labels for some rows, as id,label.",
    metavar="FILE",
    multiple=True,
)
@_option("xi", float, "distill: the teacher's weight, which may be above 1.", metavar="X")
@_option("percentile", float, "forward: of the anchors. mentornet: of losses kept.", metavar="X")
@_option("warm-up", int, "decoupling, mentornet, coteaching: in passes.", metavar="N")
@_option("noise-rate", float, "coteaching: the assumed share of wrong labels.", metavar="X")
@_option("alpha", WEIGHT, "sce: the weight of cross-entropy.", metavar="X")
@_option("beta", WEIGHT, "sce: the weight of its reverse.", metavar="X")
@_option("encoding", str, "How the text of a table given as --test is saved.", metavar="NAME")
@shared.out
@shared.seed
@shared.device
def train(data: Path, out: Path, **flags: Any) -> None:
    """Train a network on DATA, a folder with one folder of pictures for each class.

    This is for pictures that no pretrained encoder suits; otherwise `redistill fit` is quicker
    and more accurate. To resume an interrupted run, give the same command again.
    """
    from redistill.cli.conclusion import publish_job
    from redistill.runs.network import require_deep

    names = sorted({name for method in METHODS.values() for name in method.options})
    given = {name: value for name in names if (value := flags.pop(name)) not in (None, ())}
    options = TrainOptions(**flags, parameters=given)
    require_deep()

    from redistill.train.job import train_network

    publish_job(lambda observer: train_network(data, options, out, observer), out)
    shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
