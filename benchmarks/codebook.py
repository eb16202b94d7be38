"""From a codebook to a model. No server is asked: real models' recorded votes are replayed.

Each figure is the test accuracy. True labels stand in for the person who checks.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import redistill
from benchmarks.measuring import kept, markdown
from benchmarks.pinned.cases import Bench
from benchmarks.real_errors.sets import RealSet
from redistill.labelling.choosing import most_typical

# Each set, the model that labels it, and the one that is asked.
SECOND = (
    ("media_bias_llm", "gpt_3_5", "gpt_4"),
    ("media_bias_llm", "gpt_3_5", "flan_ul2"),
    ("fomc_llm", "gpt-3.5-turbo", "gpt-4"),
    ("banking77_llm", "gpt35-label_rep", "gpt-label"),
    ("media_bias_llm", "gpt_3_5", "llama_7b"),
)
LABELLED = "banking77_llm", "media_bias_llm", "fomc_llm"
# The entailment model's card lists banking77, AG News and Rotten Tomatoes among its training sets.
UNSEEN = (
    "media_bias_llm",
    "fomc_llm",
    "politeness_llm",
    "youtube_rules",
    "trec_rules",
    "chemprot_rules",
    "unfair_terms_rules",
)


def fitted(bench, name, seed, y, **known):
    x, x_test = bench.features(name)
    model = redistill.Classifier(random_state=seed, label_kind="judged").fit(x, y, **known)
    return model, 100 * np.mean(model.predict(x_test) == RealSet(bench.data / name).test.label)


def asked(bench, case, seed):
    (name, first, second), data = case, RealSet(bench.data / case[0])
    votes = (
        data.read("votes.csv").astype({"id": int}).pivot_table("label", "id", "annotator", "last")
    )
    votes = votes.reindex(data.train.index + 1).astype(object)
    model, alone = fitted(bench, name, seed, votes[first])
    doubted = np.argsort(np.argsort(-model.audit_.p_wrong)) < len(votes) / 4
    opinions = {"A quarter": votes[second].where(doubted), "All": votes[second]}
    return {"Alone": alone} | {
        key: fitted(bench, name, seed, votes[first], second_opinions=said)[1]
        for key, said in opinions.items()
    }


def partly(bench, name, seed):
    y = RealSet(bench.data / name).train.label
    rows = {
        "A random third": np.random.default_rng(seed).permutation(len(y))[: len(y) // 3],
        "The chosen third": most_typical(bench.features(name)[0], len(y) // 3, seed),
        "All": y.index,
    }
    return {k: fitted(bench, name, seed, y.where(y.index.isin(v)))[1] for k, v in rows.items()}


def scored(data, source, seed, **flags):
    with TemporaryDirectory() as out:
        run = redistill.Run.fit(source, out=out, seed=seed, **flags)
        return 100 * np.mean(run.predict(data.folder / "test.csv") == data.test.label)


def from_names(bench, name, seed):
    data = RealSet(bench.data / name)
    drawn = data.true.sample(100, random_state=seed)
    checked = pd.DataFrame({"id": drawn.index + 1, "label": drawn, "sampled": "yes"})
    fit = partial(scored, data, data.train[["text"]], seed, classes=sorted({*data.true}))
    return {"Names alone": fit(), "With 100 checks": fit(checked=checked)}


def efforts(bench, name, seed):
    data = RealSet(bench.data / name)
    return {
        one: scored(data, data.folder / "train.csv", seed, effort=one) for one in ("normal", "high")
    }


PARTS = {
    "ask": (asked, SECOND),
    "rows": (partly, LABELLED),
    "names": (from_names, ("banking77_llm", "agnews_crowd")),
    "effort": (efforts, UNSEEN),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.codebook", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/codebook"))
    options = parser.parse_args()
    bench = Bench(options.data, options.out)
    for part in options.parts:
        measure, cases = PARTS[part]
        table = {}
        for case in cases:
            title = case if isinstance(case, str) else f"{case[0]}, {case[2]}"
            table[title] = pd.DataFrame(
                kept(
                    options.out / part / f"{title} {seed}.json", partial(measure, bench, case, seed)
                )
                for seed in range(options.seeds)
            ).mean()
        print(f"## {part}\n\n{markdown(pd.DataFrame(table).T, 1)}\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
