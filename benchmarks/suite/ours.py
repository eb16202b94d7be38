"""`Classifier` with its defaults."""

from dataclasses import asdict
from typing import Any

import redistill
from benchmarks.cases import Case
from benchmarks.measuring import timed
from benchmarks.suite.scores import calibration_error, finding_scores


def run_ours(case: Case, threads: int) -> dict[str, Any]:
    model = redistill.Classifier(label_kind="judged", random_state=0)
    _, seconds = timed(lambda: model.fit(case.x, case.given), threads)
    audit, wrong = model.audit_, case.given != case.true
    return {
        "accuracy": model.score(case.x_test, case.y_test),
        "plain_accuracy": float((model.plain_.predict(case.x_test) == case.y_test).mean()),
        "seconds": seconds,
        "calibration_error": calibration_error(wrong, audit.p_wrong),
        "wrong": float(wrong.mean()),
        "noise_rate": model.search_.noise_rate,
        "test_rows": len(case.y_test),
        "verdict": asdict(model.verdict_),
    } | finding_scores(wrong, audit.p_wrong, audit.flagged)
