"""The job of `redistill bundle`: build the graph, hold it against the run, and write the folder."""

import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from redistill.bundling.agreement import Agreement, carried_over
from redistill.bundling.building import Builder
from redistill.bundling.card import card
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.figures.entities import Matches
from redistill.figures.promise import promises
from redistill.inputs.protocol import EncodeOptions
from redistill.progress import Observer
from redistill.runs import bundled
from redistill.runs.formats import inputs_to_json
from redistill.runs.manifest import PRODUCT, SUMMARY, read_json, write_json
from redistill.runs.model import EncodedModel, RunModel
from redistill.runs.reading import open_test
from redistill.runs.reopening import Reopened
from redistill.runs.saved import SavedRun
from redistill.spans import in_label
from redistill.storage.atomic import replacing_folder
from redistill.tasks import fit_for

MOST_COMPARED, MOST_TAUGHT, MOST_PICTURES = 1000, 15_000, 200
CARD = "README.txt"


@dataclass(frozen=True)
class Bundled:
    folder: Path
    size: int  # In bytes.
    card: str


def bundle(run: Reopened, saved: SavedRun, out: Path, observer: Observer) -> Bundled:
    """Write the whole folder, or leave it as it was."""
    _require_free(out)
    model, schema, fit = saved.model, saved.schema, fit_for(saved.schema)
    if not isinstance(model, EncodedModel):
        raise InputError(f"{run.folder} holds no model of `redistill fit`, which a bundle needs.")
    compared, taught = _split(run.dataset)
    built = Builder(model, schema, taught.inputs, observer.progress).build()
    described: dict[str, Any] = {
        "product": PRODUCT,
        "format": bundled.FORMAT,
        "version": version(PRODUCT),
        "run": saved.identity,
        "task": fit.cells.form,
        "inputs": built.inputs,
        "tokenizer": built.tokens and built.tokens.settings(),
        "output": built.output | {"separator": fit.cells.settings.get("separator")},
        "encoders": sorted({one["name"] for one in model.encoders() if "name" in one}),
        "student": built.student,
    }
    portable = bundled.BundledModel(built.graph, built.tokens, described, saved.checks)
    how = EncodeOptions(observer.progress)
    theirs, ours = (one.predict(compared.inputs, fit, how).columns for one in (model, portable))
    if (agreement := Agreement.of(theirs, ours, fit.cells.form)).is_poor:
        raise InputError(
            f"{agreement} That is too far from it, so no bundle was written. Fit with the default "
            "encoder and effort, which a bundle holds best, or serve the run itself."
        )
    checks = saved.checks
    if checks and checks.thresholds:
        checks = replace(checks, thresholds=carried_over(checks.thresholds, theirs, ours))
    described |= {
        "agreement": asdict(agreement),
        "test": _tested(run, saved, portable, how),
        "thresholds": promises(checks.thresholds) if checks else [],
        "checks": checks and bundled.checks_to_json(checks),
        "reading": inputs_to_json(schema, saved.class_values),
    }
    summary = {}
    with suppress(OSError, ValueError):  # A view, which may be deleted.
        summary = read_json(run.folder / SUMMARY)
    words = card(described, agreement, summary)
    with replacing_folder(out) as staging:
        (staging / bundled.GRAPH).write_bytes(built.graph)
        if built.tokens:
            (staging / bundled.TOKENIZER).write_bytes(built.tokens.tokenizer.to_str().encode())
        (staging / CARD).write_bytes(words.encode(errors="backslashreplace"))
        write_json(staging / bundled.DESCRIPTION, described | {"sha256": bundled.digests(staging)})
        shutil.rmtree(out.resolve(), ignore_errors=True)
    return Bundled(out, sum(file.stat().st_size for file in out.iterdir()), words)


def _require_free(out: Path) -> None:
    own = {bundled.GRAPH, bundled.TOKENIZER, bundled.DESCRIPTION, CARD}
    names = {entry.name for entry in out.iterdir()} if out.is_dir() else set()
    is_earlier = names <= own and bundled.is_bundle(out)
    if out.is_file() or (names and not is_earlier) or out.resolve() == Path.cwd():
        raise InputError(
            f"{out} is not a new folder or an earlier bundle alone, so it was left as it is. Pass "
            "a new folder to --out."
        )


def _split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """Return the rows to compare, and others for a student to learn from. Copies stay together."""
    rows = np.unique(dataset.hashes.keys, return_index=True)[1]
    most = MOST_PICTURES if dataset.schema.reads_files else MOST_COMPARED
    count = min(max(len(rows) // 5, 1), most)
    taught = rows[count:][:MOST_TAUGHT] if len(rows) > 1 else rows
    return dataset.take(np.sort(rows[:count])), dataset.take(np.sort(taught))


def _tested(
    run: Reopened, saved: SavedRun, portable: RunModel, how: EncodeOptions
) -> dict[str, Any] | None:
    """Score both on the run's test set, less the rows that copy one of its own."""
    if (draft := open_test(run.data, saved.schema, run.options, Observer())) is None:
        return None
    test, fit = draft.finish(), fit_for(saved.schema)
    test = test.take(np.flatnonzero(~np.isin(test.hashes.keys, run.finder.dataset.hashes.keys)))
    if not len(test):
        return None
    scores: dict[str, Any] = {"rows": len(test)}
    for prefix, model in (("", portable), ("run_", saved.model)):
        found = model.predict(test.inputs, fit, how)
        true, predicted = np.delete(test.labels, list(found.unreadable)), found.columns["predicted"]
        if fit.cells.form == "number":
            scores[f"{prefix}rmse"] = np.sqrt(np.mean((predicted - true) ** 2))
        elif fit.cells.form == "set":
            true, predicted = fit.cells.indicators(true), fit.cells.indicators(predicted)
            scores[f"{prefix}f1"] = 2 * (true * predicted).sum() / max((true + predicted).sum(), 1)
        elif fit.cells.form == "tags":
            sides = ([in_label(label)[1] for label in own] for own in (predicted, true))
            scores[f"{prefix}f1"] = Matches.of(*sides).scores()["f1"]
        else:
            scores[f"{prefix}accuracy"] = np.mean(predicted == true)
    return scores
