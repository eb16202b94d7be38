"""Each feature by the clock, beside the least that a peer would do for the same job.

The rows are generated, with 20 numbers each, and nothing was tuned to them. The peers are
scikit-learn's default boosting, cleanlab and crowd-kit, at the better of one thread and two. They
tune nothing and give no verdict. A peer starts from the CSV file, as `Run` and the command do, and
only the command pays for its imports. It needs an idle machine.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from cleanlab.filter import find_label_issues
from cleanlab.regression.learn import CleanLearning as CleanRegression
from crowdkit.aggregation import DawidSkene
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neighbors import NearestNeighbors

from benchmarks.cores import clocked
from benchmarks.measuring import kept, markdown
from benchmarks.tenfold import numbers, votes_on
from redistill import Classifier, Regressor, Run
from redistill.progress import Observer
from redistill.review import Session
from redistill.review.learning import Learner
from redistill.review.opinions import Opinions
from redistill.runs.preparing import prepare
from redistill.runs.reopening import reopen
from redistill.similarity.near_copies import near_copies
from redistill.workflow import publish

CLASSES, CHECKS, ANSWERS = 4, 100, 10
WIDE = {"index": "id", "columns": "annotator", "values": "label"}
Work = Callable[[], Any]


@dataclass(frozen=True)
class Job:
    peer_name: str
    peer: Work
    estimator: Work | None = None
    run: Work | None = None
    command: tuple[Any, ...] = ()

    def seconds(self, home: Path) -> dict[str, Any]:
        words = [sys.executable, "-m", "redistill", *map(str, self.command)]
        command = partial(subprocess.run, words, cwd=home, check=True, capture_output=True)
        ways = {"Estimator": self.estimator, "Run": self.run, "Command": self.command and command}
        found = {"Peer": self.peer_name, "Its seconds": min(clocked(self.peer, n) for n in (1, 2))}
        return found | {name: clocked(work, 2) if work else np.nan for name, work in ways.items()}


def cleaned(x: Any, y: Any) -> Any:
    model = HistGradientBoostingClassifier(random_state=0)
    cleaner = CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1})
    return cleaner.fit(np.asarray(x), pd.factorize(y, sort=True)[0])


def fits(home: Path, rows: int) -> dict[str, Job]:
    table = numbers(rows, classes=CLASSES)
    x, votes = table.drop(columns="label"), votes_on(table, 20)
    marks = pd.DataFrame({name: x[f"x{at}"] > x.x0 for at, name in enumerate("abc", 1)})
    amounts = x.x0 * x.x1 + np.sin(x.x2) + np.random.default_rng(0).standard_t(2, rows)
    checked = table.label[:CHECKS].rename_axis("id").rename(index=lambda row: row + 1)
    files = {"classes": table, "votes": votes, "x": x, "checked": checked.reset_index()}
    files |= {"amounts": x.assign(target=amounts)}
    files |= {"sets": x.assign(label=marks.dot(marks.columns + "|").str.strip("|"))}
    for name, frame in files.items():
        frame.to_csv(home / f"{name}.csv", index=False)

    def job(peer: str, work: Callable[[Any], Any], own: Work, name: str, **flags: Any) -> Job:
        data, out = home / f"{name}.csv", home / "-".join([name, *flags])
        words = [one for pair in flags.items() for one in (f"--{pair[0]}", pair[1])]
        words = [one.replace("_", "-") if str(one)[:2] == "--" else one for one in words]
        run = partial(Run.fit, data, out=out, **flags)
        return Job(peer, lambda: work(pd.read_csv(data)), own, run, ("fit", data, *words))

    def aggregated(frame: pd.DataFrame) -> Any:
        cast = pd.read_csv(home / "votes.csv").set_axis(["task", "worker", "label"], axis=1)
        return cleaned(frame, DawidSkene().fit_predict(cast).sort_index())

    def regressed(frame: pd.DataFrame) -> Any:
        model = CleanRegression(HistGradientBoostingRegressor(random_state=0), seed=0)
        return model.fit(frame.iloc[:, :-1].to_numpy(), frame.target.to_numpy())

    def each_label(frame: pd.DataFrame) -> Any:
        return [cleaned(x, own) for _, own in frame.label.str.get_dummies("|").items()]

    def one_label(frame: pd.DataFrame) -> Any:
        return cleaned(frame.iloc[:, :-1], frame.label)

    plain, wide = partial(Classifier().fit, x, table.label), votes.pivot(**WIDE)
    aided = partial(plain, checked=table.label.where(table.index < CHECKS))
    by_votes = partial(Classifier(annotators=True).fit, x, wide)
    by_marks = partial(Classifier().fit, x, marks.astype(int))
    return {
        "Fit classes": job("cleanlab", one_label, plain, "classes"),
        "… with 100 checks": job(
            "cleanlab", one_label, aided, "classes", checked=home / "checked.csv"
        ),
        "… votes": job(
            "Dawid-Skene, cleanlab", aggregated, by_votes, "x", votes=home / "votes.csv"
        ),
        "… several labels": job("cleanlab", each_label, by_marks, "sets", multi_label="|"),
        "… numeric targets": job(
            "cleanlab", regressed, partial(Regressor().fit, x, amounts), "amounts"
        ),
    }


def uses(home: Path, rows: int) -> dict[str, Job]:
    table, data = numbers(rows, classes=CLASSES), home / "new.csv"
    x, codes = table.drop(columns="label"), pd.factorize(table.label, sort=True)[0]
    table.assign(x0=table.x0 + 1e-3).to_csv(data, index=False)
    table.to_csv(source := home / "source.csv", index=False)
    refit = partial(Run.fit, source, out=home / "again", label_kind="judged")
    run, folder = refit(out=home / "used"), home / "used"
    model, theirs = Classifier().fit(x, table.label), HistGradientBoostingClassifier().fit(x, codes)

    def predicted() -> Any:
        return theirs.predict_proba(pd.read_csv(data).iloc[:, :-1])

    reopened = reopen(folder, Observer())
    learner = Learner(reopened, prepare(reopened.finder.dataset, reopened.options, Observer()))
    session = Session(reopened, publish)
    for _ in range(ANSWERS):
        card = session.next_card()
        session.decide(card["row"], "label", card["given"], card["reason"])
    points = np.random.default_rng(0).standard_normal((rows, 384), np.float32)
    return {
        "Predict": Job(
            "Boosting",
            predicted,
            partial(model.predict_proba, x),
            partial(run.predict_frame, data),
            ("predict", folder, data, "--out", "predicted.csv"),
        ),
        "Audit a batch": Job(
            "cleanlab",
            lambda: find_label_issues(codes, predicted(), n_jobs=1),
            run=partial(run.audit, data, out=home / "batch"),
            command=("audit", folder, data, "--out", "audited"),
        ),
        "Export": Job(
            "pandas",
            lambda: pd.read_csv(source).to_csv(home / "copy.csv"),
            run=partial(run.export, home / "a.csv", threshold=0.9),
            command=("export", folder, "--threshold", 0.9, "--out", "b.csv"),
        ),
        "Bundle": Job(
            "Our fit",
            refit,
            run=partial(run.bundle, home / "bundle"),
            command=("bundle", folder, "--out", "bundled"),
        ),
        "Learn from ten answers": Job(
            "Our fit", refit, run=partial(learner.update, Opinions(reopened, reopened.lines), True)
        ),
        "Near copies, of 384 numbers": Job(
            "NearestNeighbors",
            lambda: NearestNeighbors(n_neighbors=4).fit(points).kneighbors(),
            run=partial(near_copies, points),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 30_000])
    parser.add_argument("--out", type=Path, default=Path("results/speed"))
    options, table = parser.parse_args(), {}
    for rows in options.rows:
        with TemporaryDirectory() as home:
            for name, job in (fits(Path(home), rows) | uses(Path(home), rows)).items():
                path = options.out / str(rows) / f"{name}.json"
                table[f"{name}, {rows:,} rows"] = kept(path, partial(job.seconds, Path(home)))
    print(markdown(pd.DataFrame(table).T, 2))


if __name__ == "__main__":
    main()
