"""What a stored run or estimator says through the public surface, in the folder format_1/."""

import numpy as np

from redistill import Run

RUNS = {
    "tickets": "tickets.csv",
    "prices": "prices.csv",
    "clips": "rows.npy",
    "tags": "tags.csv",
    "network": "picture.png",
}
SHOWN = 9


def run_answers(name):
    run = Run.open(name)
    audit = run.labels.sort_index()[["id", "given", "suggested", "p_wrong", "flagged", "status"]]
    predictions = run.predict_frame(RUNS[name]).dropna(axis="columns", how="all")
    return _plain({**predictions.add_prefix("predict "), **audit.add_prefix("audit ")})


def estimator_answers(model):
    X = np.load("rows.npy")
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
