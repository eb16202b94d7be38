"""`redistill predict`."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from redistill.cli import options as shared
from redistill.cli.options import PATH
from redistill.errors import InputError


@click.command(short_help="Predict new rows with the model of a run.")
@click.argument("run", type=PATH)
@click.argument("data", type=PATH)
@click.option(
    "--out", type=PATH, metavar="FILE.csv", help="Where to write. Standard output by default."
)
@click.option(
    "--accuracy",
    type=float,
    metavar="P",
    help="Add a column, accepted: the most rows that the checks show to be this accurate.",
)
@click.option("--probabilities", is_flag=True, help="Add a column p(CLASS) for each class.")
@click.option("--unfamiliar", is_flag=True, help="Mark the rows unlike any that were fitted.")
@shared.features
@shared.pictures
@shared.local_encoder
@shared.table
@shared.device
@shared.streaming
def predict(run: Path, data: Path, out: Path | None, encoder: Path | None, **flags: Any) -> None:
    """Write id,predicted,confidence for each row of DATA, in order.

    DATA is a table or a folder of Parquet shards with the columns that RUN was fitted on, a
    picture or a folder of them, or a .npy file of embeddings. RUN may be a bundle. Token tags may
    go to a .conll file.
    """
    from redistill.cli.terminal import Terminal
    from redistill.data import ReadOptions
    from redistill.runs.saved import Extras, SavedRun
    from redistill.storage.atomic import write_whole
    from redistill.tables.conll import as_conll
    from redistill.tables.spreadsheet import spooled_csv
    from redistill.tables.table import cell_text

    device, accuracy = flags.pop("device"), flags.pop("accuracy")
    extras = Extras(flags.pop("probabilities"), flags.pop("unfamiliar"))
    options, terminal = ReadOptions(**flags), Terminal()
    if out is not None:
        _require_safe(out, run, [data, options.features])
    saved = SavedRun.open(run, encoder=encoder, device=device)
    promise = None if accuracy is None else saved.promise(accuracy)

    if out is not None and out.suffix.lower() == ".conll" and not saved.schema.has_tokens:
        raise InputError("Only token tags are written as CoNLL. Use a .csv name.")

    def frames() -> Generator[Any, None, None]:
        with terminal:
            if promise:
                (terminal.note if promise.threshold else terminal.warn)(str(promise))
            for answers in saved.predict(data, options, terminal.observer, device, extras):
                terminal.observer.hear(warnings=answers.warnings)
                frame = answers.accepting(promise).to_frame()
                if saved.schema.has_tokens:
                    lists = [name for name in frame.columns[3:] if frame[name].dtype == object]
                    frame[lists] = frame[lists].map(cell_text)
                yield frame.round(dict.fromkeys(frame.columns[2:], 6))

    if out is not None and out.suffix.lower() == ".conll":
        labels = [label for frame in frames() for label in frame["predicted"]]
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, as_conll(labels).encode())
        terminal.note(f"Predictions written to {out}: {len(labels):,}.")
        return
    with closing(frames()) as parts, spooled_csv(parts) as table:
        if out is None:
            for block in table.blocks():
                click.echo(block, nl=False)
            return
        out.parent.mkdir(parents=True, exist_ok=True)
        table.write(out)
    terminal.note(f"Predictions written to {out}: {table.rows:,}.")


def _require_safe(out: Path, run: Path, sources: list[Path | None]) -> None:
    """Refuse to write over an input or a file of the run."""
    from redistill.runs.bundled import DESCRIPTION, GRAPH, TOKENIZER
    from redistill.runs.overwriting import require_replaceable

    if out.is_dir():
        raise InputError(f"{out} is a folder. Pass a file name to --out, such as predictions.csv.")
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".npy"):
        raise InputError(f"Predictions are written as CSV, not as {out.suffix}. Use a .csv name.")
    # A folder of pictures is not changed by a table that is put beside them.
    require_replaceable(out, [path for path in sources if path and not path.is_dir()], run)
    require_replaceable(out, [run / name for name in (DESCRIPTION, GRAPH, TOKENIZER)])
