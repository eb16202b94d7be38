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
from redistill.errors import InputError
from redistill.progress import Progress, silent
from redistill.report import render
from redistill.runs import routes
from redistill.runs.class_values import find_class_values, restore
from redistill.runs.documents import read_json
from redistill.runs.examples import example_pictures
from redistill.runs.findings import Findings
from redistill.runs.folder import reading, replacing, require_free
from redistill.runs.large.predicting import PredictOptions
from redistill.runs.manifest import REPORT, SUMMARY
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.runs.saved import Answers, SavedRun, open_run, read_rows
from redistill.runs.summary import summarise
from redistill.runs.tables import ranked_labels
from redistill.runs.writing import write_files

Location: TypeAlias = str | PathLike[str]


def publish(findings: Findings, out: Path) -> dict[str, Any]:
    """Write a whole run folder, or leave `out` as it was. Return the summary."""
    summary = summarise(findings)
    page = render(summary, example_pictures(findings))
    with replacing(out) as staging:
        write_files(staging, findings, summary)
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
        votes: Location | pd.DataFrame | None = None,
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
    ) -> Self:
        """Do what `redistill fit` does. Each keyword is the flag of the same name.

        `features` and `test_features` may be arrays as well as `.npy` files. `votes` and `checked`
        may be DataFrames, and `checked` may map ids to labels. `progress` is called with a stage's
        name, the steps done and their total.

        Raises:
            InputError: The data or an option is at fault, or `out` is not free. `out` is unchanged.
        """
        options = FitOptions(
            label=label,
            text=_names(text),
            id=id,
            group=group,
            ignore=_names(ignore),
            features=features,
            encoder=None if encoder is None else fspath(encoder),
            sheet=sheet,
            task=task,
            votes=votes,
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
        findings = routes.fit(data, options, Observer(progress or silent), folder)
        values = find_class_values(data, votes, findings.dataset)
        publish(replace(findings, class_values=values), folder)
        for sentence in findings.dataset.warnings:
            warnings.warn(sentence, stacklevel=2)
        return cls(folder, SavedRun(findings.dataset.schema, findings.model, values))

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
        return cls(path, open_run(path, encoder=local_copy, device=device))

    def predict(
        self,
        data: Any,
        *,
        features: Any = None,
        sheet: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Labels:
        """Return the predicted class or target of each row, in order.

        `data` is a path, a DataFrame, an array of features, or a list of texts, pictures or dicts.
        A picture that cannot be read gets None, and a warning.
        """
        options = PredictOptions(features=features, sheet=sheet, memory=memory, cluster=cluster)
        return self._answer(data, options, progress).predicted

    def predict_frame(
        self,
        data: Any,
        *,
        features: Any = None,
        sheet: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Return what `redistill predict` writes: `id`, `predicted` and `confidence`."""
        options = PredictOptions(features=features, sheet=sheet, memory=memory, cluster=cluster)
        return self._answer(data, options, progress).to_frame()

    @property
    def labels(self) -> pd.DataFrame:
        """The audit, likeliest error first, indexed by each row's position in the source."""
        rows = read_rows(self.folder).set_index("position")
        for name in ("given", "suggested"):
            rows[name] = restore(rows[name].to_numpy(), self._saved.class_values)
        return ranked_labels(rows)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: the verdict and every other figure of the report."""
        with reading(self.folder):
            return dict(read_json(self.folder / SUMMARY))

    def __repr__(self) -> str:
        return f"Run.open({str(self.folder)!r})"

    def _answer(self, data: Any, options: PredictOptions, progress: Progress | None) -> Answers:
        takes_text = "text" in self._saved.schema.kinds.values()
        if takes_text and isinstance(data, str) and not data.startswith("~") and not lexists(data):
            raise InputError(
                f"{data!r:.200} is not a file. To predict one text, put it in a list: [text]."
            )
        parts = routes.predict(self._saved, data, options, Observer(progress or silent))
        answers = Answers.joined(list(parts))
        for sentence in answers.warnings:
            warnings.warn(sentence, stacklevel=3)
        return answers


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(() if columns is None else columns)
