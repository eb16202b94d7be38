"""The front door: a run folder with its report, from Python or from the command line."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from os import PathLike, fspath
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

import pandas as pd

from redistill.arrays import Floats, Labels
from redistill.checks.withdrawing import withdraw
from redistill.data import ReadOptions
from redistill.errors import InputError
from redistill.export.job import export
from redistill.progress import Observer, Progress, silent
from redistill.report import render
from redistill.report.comparison import Comparison
from redistill.report.notebook import notebook_view
from redistill.report.summary import summarise
from redistill.runs import fitting
from redistill.runs.auditing import audit_batch
from redistill.runs.folder import reading, replacing, require_free
from redistill.runs.history import with_latest, write_history
from redistill.runs.manifest import PROBLEMS, REPORT, SUMMARY, identity_of, read_json, read_manifest
from redistill.runs.options import FitOptions
from redistill.runs.record import FittedRun
from redistill.runs.reopening import reopen
from redistill.runs.saved import NO_EXTRAS, Answers, Extras, SavedRun, read_rows
from redistill.runs.writing import ranking, write_files
from redistill.tables.formats import as_path
from redistill.tables.spreadsheet import from_text
from redistill.tasks import cells_for, fit_for
from redistill.tasks.class_values import restore

if TYPE_CHECKING:
    from redistill.listening import Server

Location: TypeAlias = str | PathLike[str]
Checks: TypeAlias = Location | pd.DataFrame | pd.Series | Mapping[Any, Any]
Options = TypeVar("Options", bound=ReadOptions)
_WARNING = Observer(warn=partial(warnings.warn, stacklevel=4))


def publish(run: FittedRun, out: Path) -> dict[str, Any]:
    """Write a whole run folder, or leave `out` as it was. Return the summary."""
    summary = summarise(run)
    history = with_latest(out, summary)
    page = render(run, summary, out, history)
    with replacing(out) as staging:
        write_files(staging, run, summary)
        write_history(staging, history)
        (staging / REPORT).write_text(page, encoding="utf-8", errors="backslashreplace")
    return summary


def _options(kind: type[Options], arguments: Mapping[str, Any]) -> Options:
    """A method's keywords have the names of the options' fields."""
    return kind(**{one.name: arguments[one.name] for one in fields(kind) if one.name in arguments})


class Run:
    """A run folder: a model that takes raw rows, the labels to check, and a report.

    Make one with `Run.fit`, or open an earlier one with `Run.open`.

    Attributes:
        folder: Where the run is.
    """

    def __init__(self, folder: Path, saved: SavedRun, held: Mapping[str, Any] = {}) -> None:
        self.folder = folder.absolute()
        self._saved = saved
        # A folder keeps no data, so what was given as a value stays here, to review and export.
        self._held = {k: v for k, v in held.items() if v is not None and as_path(v) is None}

    @classmethod
    def fit(
        cls,
        data: Location | pd.DataFrame,
        *,
        out: Location = "run",
        label: str | Sequence[str] | None = None,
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
        checked: Checks | Sequence[Checks] | None = None,
        seed: int = 0,
        device: str | None = None,
        memory: str | int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        pictures: Location | None = None,
        annotator: str | Sequence[str] | None = (),
        vote_id: str | None = None,
        vote_label: str | None = None,
        abstain: Any = (),
        class_shares: str | Mapping[Any, float] | None = None,
        label_confidence: str | None = None,
        merge: Mapping[Any, Any] | str | Sequence[str] | None = (),
        probabilities: Any = None,
        estimator: Any = None,
        label_kind: str | None = None,
        time: str | None = None,
        keep: str | Sequence[str] | None = (),
        xi_curve: bool = False,
        classes: Any = None,
        effort: str = "normal",
        retag: Mapping[str, str] | str | Sequence[str] | None = (),
    ) -> Self:
        """Do what `redistill fit` does. Each keyword is the flag of the same name.

        `features`, `test_features` and `votes` may be arrays as well as `.npy` files. `votes` and
        `checked` may be DataFrames, and `checked` may map ids to labels, or be a list.
        `header=False` is `--no-header`.
        `progress` is called with a stage's name, the steps done and their total.

        `classes` may be a DataFrame, a list of names, or a mapping to their descriptions.
        `merge` may map old classes to new ones, and `probabilities` may be an array or a DataFrame.
        `estimator` is a scikit-learn classifier, to fit in place of our models. It is not stored,
        so only the object returned here can predict with it.

        Raises:
            InputError: The data or an option is at fault, or `out` is not free. `out` is unchanged.
        """
        encoder = None if encoder is None else fspath(encoder)
        options = _options(FitOptions, locals())
        folder = Path(out).expanduser()
        require_free(folder)
        run = fitting.fit(data, options, Observer(progress or silent), folder)
        values = cells_for(run.dataset.schema).class_values(data, options, run.dataset)
        return cls._published(replace(run, class_values=values), folder, data, options)

    @classmethod
    def _published(cls, run: FittedRun, folder: Path, data: Any, options: FitOptions) -> Self:
        publish(run, folder)
        for sentence in run.dataset.warnings:
            warnings.warn(sentence, stacklevel=3)
        identity = identity_of(folder, read_manifest(folder))
        saved = SavedRun(run.dataset.schema, run.unsaved or run.model, run.class_values, identity)
        held = {n: getattr(options, n) for n in ("features", "votes", "test", "test_features")}
        return cls(folder, saved, {"data": data, **held})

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
        pictures: Location | None = None,
    ) -> Labels:
        """Return the predicted class or target of each row, in order.

        `data` is a path, a DataFrame, an array of features, or a list of texts, pictures or dicts.
        A picture that cannot be read gets None, and a warning.
        """
        options = _options(ReadOptions, locals())
        return self._answer(data, options, progress).columns["predicted"]

    def predict_proba(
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
        pictures: Location | None = None,
    ) -> Floats:
        """Return the chance of each true class, of shape (rows, classes), ordered as `classes`.

        For token tags there is a row for each token.
        """
        options = _options(ReadOptions, locals())
        columns = self._answer(data, options, progress, Extras(probabilities=True)).columns
        named = [columns[f"p({name})"] for name in self._saved.class_names]
        return fit_for(self._saved.schema).matrix(named)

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
        pictures: Location | None = None,
        accuracy: float | None = None,
        probabilities: bool = False,
        unfamiliar: bool = False,
    ) -> pd.DataFrame:
        """Return what `redistill predict` writes: `id`, `predicted` and `confidence`.

        `accuracy` adds `accepted`: the most rows among which it holds with 90% confidence. If the
        checked rows cannot show that, none is accepted, and a warning says what it would take.
        """
        promise = None if accuracy is None else self._saved.promise(accuracy)
        if promise and promise.threshold is None:
            warnings.warn(str(promise), stacklevel=2)
        options = _options(ReadOptions, locals())
        answers = self._answer(data, options, progress, Extras(probabilities, unfamiliar))
        return answers.accepting(promise).to_frame()

    def audit(
        self,
        data: Location | pd.DataFrame,
        *,
        out: Location,
        label: str | None = None,
        id: str | None = None,
        checked: Checks | Sequence[Checks] | None = None,
        features: Any = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        pictures: Location | None = None,
        progress: Progress | None = None,
        label_kind: str | None = None,
    ) -> Self:
        """Do what `redistill audit` does. The result has all that a run has, but a model."""
        options = _options(FitOptions, locals())
        folder, observer = Path(out).expanduser(), Observer(progress or silent)
        require_free(folder)
        run = audit_batch(self._saved, self.folder, data, options, observer, folder)
        return self._published(run, folder, data, options)

    def review(
        self, *, port: int | None = None, browser: bool = True, reviewer: str = "", **source: Any
    ) -> "Server":
        """Do what `redistill review` does, in the background, until the result's `stop()`.

        `source` is `data`, `features`, `votes` or `encoding`, where the run cannot find its own.
        After a refit on the page, `Run.open` gives the new model.
        """
        from redistill import review

        reopened = review.open_run(self.folder, _WARNING, **self._held | source)
        return review.server_for(
            review.Session(reopened, publish, reviewer=reviewer, learns=True), port, browser=browser
        ).start()

    def export(
        self, out: Location, *, threshold: float | None = None, soft: bool = False, **source: Any
    ) -> Path:
        """Do what `redistill export` does, and return the copy's path. A DataFrame's is a CSV file.

        `source` is as for `review`.
        """
        if threshold is not None and not 0 < threshold <= 1:
            raise InputError(f"threshold is {threshold!r}. Use a chance above 0, such as 0.9.")
        reopened = reopen(self.folder, Observer(), **self._held | source)
        path = Path(out).expanduser()
        return export(reopened, path, _WARNING, threshold=threshold, soft=soft).out

    def bundle(self, out: Location, **source: Any) -> Path:
        """Do what `redistill bundle` does, and return the folder. `Run.open` predicts with it.

        `source` is as for `review`.
        """
        from redistill.bundling.job import bundle

        reopened = reopen(self.folder, Observer(), **self._held | source)
        return bundle(reopened, SavedRun.open(self.folder), Path(out).expanduser(), _WARNING).folder

    def compare(self, later: "Run") -> Comparison:
        """Do what `redistill compare` does. The result prints as it does, and has its `rows`."""
        return Comparison.of(self.folder, later.folder)

    def withdraw(self, *, ids: Collection[str] = (), reviewers: Collection[str] = ()) -> int:
        """Do what `redistill withdraw` does, and return the number of answers."""
        return withdraw(self.folder, [*map(str, ids)], reviewers)

    def serve(
        self, *, host: str = "127.0.0.1", port: int | None = None, accuracy: float | None = None
    ) -> "Server":
        """Do what `redistill serve` does, in the background, until the result's `stop()`."""
        from redistill.serving import server_for

        return server_for(self._saved, host, port, _WARNING, accuracy).start()

    @property
    def classes(self) -> Labels:
        """The class of each column of `predict_proba`. Empty for a numeric target."""
        return self._saved.classes

    @property
    def labels(self) -> pd.DataFrame:
        """The audit, likeliest error first, indexed by each row's position in the source."""
        rows = read_rows(self.folder).set_index("position")
        for name in ("given", "suggested"):
            rows[name] = restore(rows[name].to_numpy(), self._saved.class_values)
        return rows.drop(columns="hash").iloc[ranking(rows.p_wrong, rows.given.isna(), rows.status)]

    @property
    def problems(self) -> pd.DataFrame:
        """The content of `problems.csv`: `id`, `kind`, `other_id` and `score`."""
        with reading(self.folder):
            if not (self.folder / PROBLEMS).exists():
                raise InputError(f"{self.folder} has no {PROBLEMS}. Fit it again to have one.")
            table = pd.read_csv(self.folder / PROBLEMS, dtype=str, keep_default_na=False)
        return table.map(from_text).astype({"score": float})

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: the verdict and every other figure of the report."""
        with reading(self.folder):
            return dict(read_json(self.folder / SUMMARY))

    def __repr__(self) -> str:
        return f"Run.open({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return notebook_view(self.summary, self.folder)

    def _answer(
        self, data: Any, options: ReadOptions, progress: Progress | None, extras: Extras = NO_EXTRAS
    ) -> Answers:
        takes_text = any(one.shown_as == "text" for one in self._saved.schema.input_kinds.values())
        if takes_text and isinstance(data, str) and not data.startswith("~") and not lexists(data):
            raise InputError(
                f"{data!r:.200} is not a file. To predict one text, put it in a list: [text]."
            )
        parts = self._saved.predict(data, options, Observer(progress or silent), extras=extras)
        answers = Answers.joined(list(parts))
        for sentence in answers.warnings:
            warnings.warn(sentence, stacklevel=3)
        return answers
