"""One default fit of a generated table, through the command or an estimator, beside the truth."""

import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import redistill
from benchmarks.ordinary import classes, targets

FRESH_ROWS = 3000
NOISY_TARGETS = {"gaussian": "swapped", "lognormal": "sentinels", "zeros": "slipped units"}
CLEAN = [*classes.CLEAN, *(f"amounts: {name}" for name in targets.CLEAN)]
NOISY = [*classes.NOISY, *(f"amounts: {name}, {error}" for name, error in NOISY_TARGETS.items())]


def generated(name, rows, seed):
    """Return the inputs, the given labels and the true ones."""
    rng = np.random.default_rng(seed)
    if not name.startswith("amounts"):
        x, given, *true = {**classes.CLEAN, **classes.NOISY}[name](rng, rows)
        return x.reset_index(drop=True), np.asarray(given), np.asarray([*true, given][0])
    kind, _, error = name.removeprefix("amounts: ").partition(", ")
    x, true = targets.generated(targets.CLEAN[kind], rows, seed)
    true = true.round(4)
    given = targets.ERRORS[error](rng, true) if error else true
    return pd.DataFrame(x.round(4)).add_prefix("x"), given, true


def through_the_command(name, x, given, fresh, **options):
    with TemporaryDirectory() as folder:
        source, copy, test = (Path(folder, file) for file in ("data.csv", "copy.csv", "test.csv"))
        x.assign(label=given).to_csv(source, index=False)
        fresh[0].assign(label=fresh[1]).to_csv(test, index=False)
        options |= {"multi_label": "|"} if "tags" in name else {}
        run = redistill.Run.fit(source, out=Path(folder, "run"), test=test, **options)
        exported = given
        with suppress(redistill.InputError):
            run.export(copy, threshold=0.9)
            exported = pd.read_csv(copy, encoding="utf-8-sig", keep_default_na=False).label
        rows, summary, predicted = run.labels.sort_index(), run.summary, run.predict_frame(test)
    verdict, tested = summary["held_out_verdict"] or summary["verdict"], summary["verdict"]
    return {
        "kind": summary["label_kind"]["name"],
        "flagged": rows.flagged.to_numpy(bool),
        "p_wrong": rows.p_wrong.to_numpy(),
        "exported": np.asarray(exported),
        "range": summary["noise_range"],
        "outcome": verdict["outcome"],
        "gain": tested["gain"],
        "confidence": predicted.confidence.mean(),
        "accuracy": np.mean(predicted.predicted.astype(str) == fresh[1].astype(str)),
    }


def through_an_estimator(name, x, given, fresh):
    """An estimator is told its groups, and takes no texts."""
    ids = [column for column in x if column.endswith("_id")]
    groups, unread = x[ids[0]] if ids else None, [*ids, *{"note", "added"} & {*x}]
    x, x_new, y_new = x.drop(columns=unread), fresh[0].drop(columns=unread), fresh[1]
    is_amount = name.startswith("amounts")
    if "tags" in name:
        given, y_new = (pd.Series(one).str.get_dummies("|").to_numpy() for one in (given, y_new))
    model = (redistill.Regressor if is_amount else redistill.Classifier)(random_state=0)
    model.fit(x, given, groups=groups)
    ours, plain = model.predict(x_new), model.plain_.predict(x_new)
    if is_amount:
        gain, sure = np.mean((plain - y_new) ** 2 - (ours - y_new) ** 2), {}
    else:
        hits, others = ((one == y_new).reshape(len(y_new), -1).all(axis=1) for one in (ours, plain))
        proba, gain = model.predict_proba(x_new), hits.mean() - others.mean()
        confidence = np.maximum(proba, 1 - proba).prod(1) if "tags" in name else proba.max(axis=1)
        sure = {"confidence": confidence.mean(), "accuracy": hits.mean()}
    return sure | {
        "kind": model.search_.kind.name,
        "flagged": model.audit_.flagged,
        "p_wrong": model.audit_.p_wrong,
        "range": model.search_.noise_range,
        "outcome": model.verdict_.outcome,
        "gain": gain,
    }


def measure(name, seed, *, rows=1500, command=True, **options):
    """Return shares of the rows, and for each claim whether it was false."""
    x, given, true = generated(name, rows, seed)
    x_new, _, y_new = generated(name, FRESH_ROWS, seed + 1000)
    with warnings.catch_warnings(action="ignore"):
        fit = through_the_command if command else through_an_estimator
        found = fit(name, x, given, (x_new, y_new), **options)
    wrong, (low, high) = given != true, found["range"]
    first = np.argsort(-found["p_wrong"], kind="stable")[: wrong.sum()]
    exported = found.get("exported")
    measures = {
        "judged": found["kind"] == "judged",
        "right rows flagged": np.mean(found["flagged"] & ~wrong),
        "right values changed": np.nan
        if exported is None
        else np.mean((exported != true) & ~wrong),
        "range misses": not low <= wrong.mean() <= high,
        "helped wrongly": found["outcome"] == "helped" and found["gain"] <= 0,
        "confidence less accuracy": found.get("confidence", np.nan) - found.get("accuracy", np.nan),
        "wrong rows flagged": found["flagged"][wrong].mean() if wrong.any() else np.nan,
        "wrong among the first": wrong[first].mean() if wrong.any() else np.nan,
    }
    return {key: float(value) for key, value in measures.items()}
