import numpy as np
import pandas as pd
import pytest

from redistill import Run
from tests.inputs.conftest import bert, randomised, text_model, word_vectors  # noqa: F401


def business(rows, seed):
    """A table with every kind of column, gaps and rare levels, and a score that they explain."""
    rng = np.random.default_rng(seed)
    plan = rng.choice([f"Plan {at}" for at in range(14)], rows, p=np.r_[[0.0768] * 13, 0.0016])
    table = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 12, rows).round(1)),
            "income": rng.lognormal(10, 1, rows).round(2),
            "plan": plan,
            "renewed": (
                pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
            ),
        }
    )
    effects = {f"Plan {at}": np.sin(3 * at) for at in range(14)}
    score = table.plan.map(effects) * 2 + (table.age.fillna(70) > 45) * np.log(table.income / 2e4)
    return table.astype({"renewed": str}), score + rng.normal(0, 0.3, rows)


def complaints(rows, seed):
    rng = np.random.default_rng(seed)
    words = {"declined": ["card", "was", "refused"], "delayed": ["late", "refund", "shop"]}
    labels = rng.choice(list(words), rows)
    texts = [
        " ".join(
            rng.choice([*words[name] * 3, *words["declined"], "the", "late"], rng.integers(3, 7))
        )
        for name in labels
    ]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="session")
def table_run(tmp_path_factory):
    home, (table, score) = tmp_path_factory.mktemp("bundled"), business(900, 0)
    table = table.assign(label=np.where(score > 0, "yes", "no"))
    table.to_csv(home / "data.csv", index=False)
    checked = pd.DataFrame({"id": range(1, 901, 3), "label": table.label[::3], "sampled": "yes"})
    run = Run.fit(home / "data.csv", out=home / "run", checked=checked, keep="renewed")
    return run, run.bundle(home / "bundle")
