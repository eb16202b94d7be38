"""What a stored run or estimator says through the public surface, in a format's folder."""

import numpy as np
import pandas as pd

from redistill import Run

RUNS = {
    "tickets": "tickets.csv",
    "prices": "prices.csv",
    "clips": "rows.npy",
    "tags": "tags.csv",
    "network": "picture.png",
}
RUNS_2 = {n: RUNS.get(n) for n in ("tickets", "prices", "clips", "tags", "theirs", "week")}
# Each with the rows that it predicts, if it stores a model.
FORMS = {
    "streamed": "many.csv",
    "sure": "sure.csv",
    "own": None,
    "prices": "prices.csv",
    "prices-batch": None,
    "tags": "tags.csv",
    "tags-batch": None,
    "clips": "rows.npy",
    "n2n": "picture.png",
    "posterior": "picture.png",
}
SHOWN = 9


def run_answers(name):
    run = Run.open(name)
    audit = run.labels.sort_index()[["id", "given", "suggested", "p_wrong", "flagged", "status"]]
    predictions = run.predict_frame(RUNS[name]).dropna(axis="columns", how="all")
    return _plain({**predictions.add_prefix("predict "), **audit.add_prefix("audit ")})


def run_answers_2(name):
    """A run that stores no model has only its audit."""
    run = Run.open(name)
    audit = run.labels.sort_index()[["id", "given", "suggested", "p_wrong", "flagged", "status"]]
    answers = {**audit.fillna({"given": ""}).add_prefix("audit ")}
    if RUNS_2[name]:
        asked = {"probabilities": name != "prices", "unfamiliar": True}
        frame = run.predict_frame(
            RUNS_2[name], **asked, encoding="cp1252" if name == "tickets" else None
        )
        answers |= {**frame.dropna(axis="columns", how="all").add_prefix("predict ")}
    return _plain(answers)


def form_answers(name):
    run = Run.open(name)
    audit = run.labels.sort_index()[["id", "given", "suggested", "p_wrong", "flagged", "status"]]
    answers = {**audit.add_prefix("audit ")}
    if FORMS[name]:
        asked = {"probabilities": name != "prices"}
        frame = run.predict_frame(FORMS[name], **asked)
        answers |= {**frame.dropna(axis="columns", how="all").add_prefix("predict ")}
    return _plain(answers)


def stored_figures(model):
    """An estimator's answers, with the rest of its audit."""
    names = ("given", "flagged", "soft_targets", "p_wrong_by_label")
    audit = {name: getattr(model.audit_, name, None) for name in names}
    rest = {name: values for name, values in audit.items() if values is not None}
    return estimator_answers(model) | _plain(rest)


def shop_rows():
    rows = np.arange(300)
    shops = np.array(["north", "south", "east"])[rows % 3]
    return pd.DataFrame(
        {"price": rows * 37 % 300 / 25, "age": np.where(rows % 9, rows % 31, np.nan), "shop": shops}
    )


def estimator_answers(model, X=None):
    X = np.load("rows.npy") if X is None else X
    answers = {"predict": model.predict(X)}
    if hasattr(model, "predict_proba"):
        answers["predict_proba"] = model.predict_proba(X)
    if hasattr(model, "teacher_"):
        return _plain(answers | {"teacher_": model.teacher_.predict(X)})
    verdict = model.verdict_
    answers |= {
        "plain_": model.plain_.predict(X),
        "index": model.audit_.to_frame().index,
        **{name: getattr(model.audit_, name) for name in ("suggested", "p_wrong", "status")},
        "verdict": [verdict.outcome, verdict.basis, verdict.metric],
        "gain": [verdict.gain, verdict.low, verdict.high],
        **getattr(model, "annotators_", {}),
    }
    return _plain(answers)


def _plain(answers):
    return {name: np.asarray(values)[:SHOWN].ravel().tolist() for name, values in answers.items()}
