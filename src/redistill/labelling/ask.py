"""The job of `redistill ask`: second opinions of a run's most doubted rows, and then a refit."""

from dataclasses import replace

import numpy as np

from redistill.checks.decisions import OPINIONS
from redistill.checks.replies import read_replies
from redistill.data.codebook import Codebook, Definition
from redistill.errors import InputError
from redistill.evidence.kinds import JUDGED
from redistill.labelling.endpoint import Endpoint
from redistill.labelling.prompts import Prompt
from redistill.labelling.requests import Requests
from redistill.progress import Observer
from redistill.review.contents import Contents, shown_kinds
from redistill.review.refitting import refit
from redistill.runs.codebook import definitions
from redistill.runs.model import EncodedModel
from redistill.runs.preparing import prepare
from redistill.runs.record import FittedRun
from redistill.runs.reopening import Reopened
from redistill.tables.names import counted, quoted
from redistill.tasks import cells_for
from redistill.tasks.class_values import extended


def second_requests(
    run: Reopened, codebook: Codebook | None, endpoint: Endpoint, count: int, observer: Observer
) -> Requests:
    """Choose `count` rows, among which those that this model was asked about before come first."""
    _require_askable(run)
    dataset, log = run.dataset, run.folder / OPINIONS
    known = definitions(dataset.schema, codebook or run.options.classes)
    entries = [replace(known.get(n, Definition(n)), name=n) for n in dataset.schema.classes]
    asked = {one.row for one in read_replies(log).values() if one.model == endpoint.model}
    is_asked = np.array([one in asked for one in dataset.hashes])
    is_open = dataset.is_labelled & ~np.isin(dataset.positions, list(run.ledger().answers()))
    order = np.lexsort((-run.beliefs(dataset).p_wrong, ~is_asked))
    dataset = dataset.take(np.sort(order[is_open[order]][:count]))
    if not (kinds := shown_kinds(run)) and run.pictures is None:
        raise InputError(f"{run.folder} has only embeddings, so there is nothing to show a model.")
    shown = quoted(kinds, 20) or "their pictures"
    observer.note(f"To ask about: {counted(len(dataset), 'row')}, showing {shown}.")
    contents, prompt = Contents.of(run, dataset, kinds), Prompt(tuple(entries))
    return Requests(dataset, contents, range(len(dataset)), prompt, endpoint, log)


def refitted(run: Reopened, observer: Observer) -> FittedRun:
    whole = run.finder.dataset
    prepared = prepare(run.dataset if whole.origin.streamed else whole, run.options, observer)
    fitted = refit(run, prepared, run.ledger(), observer)
    return replace(fitted, class_values=extended(run.class_values, fitted.dataset))


def _require_askable(run: Reopened) -> None:
    is_ours = run.manifest.get("model") == EncodedModel.kind
    if not is_ours or cells_for(run.dataset.schema).form != "class":
        raise InputError(
            f"{run.folder} is not a run of `redistill fit` with our own model and one class a row, "
            "which is what second opinions can teach."
        )
    if (kind := (run.manifest.get("label_kind") or {}).get("name", JUDGED)) != JUDGED:
        raise InputError(
            f"The kind of label of {run.folder} is {kind}, and no opinion can overrule what "
            "happened. If people, rules or a model gave them, fit again with --label-kind judged."
        )
