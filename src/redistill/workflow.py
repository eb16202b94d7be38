"""The front door: a run folder with its report, from Python or from the command line."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from os.path import lexists
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from redistill.arrays import Labels
from redistill.data import ReadOptions
from redistill.errors import InputError
from redistill.inputs import TEXT
from redistill.progress import Progress, silent
from redistill.report import render
from redistill.runs import fitting
from redistill.runs.folder import reading, replacing, require_free
from redistill.runs.manifest import REPORT, SUMMARY, read_json
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.record import FittedRun
from redistill.runs.saved import Answers, SavedRun, read_rows
from redistill.runs.summary import summarise
from redistill.runs.writing import ranking, write_files
from redistill.tasks.class_values import restore

Location: TypeAlias = str | PathLike[str]


def publish(run: FittedRun, out: Path) -> dict[str, Any]:
    """Write a whole run folder, or leave `out` as it was. Return the summary."""
    summary = summarise(run)
    page = render(run, summary, out)
    with replacing(out) as staging:
        write_files(staging, run, summary)
        (staging / REPORT).write_text(page, encoding="utf-8", errors="backslashreplace")
    return summary


class Run:
    """A run folder: a model that takes raw rows, the labels to check, and a report.

    Make one with `Run.fit`, or open an earlier one with `Run.open`.

    Attributes:
        folder: Where the run is.
    """

    def __init__(self, folder: Path, saved: SavedRun) -> None:
        self.folder = folder.absolute()
        self._saved = saved

    @classmethod
    def fit(
        cls,
        data: Location | pd.DataFrame,
        *,
        out: Location = "run",
        label: str | None = None,
        text: str | Sequence[str] | None = (),
        id: str | None = None,
        group: str | None = None,
        ignore: str | Sequence[str] | None = (),
        features: Any = None,
        encoder: Location | None = None,
        sheet: str | None = None,
        task: str | None = None,
        votes: Location | pd.DataFrame | Labels | None = None,
        multi_label: str | None = None,
        scoring: str = "accuracy",
        test: Location | pd.DataFrame | None = None,
        test_features: Any = None,
        checked: Location | pd.DataFrame | pd.Series | Mapping[Any, Any] | None = None,
        seed: int = 0,
        device: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        annotator: str | Sequence[str] | None = (),
        vote_id: str | None = None,
        vote_label: str | None = None,
        abstain: Any = (),
        class_shares: str | Mapping[Any, float] | None = None,
        label_confidence: str | None = None,
    ) -> Self:
        """Do what `redistill fit` does. Each keyword is the flag of the same name.

        `features`, `test_features` and `votes` may be arrays as well as `.npy` files. `votes` and
        `checked` may be DataFrames, and `checked` may map ids to labels. `header=False` is
        `--no-header`. `progress` is called with a stage's name, the steps done and their total.

        Raises:
            InputError: The data or an option is at fault, or `out` is not free. `out` is unchanged.
        """
        options = FitOptions(
            label=label,
            text=text,
            id=id,
            group=group,
            ignore=ignore,
            features=features,
            encoder=None if encoder is None else fspath(encoder),
            sheet=sheet,
            encoding=encoding,
            task=task,
            header=header,
            votes=votes,
            annotator=annotator,
            vote_id=vote_id,
            vote_label=vote_label,
            abstain=abstain,
            class_shares=class_shares,
            label_confidence=label_confidence,
            multi_label=multi_label,
            scoring=scoring,
            test=test,
            test_features=test_features,
            checked=checked,
            seed=seed,
            device=device,
            memory=memory,
            cluster=cluster,
        )
        folder = Path(out).expanduser()
        require_free(folder)
        run = fitting.fit(data, options, Observer(progress or silent), folder)
        values = run.task.class_values(data, options, run.dataset)
        publish(replace(run, class_values=values), folder)
        for sentence in run.dataset.warnings:
            warnings.warn(sentence, stacklevel=2)
        return cls(folder, SavedRun(run.dataset.schema, run.model, values))

    @classmethod
    def open(
        cls, folder: Location, *, encoder: Location | None = None, device: str | None = None
    ) -> Self:
        """Open a run. `encoder` is a local copy of its pretrained encoder, for use offline.

        Raises:
            InputError: The folder is not a run, is damaged, or is of a later format.
        """
        path = Path(folder).expanduser()
        local_copy = None if encoder is None else Path(encoder).expanduser()
        return cls(path, SavedRun.open(path, encoder=local_copy, device=device))

    def predict(
        self,
        data: Any,
        *,
        features: Any = None,
        sheet: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        encoding: str | None = None,
        header: bool | None = None,
    ) -> Labels:
        """Return the predicted class or target of each row, in order.

        `data` is a path, a DataFrame, an array of features, or a list of texts, pictures or dicts.
        A picture that cannot be read gets None, and a warning.
        """
        options = ReadOptions(
            features=features,
            sheet=sheet,
            encoding=encoding,
            header=header,
            memory=memory,
            cluster=cluster,
        )
        return self._answer(data, options, progress).columns["predicted"]

    def predict_frame(
        self,
        data: Any,
        *,
        features: Any = None,
        sheet: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        accuracy: float | None = None,
    ) -> pd.DataFrame:
        """Return what `redistill predict` writes: `id`, `predicted` and `confidence`.

        `accuracy` adds `accepted`: the most rows among which it holds with 90% confidence. If the
        checked rows cannot show that, none is accepted, and a warning says what it would take.
        """
        promise = None if accuracy is None else self._saved.promise(accuracy)
        if promise and promise.threshold is None:
            warnings.warn(str(promise), stacklevel=2)
        options = ReadOptions(
            features=features,
            sheet=sheet,
            encoding=encoding,
            header=header,
            memory=memory,
            cluster=cluster,
        )
        return self._answer(data, options, progress).accepting(promise).to_frame()

    @property
    def labels(self) -> pd.DataFrame:
        """The audit, likeliest error first, indexed by each row's position in the source."""
        rows = read_rows(self.folder).set_index("position")
        for name in ("given", "suggested"):
            rows[name] = restore(rows[name].to_numpy(), self._saved.class_values)
        return rows.drop(columns="hash").iloc[ranking(rows.p_wrong, rows.given.isna(), rows.status)]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: the verdict and every other figure of the report."""
        with reading(self.folder):
            return dict(read_json(self.folder / SUMMARY))

    def __repr__(self) -> str:
        return f"Run.open({str(self.folder)!r})"

    def _answer(self, data: Any, options: ReadOptions, progress: Progress | None) -> Answers:
        takes_text = TEXT.name in self._saved.schema.kinds.values()
        if takes_text and isinstance(data, str) and not data.startswith("~") and not lexists(data):
            raise InputError(
                f"{data!r:.200} is not a file. To predict one text, put it in a list: [text]."
            )
        parts = self._saved.predict(data, options, Observer(progress or silent))
        answers = Answers.joined(list(parts))
        for sentence in answers.warnings:
            warnings.warn(sentence, stacklevel=3)
        return answers
