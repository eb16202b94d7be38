"""The groups of cases. Each is fitted through the public estimators, so any release can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, root_mean_squared_error

import redistill
from benchmarks import business
from benchmarks.cases import SUITE, embeddings_of, load_case
from benchmarks.forms.multi_label import swapped
from benchmarks.measuring import timed
from benchmarks.real_errors.sets import OURS, SETS, TABLE_WITH_VOTES, RealSet, features_of
from benchmarks.suite.scores import finding_scores

Measures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    data: Path
    out: Path
    label_kind: str | None = None

    def made(self, estimator: type, **parameters: Any) -> Any:
        return estimator(
            **parameters, **({"label_kind": self.label_kind} if self.label_kind else {})
        )

    def features(self, name: str) -> tuple[Any, Any]:
        """Return a set's training and test rows as this checkout encodes them."""
        path = self.out / "features" / f"{name}.npz"
        if not path.exists():
            train, test = features_of(RealSet(self.data / name), OURS)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, train=train, test=test)
        with np.load(path) as stored:
            return stored["train"], stored["test"]


def classified(model: Any, x: Any, y: Any, true: Any, test: tuple, **known: Any) -> Measures:
    seconds = timed(lambda: model.fit(x, y, **known), 1)[1]
    audit, predicted = model.audit_, model.predict(test[0])
    measures = {
        "accuracy": 100 * np.mean(predicted == test[1]),
        "macro F1": 100 * f1_score(test[1], predicted, average="macro"),
        "consensus": 100 * np.mean(audit.suggested == true),
        "seconds": seconds,
    }
    labelled = ~pd.isna(audit.given)
    wrong = (audit.given != true)[labelled]
    found = finding_scores(wrong, audit.p_wrong[labelled], audit.flagged[labelled])
    return measures | {name: 100 * value for name, value in found.items()}


def real(bench: Bench, name: str, seed: int, *, shares: bool = False, checks: int = 0) -> Measures:
    data, (x, x_test), known = RealSet(bench.data / name), bench.features(name), {}
    true = data.true.to_numpy()
    if checks:
        drawn = np.random.default_rng([1, seed]).permutation(len(x)) < checks
        known = {"checked": np.where(drawn, true, None), "sampled": drawn}
    stated = data.rough_shares(seed).to_dict() if shares else None
    model = bench.made(redistill.Classifier, class_shares=stated, random_state=seed)
    test = x_test, data.test["label"].to_numpy()
    return classified(model, x, data.train["label"].to_numpy(), true, test, **known)


def voted(bench: Bench, name: str, seed: int) -> Measures:
    data, (x, x_test) = RealSet(bench.data / name), bench.features(name)
    votes = data.read("votes.csv").astype({"id": int})
    wide = votes.pivot_table("label", "id", "annotator", aggfunc="last")
    model = redistill.Classifier(annotators=True, random_state=seed)
    test = x_test, data.test["label"].to_numpy()
    return classified(model, x, wide.reindex(np.arange(len(x)) + 1), data.true.to_numpy(), test)


def flipped(load: Callable[..., Any], bench: Bench, name: str, seed: int) -> Measures:
    case, model = load(bench.data, name, seed), bench.made(redistill.Classifier, random_state=seed)
    return classified(model, case.x, case.given, case.true, (case.x_test, case.y_test))


def regressed(bench: Bench, name: str, seed: int) -> Measures:
    table, noise = name.split("/")
    train, test = (pd.read_csv(bench.data / table / f"{part}.csv") for part in ("train", "test"))
    true, y_test = (one.pop(one.columns[-1]).to_numpy(float) for one in (train, test))
    given = redistill.noise.swap_targets(true, 0.2 * (noise == "swapped"), random_state=seed)
    model = bench.made(redistill.Regressor, random_state=seed)
    seconds = timed(lambda: model.fit(train, given), 1)[1]
    error = root_mean_squared_error(y_test, model.predict(test)) / y_test.std()
    found = finding_scores(given != true, model.audit_.p_wrong, model.audit_.flagged)
    return {"R²": 100 * (1 - error**2), "seconds": seconds} | {k: 100 * v for k, v in found.items()}


def tagged(bench: Bench, name: str, seed: int) -> Measures:
    x, x_test = embeddings_of(bench.data / name)
    marks, test = (
        pd.read_csv(bench.data / name / f"{part}.csv")["label"].str.get_dummies("|")
        for part in ("train", "test")
    )
    true, y_test = marks.to_numpy(), test.reindex(columns=marks.columns, fill_value=0).to_numpy()
    given, model = swapped(true, np.random.default_rng(seed)), bench.made(redistill.Classifier)
    seconds = timed(lambda: model.set_params(random_state=seed).fit(x, given), 1)[1]
    found = finding_scores((given != true).any(axis=1), model.audit_.p_wrong, model.audit_.flagged)
    precision = average_precision_score(y_test, model.predict_proba(x_test))
    return {"mAP": 100 * precision, "seconds": seconds} | {k: 100 * v for k, v in found.items()}


VOTED = (
    TABLE_WITH_VOTES,
    *("banking77_llm", "media_bias_llm", "fomc_llm", "polarity_crowd"),
    *("youtube_rules", "chemprot_rules", "unfair_terms_rules"),
)
TARGETS = ("airfoil_reg", "air_quality_reg", "california_reg")
GROUPS: dict[str, tuple[Callable[[Bench, str, int], Measures], Any]] = {
    "labels alone": (real, SETS),
    "shares": (partial(real, shares=True), SETS),
    "100 checks": (partial(real, checks=100), SETS),
    "300 checks": (partial(real, checks=300), SETS),
    "votes": (voted, VOTED),
    "14 cases": (partial(flipped, lambda data, name, _: load_case(data, name)), SUITE),
    "tables": (partial(flipped, partial(business.load_case, develop=False)), business.CASES),
    "regression": (regressed, [f"{one}/{how}" for one in TARGETS for how in ("clean", "swapped")]),
    "several labels": (tagged, ["goemotions"]),
}
