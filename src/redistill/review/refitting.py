"""Fitting again in the background, from features that are already in memory."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any, TypeAlias

from redistill.errors import InputError
from redistill.progress import Observer
from redistill.runs.checked import Kept
from redistill.runs.executor import Executor
from redistill.runs.fitting import fit_rows
from redistill.runs.folder import reading
from redistill.runs.judging import judge_rows
from redistill.runs.manifest import read_manifest
from redistill.runs.memory import Budget, bytes_of_checks
from redistill.runs.network import require_deep
from redistill.runs.preparing import Prepared, StreamPlan
from redistill.runs.record import FittedRun
from redistill.runs.reopening import Reopened
from redistill.tasks.class_values import extended
from redistill.train.options import TrainOptions

Publish: TypeAlias = Callable[[FittedRun, Path], dict[str, Any]]


def refit(run: Reopened, prepared: Prepared, ledger: Kept, observer: Observer) -> FittedRun:
    """Fit every row again, on this machine. `prepared` has them, unless they are streamed."""
    options, whole, held = run.options, run.finder.dataset, run.options.probabilities
    if run.training is not None:
        require_deep()
        from redistill.train.job import train_rows

        training = TrainOptions.from_json(run.training)
        return train_rows(run.data, whole, ledger, training, observer, teachers=held)
    if held is not None:
        return judge_rows(whole, held, ledger, options, observer)
    ready: Prepared | StreamPlan = prepared
    if whole.origin.streamed:
        budget = Budget.of(options, options.device).holding(bytes_of_checks(run.draft))
        ready = StreamPlan.of(run.draft, budget, options)
    executor = Executor(observer.progress)
    return run.finish(fit_rows(run.data, whole, ready, ledger, options, executor, observer))


class Refitter:
    """Runs one refit at a time.

    Attributes:
        status: The stage under way with its steps, or the last error, or nothing.
    """

    def __init__(self, run: Reopened, prepared: Prepared, publish: Publish) -> None:
        self._run, self._prepared, self._publish = run, prepared, publish
        self._manifest = run.manifest
        self.status: dict[str, Any] = {}

    def start(self, ledger: Kept, done: Callable[[dict[str, Any]], None]) -> None:
        if "stage" not in self.status:
            self._progress("Starting", 0, 1)
            Thread(target=self._work, args=[ledger, done], daemon=True).start()

    def _work(self, ledger: Kept, done: Callable[[dict[str, Any]], None]) -> None:
        try:
            done(self._refit(ledger))
            self.status = {}
        except Exception as error:  # No one would see it raised in this thread.
            cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
            self.status = {"error": f"The refit failed, and your answers are safe. {cause}"}

    def _refit(self, ledger: Kept) -> dict[str, Any]:
        run, observer = self._run, Observer(self._progress)
        self._require_unchanged()
        fitted = refit(run, self._prepared, ledger, observer)
        fitted = replace(fitted, class_values=extended(run.class_values, fitted.dataset))
        self._require_unchanged()
        self._progress("Writing the run", 0, 1)
        summary = self._publish(fitted, run.folder)
        self._manifest = read_manifest(run.folder)
        return summary

    def _require_unchanged(self) -> None:
        with reading(self._run.folder):
            if read_manifest(self._run.folder) != self._manifest:
                raise InputError(
                    "Another command has fitted this run since the review began. "
                    "Start `redistill review` again to go on from that fit."
                )

    def _progress(self, stage: str, done: int, total: int, /) -> None:
        self.status = {"stage": stage, "done": done, "total": total}
