"""Another model's probabilities in, soft labels out, and the audit of a batch."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from benchmarks.cases import embeddings_of
from redistill import Run
from redistill.arrays import Floats, Labels
from redistill.cli import main
from redistill.inputs import TEXT, fit_encoder

CHECKS, SEEDS = 100, 3
PENALTIES = (3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6)


@dataclass(frozen=True, eq=False)
class Labelled:
    """`true` and the test set only score, or stand in for a person who checks rows."""

    x: Floats
    given: Labels
    true: Labels
    x_test: Floats
    y_test: Labels

    @classmethod
    def of(cls, data: Path, name: str, kept: Path) -> "Labelled":
        """A set has the product's default features. `set/labelling` has its published ones."""
        folder, (_, _, labelling) = data / name.split("/")[0], name.partition("/")
        train, labels, test = (
            pd.read_csv(folder / f"{one}.csv", dtype=str, keep_default_na=False)
            for one in ("train", "labels", "test")
        )
        given = (labels[labelling] if labelling else train["label"]).to_numpy(object)
        if not labelling and not (kept / f"{name}.npz").exists():
            texts, tests = ({"text": TEXT.from_items(one.text.tolist())} for one in (train, test))
            encoder, encoded = fit_encoder(texts, {"text": TEXT.name})
            np.savez(kept / name, train=encoded.features, test=encoder.encode(tests).features)
        x, x_test = (
            embeddings_of(folder)
            if labelling
            else map(np.load(kept / f"{name}.npz").get, ("train", "test"))
        )
        return cls(x, given, labels["true"].to_numpy(object), x_test, test.label.to_numpy(object))

    def auroc(self, suspicion: Floats, rows: object = slice(None)) -> float:
        return float(roc_auc_score((self.given != self.true)[rows], np.asarray(suspicion)[rows]))

    def fit(self, home: Path, *, checks: int = 0, **flags: object) -> Run:
        """With `checks`, answer that many of the review's questions truly, and fit again."""
        home.mkdir(parents=True)
        pd.DataFrame({"label": self.given}).to_csv(source := home / "data.csv", index=False)
        if "probabilities" not in flags:
            np.save(flags.setdefault("features", home / "x.npy"), self.x)
        with warnings.catch_warnings(action="ignore"):
            run = Run.fit(source, out=home / "run", **flags)
            if not checks:
                return run
            words = "review", run.folder, "--queue", home / "queue.csv", "--rows", checks
            main(list(map(str, words)), standalone_mode=False)
            queue = pd.read_csv(home / "queue.csv", dtype=str, keep_default_na=False)
            checked = queue.assign(label=self.true[queue.id.astype(int) - 1])
            return Run.fit(source, out=home / "run", checked=checked, **flags)


def linear(x: Floats, targets: Floats, penalty: float, start: Floats | None = None) -> Floats:
    """Fit softmax regression to (n_samples, n_classes) targets. The intercept comes last."""
    shape = x.shape[1] + 1, targets.shape[1]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape).astype(np.float32)
        logs = log_softmax(logits(weights, x), axis=1)
        pull = ((np.exp(logs) - targets) / len(x)).astype(np.float32)
        slope = np.vstack([x.T @ pull + penalty * weights[:-1], pull.sum(axis=0)])
        value = penalty / 2 * (weights[:-1] ** 2).sum() - (targets * logs).sum(dtype=float) / len(x)
        return value, slope.ravel().astype(float)

    first = np.zeros(shape) if start is None else start
    found = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return found.x.reshape(shape).astype(np.float32)


def logits(weights: Floats, x: Floats) -> Floats:
    return x @ weights[:-1] + weights[-1]


def tuned_penalty(x: Floats, targets: Floats) -> float:
    """Weaken the penalty while the targets of a held-out fifth grow likelier."""
    seen, held = next(KFold(5, shuffle=True, random_state=0).split(x))
    best, best_fit, weights = PENALTIES[0], -np.inf, None
    for penalty in PENALTIES:
        weights = linear(x[seen], targets[seen], penalty, weights)
        if (
            fit := (targets[held] * log_softmax(logits(weights, x[held]), axis=1)).sum()
        ) < best_fit:
            break
        best, best_fit = penalty, fit
    return best


def held_out_proba(case: Labelled) -> Floats:
    targets = 1.0 * (case.given[:, None] == np.unique(case.given))
    penalty, proba = tuned_penalty(case.x, targets), np.empty_like(targets)
    for seen, held in KFold(5, shuffle=True, random_state=1).split(case.x):
        weights = linear(case.x[seen], targets[seen], penalty)
        proba[held] = np.exp(log_softmax(logits(weights, case.x[held]).astype(float), axis=1))
    return proba


def their_probabilities(case: Labelled, home: Path) -> dict[str, float]:
    """With checks, both rankings are scored on the rows that were not checked."""
    from cleanlab.rank import get_label_quality_scores

    proba, codes = held_out_proba(case), np.unique(case.given, return_inverse=True)[1]
    scores = {
        f"cleanlab, {name}": case.auroc(-get_label_quality_scores(codes, proba, method=name))
        for name in ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
    }
    ours, pairs = case.fit(home / "first", probabilities=proba).labels.sort_index().p_wrong, []
    for seed in range(SEEDS):
        run = case.fit(home / str(seed), probabilities=proba, checks=CHECKS, seed=seed)
        after = run.labels.sort_index()
        rows = after.index[after.status != "checked"]
        pairs.append([case.auroc(ours, rows), case.auroc(after.p_wrong, rows)])
    before, checked = np.mean(pairs, axis=0)
    return scores | {"ours": case.auroc(ours), "unchecked rows": before, "after checks": checked}


def soft_labels(case: Labelled, home: Path, checks: int) -> dict[str, float]:
    """With checks, which rows are drawn matters, so the mean is taken over several draws."""
    classes = np.unique(case.given)

    def student(targets: Floats) -> float:
        weights = linear(case.x, targets, tuned_penalty(case.x, targets))
        return 100 * np.mean(classes[logits(weights, case.x_test).argmax(1)] == case.y_test)

    def scores(seed: int) -> tuple[float, float]:
        run = case.fit(home / str(seed), checks=checks, seed=seed)
        soft = pd.read_csv(run.export(home / f"{seed}.csv", soft=True))
        targets = soft[[f"p({name})" for name in classes]].to_numpy()
        return student(targets), 100 * np.mean(run.predict(case.x_test) == case.y_test)

    given = student(1.0 * (case.given[:, None] == classes))
    taught, own = np.mean([scores(seed) for seed in range(SEEDS if checks else 1)], axis=0)
    kept = 100 * (taught - given) / (own - given)
    return {"on the given labels": given, "on soft labels": taught, "the run": own, "kept %": kept}


def batch(case: Labelled, home: Path) -> dict[str, float]:
    seen, held = next(KFold(5, shuffle=True, random_state=0).split(case.x))
    inside = case.fit(home / "whole").labels.sort_index().p_wrong
    rest = Labelled(case.x[seen], case.given[seen], case.true[seen], case.x_test, case.y_test)
    rows, outside = pd.DataFrame({"label": case.given[held]}), np.zeros(len(case.x))
    with warnings.catch_warnings(action="ignore"):
        audit = rest.fit(home / "rest").audit(rows, features=case.x[held], out=home / "batch")
    outside[held] = audit.labels.sort_index().p_wrong
    first, second = case.auroc(inside, held), case.auroc(outside, held)
    alarms = sum(bool(part["drifted"]) for part in audit.summary["drift"].values())
    return {"in a fit": first, "audited": second, "difference": second - first, "drifts": alarms}
