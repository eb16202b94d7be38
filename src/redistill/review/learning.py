"""Opinions that follow the answers between refits. No file is changed by them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from threading import Thread

import numpy as np
import pandas as pd

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.evidence.checks import Checked, with_checks
from redistill.evidence.inference import label_logs
from redistill.evidence.kinds import JUDGED, LabelKind
from redistill.evidence.labels import BLANK, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.figures.audit import CHECKED, NOT_JUDGED, audit_rows
from redistill.intervals import Sample
from redistill.progress import Observer
from redistill.review.opinions import Opinions
from redistill.review.refitting import refit
from redistill.runs.checked import Kept
from redistill.runs.preparing import Prepared
from redistill.runs.reopening import MOST_HELD_ROWS, Reopened
from redistill.runs.writing import rows_table
from redistill.similarity.distances import as_points
from redistill.tasks import cells_for, fit_for, view_for

EVERY = 5  # Answers.
_MOST_CELLS = 10_000_000  # Of rows × classes.


def can_learn(run: Reopened) -> bool:
    dataset = run.finder.dataset
    is_small = len(dataset) <= MOST_HELD_ROWS and not dataset.origin.streamed
    return (
        is_small and len(dataset) * len(dataset.schema.classes) <= _MOST_CELLS and not run.training
    )


class Learner:
    """Judged classes need only the posterior's correction. Any other labels are fitted again."""

    def __init__(self, run: Reopened, prepared: Prepared) -> None:
        self._run, self._prepared, self._thread = run, prepared, Thread()

    def start(self, of_fit: Opinions, is_judged: bool, done: Callable[[Opinions], None]) -> bool:
        """Return whether it has started, which it has not if the last update is still under way."""

        def work() -> None:
            with suppress(InputError, OSError):  # A refit would meet the same, and say so.
                done(self.update(of_fit, is_judged))

        if self._thread.is_alive():
            return False
        self._thread = Thread(target=work, daemon=True)
        self._thread.start()
        return True

    def update(self, of_fit: Opinions, is_judged: bool) -> Opinions:
        run, ledger = self._run, self._run.ledger()
        if is_judged and cells_for(run.finder.dataset.schema).form == "class":
            table = self._corrected(of_fit, ledger)
        else:
            fitted = refit(run, self._prepared, ledger, Observer())
            table = rows_table(fitted, np.arange(len(fitted.dataset))).set_index("position")
        return Opinions(run, table.index.get_indexer(pd.Index(of_fit.dataset.positions)), table)

    @cached_property
    def _features(self) -> Floats:
        points = as_points(self._prepared.encoded.points).astype(np.float32)
        points -= points.mean(axis=0)
        return points / max(float(points.var(axis=0).sum()) ** 0.5, 1e-9)

    def _corrected(self, of_fit: Opinions, ledger: Kept) -> pd.DataFrame:
        """The fit's posterior is the base, which the answers that it has not heard correct."""
        dataset, answers = self._prepared.dataset, pd.Series(ledger.labels(), dtype=object)
        lines = of_fit.lines_of(np.searchsorted(of_fit.dataset.positions, dataset.positions))[1:]
        rows = np.searchsorted(dataset.positions, lines.index)
        lines = lines.assign(
            given=np.where(dataset.is_labelled, dataset.labels, np.array(None))[rows]
        )
        named = {name for own in lines.top_classes for name in own} | {*dataset.schema.classes}
        schema = replace(dataset.schema, classes=sorted(named))
        classes, is_open = pd.Index(schema.classes), (lines.status != CHECKED).to_numpy()
        given, trusted = (
            classes.get_indexer(x) for x in (lines.given, answers.reindex(lines.index))
        )
        new = np.flatnonzero(is_open & (trusted != BLANK))
        sample = Sample.of(lines.index[new].isin(ledger.sampled))
        checked = Checked.of(new, trusted[new], given[new], 0.0 * new, len(classes), sample)
        if not (len(new) and checked.is_telling):
            return lines
        label = label_logs(NoiseModel.of(fit_for(schema).noise_of(lines, None), given).likelihood())
        prior = np.log(view_for(schema).posterior(lines).T.astype(np.float32) + 1e-4) - label
        marks = np.arange(len(classes))[:, None]
        logits = with_checks(
            prior,
            label,
            lambda at: (given[at] == marks).astype(np.float32),
            checked,
            lambda at: self._features[rows[at]],
        )
        judged = is_open & (lines.status != NOT_JUDGED).to_numpy() & (given != BLANK)
        audit = audit_rows(
            probabilities(logits),
            given,
            judged,
            LabelKind(JUDGED, is_rich=dataset.schema.is_only_rich),
        )
        names = classes.to_numpy()
        return lines.assign(
            suggested=names[audit.suggested],
            p_wrong=audit.p_wrong,
            flagged=audit.flagged,
            top_classes=names[audit.top_classes].tolist(),
            top_probabilities=audit.top_probabilities.tolist(),
        )
