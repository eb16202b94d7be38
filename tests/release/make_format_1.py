"""How format_1/ was made, from generated data. Never make it again: later code must open it as is.

python -m tests.release.make_format_1 FOLDER
"""

import gzip
import json
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import safetensors.numpy
from PIL import Image
from redistill.runs.observer import Observer
from scipy import sparse

import redistill
from redistill import Classifier, Regressor, Run, SelfDistilledLogistic, SelfDistilledRidge
from redistill.cli import main
from redistill.review import Session
from redistill.runs.manifest import read_json, read_manifest, write_json, write_manifest
from redistill.runs.reopening import reopen
from redistill.workflow import publish
from tests.release.answers import RUNS, estimator_answers, run_answers

ROWS = 48
NAMES = np.array(["card", "NA", "réclamation"])
TRUE = np.arange(ROWS) % 3
NOISY = (TRUE + (np.arange(ROWS) % 8 == 0)) % 3


def make_data(rng):
    angles = rng.uniform(0, 2 * np.pi, ROWS)
    rings = (1 + 2 * TRUE)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    np.save("rows.npy", np.c_[rings, TRUE + rng.normal(0, 0.3, ROWS)].astype(np.float32))
    words = np.array([["my", "card", "lost"], ["is", "it", "open"], ["a", "bad", "café"]])
    texts = [" ".join(rng.choice(words[code], 5)) for code in TRUE]
    ids = [f"t{row:02}" for row in range(ROWS)]
    sizes = rng.uniform(1, 7, ROWS).round(2)
    prices = 100 * np.sin(sizes) + 20 * TRUE + rng.normal(size=ROWS) + 900 * (np.arange(ROWS) == 5)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=ROWS), "D")
    tags = [
        "|".join(NAMES[[code, *[2] * int(size > 4)]])
        for code, size in zip(NOISY, sizes, strict=True)
    ]
    tables = {
        "tickets": {"id": ids, "text": texts, "label": NAMES[NOISY]},
        "checked": {"id": ids[24:], "label": NAMES[TRUE[24:]], "sampled": "yes"},
        "prices": {"size": sizes, "kind": NAMES[TRUE], "day": days, "target": prices.round(1)},
        "clips": {"id": ids},
        "votes": {
            "id": ids * 3,
            "annotator": np.repeat(["a", "b", "c"], ROWS),
            "label": NAMES[np.r_[TRUE, NOISY, TRUE[::-1]]],
        },
        "tags": {"size": sizes, "kind": NAMES[TRUE], "label": tags},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
    Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save("picture.png")


def make_runs(rng):
    Run.fit("tickets.csv", out="tickets", text="text", encoder="ngrams", checked="checked.csv")
    review = Session(reopen(Path("tickets"), Observer()), publish)
    review.decide(review.cards.name(0), "label", "card", "unsure")
    review.decide(review.cards.name(1), "drop", "", "unsure")
    Run.fit("prices.csv", out="prices")
    Run.fit("clips.csv", out="clips", features="rows.npy", votes="votes.csv")
    Run.fit("tags.csv", out="tags", multi_label="|")
    make_network(rng)
    for name in RUNS:
        tidy(Path(name))


def make_network(rng):
    """Its weights are replaced by a short repeating pattern, which gzip makes small."""
    with TemporaryDirectory() as pictures:
        for row in range(12):
            path = Path(pictures, NAMES[row % 3], f"{row}.png")
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(path)
        main(["train", pictures, "--out", "network", "--rounds", "1"], standalone_mode=False)
    path, pattern = Path("network/model/network.safetensors"), rng.normal(0, 0.05, 31)
    weights = {
        name: np.resize(pattern, one.shape).astype(one.dtype) if one.ndim > 1 else one
        for name, one in safetensors.numpy.load_file(path).items()
    }
    safetensors.numpy.save_file(weights, path)
    design = path.with_suffix(".json")
    write_json(design, read_json(design) | {"sharpness": 2.0})
    manifest = read_manifest(Path("network"))
    write_manifest(
        Path("network"), manifest | {"source": manifest["source"] | {"path": "pictures"}}
    )


def tidy(run):
    """Make paths relative, and keep the views of one run only."""
    manifest = json.loads((run / "manifest.json").read_text().replace(f"{Path.cwd()}/", ""))
    manifest["features"]["cache"] = "cache"
    (run / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    views = (
        []
        if run.name == "tickets"
        else [*run.glob("*.html"), *run.glob("*.csv"), run / "summary.json"]
    )
    for path in [*run.glob(".*lock"), *views]:
        path.unlink()


def make_estimators():
    X, some = np.load("rows.npy"), np.arange(ROWS) >= 24
    frame = pd.DataFrame(X, index=pd.Index(range(100, 100 + ROWS), name="key"))
    checks = {"checked": np.where(some, TRUE, None), "sampled": some}
    votes, tags = np.c_[TRUE, NOISY, np.where(some, TRUE, np.nan)], np.eye(3)[NOISY]
    models = {
        "checked": Classifier(random_state=0).fit(frame, NOISY, **checks),
        "sparse": Classifier(random_state=0).fit(sparse.csr_array(X), [*NAMES[NOISY[1:]], None]),
        "votes": Classifier(annotators=True, random_state=0).fit(X, votes),
        "several-labels": Classifier(random_state=0).fit(X, tags),
        "regressor": Regressor(random_state=0).fit(X, np.sin(X[:, 0]) + 9 * (NOISY != TRUE)),
        "ridge": SelfDistilledRidge(rounds=2).fit(X, NOISY),
        "logistic": SelfDistilledLogistic().fit(X, NAMES[NOISY]),
    }
    for name, model in models.items():
        redistill.save(model, Path("estimators", name))
    return {name: estimator_answers(model) for name, model in models.items()}


def make(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)
    with chdir(folder):
        make_data(rng)
        make_runs(rng)
        answers = {"estimators": make_estimators(), "runs": {n: run_answers(n) for n in RUNS}}
        Path("answers.json").write_text(json.dumps(answers) + "\n")
        weights = Path("network/model/network.safetensors")
        Path(f"{weights}.gz").write_bytes(gzip.compress(weights.read_bytes(), mtime=0))
        for path in [weights, *Path().glob("*/.*lock")]:
            path.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
