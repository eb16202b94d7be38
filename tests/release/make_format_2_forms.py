"""How format_2_forms/ was made: the stored forms that format_2/ lacks. Never make it again.

python -m tests.release.make_format_2_forms FOLDER
"""

import gzip
import json
import shutil
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import safetensors.numpy
from PIL import Image
from sklearn.linear_model import LogisticRegression

import redistill
from redistill import Classifier, Regressor, Run
from redistill.estimators.budget import Costs
from redistill.runs.manifest import read_manifest, write_manifest
from tests.release.answers import FORMS, form_answers, stored_figures
from tests.release.commands import command
from tests.release.make_format_1 import NAMES, NOISY, ROWS, TRUE, make_data, tidy

SOME = np.arange(ROWS) >= 24
SURENESS = np.where(NOISY == TRUE, 0.9, 0.6) - np.arange(ROWS) % 5 / 20
IDS = np.arange(1, ROWS + 1)


def many_rows(rng):
    true = np.arange(240) % 3
    noisy = (true + (np.arange(240) % 8 == 0)) % 3
    return np.resize(np.load("rows.npy"), (240, 3)) + rng.normal(0, 0.2, (240, 3)), true, noisy


def only_a_sample():
    """Make a few rows count as too many for memory."""
    return mock.patch.object(Costs, "searched_rows", lambda self, rows, memory: rows // 2)


def make_runs(rng):
    X, true, noisy = many_rows(rng)
    table = pd.DataFrame(X.round(3), columns=list("abc")).assign(label=NAMES[noisy])
    table.to_csv("many.csv", index=False)
    sampled = pd.DataFrame({"id": range(1, 121), "label": NAMES[true[:120]], "sampled": "yes"})
    with only_a_sample():
        Run.fit("many.csv", out="streamed", memory="1GB", checked=sampled)
    table[:ROWS].assign(sure=SURENESS.round(2)).to_csv("sure.csv", index=False)
    shares = dict(zip(NAMES, (0.3, 0.3, 0.4), strict=True))
    Run.fit("sure.csv", out="sure", label_confidence="sure", class_shares=shares)
    Run.fit("sure.csv", out="own", ignore="sure", estimator=LogisticRegression())

    prices, tags = (pd.read_csv(f"{n}.csv", keep_default_na=False) for n in ("prices", "tags"))
    for name, given, flags in (
        ("prices", prices.target, {}),
        ("tags", tags.label, {"multi_label": "|"}),
    ):
        checked = pd.DataFrame({"id": IDS, "label": given, "sampled": "yes"})[SOME]
        run = Run.fit(f"{name}.csv", out=name, checked=checked, **flags)
        run.audit(f"{name}.csv", out=f"{name}-batch")
    Run.fit("clips.csv", out="clips", features="rows.npy", votes="votes.csv", checked="checked.csv")


def make_queues():
    """One for a spreadsheet and one for Label Studio, with every question answered."""
    command("review sure --queue queue.csv --rows 20")
    queue = pd.read_csv("queue.csv", dtype=str, keep_default_na=False)
    queue.assign(label=NAMES[TRUE[queue.id.astype(int) - 1]]).to_csv("queue.csv", index=False)
    command("review sure --queue queue.json --rows 20")
    tasks = json.loads(Path("queue.json").read_text())
    for number, task in enumerate(tasks, start=1):
        choice = {"choices": [NAMES[TRUE[int(task["data"]["row_id"]) - 1]]]}
        result = {"from_name": "label", "to_name": "shown_a", "type": "choices", "value": choice}
        task |= {"id": number, "annotations": [{"result": [result]}]}
    Path("queue.json").write_text(json.dumps(tasks) + "\n")
    counts = {}
    for name in ("queue.csv", "queue.json"):
        checks = Run.fit("sure.csv", out="again", label_confidence="sure", checked=name)
        counts[name] = {n: checks.summary["checks"][n] for n in ("checked", "sampled", "changed")}
    shutil.rmtree("again")
    return counts


def make_networks(rng):
    """Their weights are replaced by a short repeating pattern, which gzip makes small."""
    for row in range(18):
        path = Path("pictures", "abc"[row % 3], f"{row}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        shades = rng.integers(60, size=(8, 8)) + 90 * TRUE[row]
        Image.fromarray(shades.astype(np.uint8)).save(path)
    for method in ("n2n", "posterior"):
        command(f"train pictures --out {method} --method {method} --rounds 1")
        path, pattern = Path(method, "model/network.safetensors"), rng.normal(0, 0.05, 31)
        weights = {
            name: np.resize(pattern, one.shape).astype(one.dtype) if one.ndim > 1 else one
            for name, one in safetensors.numpy.load_file(path).items()
        }
        safetensors.numpy.save_file(weights, path)
        write_manifest(Path(method), read_manifest(Path(method)))


def make_estimators(rng):
    X, (many, true, noisy) = np.load("rows.npy"), many_rows(rng)
    votes, tags = np.c_[TRUE, NOISY, np.where(SOME, TRUE, -1)], np.eye(3)[NOISY]
    targets, checked = np.sin(X[:, 0]), np.where(SOME, TRUE, None)
    half = np.arange(len(true)) < 120
    checked_tags = np.where(SOME[:, None], np.eye(3)[TRUE], np.nan)

    def classifier(**options):
        return Classifier(random_state=0, **options)

    models = {
        "shares": classifier(class_shares={0: 0.3, 1: 0.3, 2: 0.4}).fit(X, NOISY),
        "disputed-shares": classifier(class_shares={0: 0.02, 1: 0.49, 2: 0.49}).fit(
            many, noisy, checked=np.where(half, true, None), sampled=half
        ),
        "confidence": classifier(scoring="log_loss").fit(X, NOISY, label_confidence=SURENESS),
        "checked-votes": classifier(annotators=True, abstain=-1).fit(
            X, votes, checked=checked, sampled=SOME
        ),
        "checked-labels": classifier().fit(X, tags, checked=checked_tags, sampled=SOME),
        "checked-targets": Regressor(random_state=0).fit(
            X, targets + 9 * (NOISY != TRUE), checked=np.where(SOME, targets, np.nan), sampled=SOME
        ),
    }
    with only_a_sample():
        models["large"] = classifier(memory="1GB").fit(many, noisy)
        models["large-labels"] = classifier(memory="1GB").fit(many, np.eye(3)[noisy])
        models["large-targets"] = Regressor(memory="1GB", random_state=0).fit(
            many, np.sin(many[:, 0]) + 9 * (noisy != true)
        )
    for name, model in models.items():
        redistill.save(model, Path("estimators", name))
    return {name: stored_figures(model) for name, model in models.items()}


def make(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)
    with chdir(folder), warnings.catch_warnings(action="ignore"):
        make_data(rng)
        make_runs(rng)
        make_networks(rng)
        answers = {"queues": make_queues(), "estimators": make_estimators(rng)}
        for name in FORMS:
            tidy(Path(name))
        answers["runs"] = {name: form_answers(name) for name in FORMS}
        Path("answers.json").write_text(json.dumps(answers) + "\n")
        for weights in list(Path().glob("*/model/network.safetensors")):
            Path(f"{weights}.gz").write_bytes(gzip.compress(weights.read_bytes(), mtime=0))
            weights.unlink()
        for path in [*map(Path, ("tickets.csv", "queue.xml")), *Path().glob("*/.*lock")]:
            path.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
