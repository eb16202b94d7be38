"""How format_2/ was made, from generated data. Once it is released, never make it again.

python -m tests.release.make_format_2 FOLDER
"""

import json
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from redistill.runs.observer import Observer
from redistill.trees import boosting

import redistill
from redistill import Classifier, Regressor, Run
from redistill.review import Session
from redistill.runs.reopening import reopen
from redistill.workflow import publish
from tests.release.answers import RUNS_2, estimator_answers, run_answers_2, shop_rows
from tests.release.make_format_1 import NAMES, NOISY, ROWS, TRUE, make_data, make_estimators, tidy


def make_runs(rng):
    tickets = pd.read_csv("tickets.csv", keep_default_na=False)
    tickets.loc[[3, 6], "label"], tickets.loc[9, "label"] = "cards", "?"
    tickets.to_csv("tickets.csv", index=False, encoding="cp1252")
    known = {"merge": "cards=card", "abstain": "?", "class_shares": "equal", "encoding": "cp1252"}
    checked = pd.read_csv("checked.csv", keep_default_na=False)
    run = Run.fit(
        "tickets.csv", out="tickets", text="text", encoder="ngrams", checked=checked, **known
    )
    Path("checked.csv").unlink()
    review = Session(reopen(Path("tickets"), Observer()), publish)
    review.decide(review.cards.name(0), "label", "card", "unsure")
    review.decide(review.cards.name(1), "drop", "", "unsure")
    review.undo(review.decide(review.cards.name(0), "label", "NA", "")["step"])

    tickets[:30].assign(text=tickets.text + " today", label=NAMES[NOISY[0]]).to_csv(
        "week.csv", index=False
    )
    run.audit("week.csv", out="week")
    np.save("held_out.npy", 0.6 * np.eye(3)[[1, 0, 2]][TRUE] + 0.4 * rng.dirichlet([1] * 3, ROWS))
    Run.fit("tickets.csv", out="theirs", text="text", probabilities="held_out.npy", **known)
    Path("held_out.npy").unlink()
    pd.read_csv("prices.csv", dtype=str, keep_default_na=False).to_csv(
        "prices.csv", header=False, index=False
    )
    Run.fit("prices.csv", out="prices", header=False, label="column 4", memory="1GB")
    Run.fit("clips.csv", out="clips", features="rows.npy", votes="votes.csv")
    Run.fit("tags.csv", out="tags", multi_label="|")


@mock.patch.multiple(boosting, MOST_ROUNDS=6, LEARNING_RATE=0.6)
def make_trees():
    """A table that is large enough for trees, and suits them. Few rounds keep the files small."""
    X, rng = shop_rows(), np.random.default_rng(1)
    is_sold = (X.price > 8) | X.price.between(3, 4) | ((X.shop == "north") & (X.age > 20))
    models = {
        "trees": Classifier(random_state=0).fit(X, is_sold ^ (rng.random(len(X)) < 0.05)),
        "regression-trees": Regressor(random_state=0).fit(X, is_sold + rng.normal(0, 0.1, len(X))),
    }
    for name, model in models.items():
        redistill.save(model, Path("estimators", name))
    return {name: estimator_answers(model, X) for name, model in models.items()}


def make(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)
    with chdir(folder), warnings.catch_warnings(action="ignore"):
        make_data(rng)
        make_runs(rng)
        for name in RUNS_2:
            tidy(Path(name))
        estimators = make_estimators() | make_trees()
        answers = {"estimators": estimators, "runs": {name: run_answers_2(name) for name in RUNS_2}}
        Path("answers.json").write_text(json.dumps(answers) + "\n")
        for path in [Path("picture.png"), *Path().glob("*/.*lock")]:
            path.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
