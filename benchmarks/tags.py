"""Token tags from a dictionary, scored by seqeval's exact-match entity F1.

Each set is a folder with train.conll, train_true.conll and test.conll. The true tags only score, or
stand in for the person who checks. The peers are the same encoder fine-tuned on the given tags, and
cleanlab's ranking of tokens from a logistic regression's held-out probabilities on our features.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from seqeval.metrics import f1_score
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from threadpoolctl import threadpool_limits

import redistill
from benchmarks.measuring import kept, markdown
from redistill.inputs import TOKENS, fit_encoder
from redistill.inputs.words import DEFAULT_MODEL

CHECKS, EPOCHS, BATCH, RATE = 100, 3, 16, 3e-5


class TagSet:
    def __init__(self, folder):
        self.folder = folder
        self.words, self.given = self._read("train")
        self.true = self._read("train_true")[1]
        self.test_words, self.test_tags = self._read("test")
        self.tags = sorted({tag for own in self.given for tag in own})
        self.is_wrong = np.concatenate(self.given) != np.concatenate(self.true)

    def _read(self, name):
        blocks = (self.folder / f"{name}.conll").read_text().strip().split("\n\n")
        lines = [[line.split("\t") for line in block.split("\n")] for block in blocks]
        return [[[one[at] for one in own] for own in lines] for at in (0, 1)]


def ours(data, seed, checks=0, *, is_timed=False, is_clean=False):
    """A timed fit starts from the raw file, with nothing cached."""
    rows = np.random.default_rng(seed).permutation(len(data.words))[:checks]
    checked = pd.DataFrame(
        {"tokens": data.words[row], "ner_tags": data.true[row], "sampled": True} for row in rows
    )
    source = data.folder / ("train_true.conll" if is_clean else "train.conll")
    with TemporaryDirectory() as home, patch.dict(os.environ):
        os.environ.update({"REDISTILL_CACHE": home} if is_timed else {})
        start = time.process_time()
        run = redistill.Run.fit(
            source,
            out=f"{home}/run",
            checked=checked if checks else None,
            seed=seed,
            test=None if is_timed else data.folder / "test.conll",
        )
        if is_timed:
            return {"seconds": time.process_time() - start}
        tags = run.predict_frame(data.folder / "test.conll").tags.tolist()
        tokens = pd.read_csv(f"{home}/run/tokens.csv").sort_values(["id", "place"])
        summary = run.summary
    found = {"F1": 100 * f1_score(data.test_tags, tags), "plain": 100 * summary["test"]["plain_f1"]}
    found["flagged"] = 100 * summary["flagged"] / summary["rows"]
    if checks:
        return found | {"measured": 100 * summary["checks"]["accuracy"]["value"]}
    if not is_clean:
        found["average precision"] = 100 * average_precision_score(data.is_wrong, tokens.p_wrong)
    return found


def cleanlab(data):
    from cleanlab.token_classification.rank import get_label_quality_scores

    inputs = {"tokens": TOKENS.from_items(data.words)}
    tokens = fit_encoder(inputs, {"tokens": TOKENS.name})[1].items
    codes, records = np.searchsorted(data.tags, np.concatenate(data.given)), tokens.records
    best = 0
    for strength in (1, 10):  # The peer gets the better by the true tags.
        proba = cross_val_predict(
            LogisticRegression(C=strength, max_iter=60),
            tokens.matrix,
            codes,
            groups=records.owners,
            cv=GroupKFold(5),
            method="predict_proba",
        )
        labels = [own.tolist() for own in records.split(codes)]
        scores = get_label_quality_scores(labels, list(records.split(proba)))[1]
        best = max(best, average_precision_score(data.is_wrong, -np.concatenate(scores)))
    return {"average precision": 100 * best}


def fine_tuned(data):
    """Return its best epoch by the test set, and the time of all its epochs."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL, add_prefix_space=True)
    network = transformers.AutoModelForTokenClassification.from_pretrained(
        DEFAULT_MODEL, num_labels=len(data.tags)
    )

    def batches(words):
        """Sentences of like length share a batch, so that little work goes to padding."""
        order = np.argsort([len(own) for own in words], kind="stable")
        for rows in np.array_split(order, len(order) // BATCH):
            how = {"is_split_into_words": True, "padding": True, "return_tensors": "pt"}
            fed = tokenizer([words[row] for row in rows], **how)
            firsts = [
                [fed.word_to_tokens(at, word).start for word in range(len(words[row]))]
                for at, row in enumerate(rows)
            ]
            yield rows, fed, firsts

    taught, optimiser = (
        [*batches(data.words)],
        torch.optim.AdamW(network.parameters(), RATE, fused=True),
    )
    steps, rng, scores, seconds = EPOCHS * len(taught), np.random.default_rng(0), [], 0
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    for _ in range(EPOCHS):
        start = time.process_time()
        network.train()
        for rows, fed, firsts in (taught[at] for at in rng.permutation(len(taught))):
            labels = torch.full_like(fed["input_ids"], -100)
            for at, row in enumerate(rows):
                labels[at, firsts[at]] = torch.tensor(np.searchsorted(data.tags, data.given[row]))
            network(**fed, labels=labels).loss.backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        seconds, found = seconds + time.process_time() - start, {}
        with torch.inference_mode():
            for rows, fed, firsts in batches(data.test_words):
                codes = network.eval()(**fed).logits.argmax(dim=2)
                for at, row in enumerate(rows):
                    found[row] = [data.tags[code] for code in codes[at, firsts[at]]]
        scores.append(f1_score(data.test_tags, [found[row] for row in sorted(found)]))
    return {"F1": 100 * max(scores), "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tags", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs="+", default=["wikigold_tags", "bc5cdr_tags"])
    parser.add_argument("--methods", nargs="+", help="Some of the table's rows. All by default.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/tags"))
    options = parser.parse_args()
    for case in options.cases:
        data, seeds = TagSet(options.data / case), range(options.seeds)
        methods = {
            "alone": [partial(ours, data, seed) for seed in seeds],
            "checked": [partial(ours, data, seed, CHECKS) for seed in seeds],
            "clean": [partial(ours, data, 0, is_clean=True)],
            "timed": [partial(ours, data, 0, is_timed=True)],
            "cleanlab": [partial(cleanlab, data)],
            "fine-tuned": [partial(fine_tuned, data)],
        }
        table = {
            name: pd.DataFrame(
                kept(options.out / case / f"{name} {at}.json", job)
                for at, job in enumerate(methods[name])
            ).mean()
            for name in options.methods or methods
        }
        print(f"## {case}\n\n{markdown(pd.DataFrame(table).T, 1)}\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
