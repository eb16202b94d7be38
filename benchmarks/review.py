"""How long the review page's requests take on a million rows.

    python -m benchmarks.review [--rows N]

The rows are made up: texts of twelve words, embeddings of 16 numbers, and 10 classes, with a tenth
of the labels drawn at random. They are reviewed as streamed Parquet shards, and as one table in
memory. That one is judged by `--probabilities`, which spares it the search for a model.
Each request is timed through the application at one thread, in CPU time, with 1,000 rows answered
already. The peer is pandas, choosing the same page from a frame of the audit and the texts.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from benchmarks.measuring import kept, markdown, timed
from redistill import Run
from redistill.progress import Observer
from redistill.review import Session
from redistill.review.app import create_app
from redistill.runs.reopening import reopen
from redistill.workflow import publish

RESULTS = Path("results/review")
CLASSES, WIDTH, WORDS, VOCABULARY, SHARDS = 10, 16, 12, 5000, 4
REPEATS, ANSWERED = 9, 1000


def make(home: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    true = rng.integers(CLASSES, size=rows)
    given = np.where(rng.random(rows) < 0.1, rng.integers(CLASSES, size=rows), true)
    vectors = 2 * rng.normal(size=(CLASSES, WIDTH))[true] + rng.normal(size=(rows, WIDTH))
    frequencies = 1 / np.arange(1, VOCABULARY + 1)
    drawn = rng.choice(VOCABULARY, (rows, WORDS), p=frequencies / frequencies.sum())
    words = np.array([word(rank) for rank in range(VOCABULARY)], dtype=object)
    table = pa.table(
        {"text": list(map(" ".join, words[drawn])), "label": [f"class {at}" for at in given]}
    )
    (home / "shards").mkdir(parents=True, exist_ok=True)
    flat = pa.array(vectors.astype(np.float32).ravel())
    whole = table.append_column("embedding", pa.FixedSizeListArray.from_arrays(flat, WIDTH))
    for shard, start in enumerate(range(0, rows, size := -(-rows // SHARDS))):
        parquet.write_table(whole.slice(start, size), home / f"shards/part-{shard}.parquet")
    np.save(home / "vectors.npy", vectors.astype(np.float32))
    table.to_pandas().to_csv(home / "table.csv", index=False)


def word(rank: int) -> str:
    letters = np.random.default_rng(rank).choice(list("etaoinshrdlucm"), 3 + rank % 6)
    return "".join(letters)


def judged(home: Path) -> dict[str, Any]:
    """Return the arguments of a fit to the table, with the probabilities of nearest class means."""
    vectors, labels = np.load(home / "vectors.npy"), pd.read_csv(home / "table.csv").label
    means = pd.DataFrame(vectors).groupby(labels).mean().to_numpy()
    proba = softmax(vectors @ means.T - (means**2).sum(axis=1) / 2, axis=1)
    return {"data": home / "table.csv", "features": home / "vectors.npy", "probabilities": proba}


def slowest_and_median(request: Callable[[int], Any]) -> dict[str, float]:
    """Each turn asks for something else, so that no cache answers. The first counts too."""
    spent = [1000 * timed(lambda turn=turn: request(turn), 1)[1] for turn in range(REPEATS)]
    return {"median": float(np.median(spent)), "slowest": max(spent)}


def measure(home: Path, layout: str) -> dict[str, dict[str, float]]:
    folder = home / layout
    if not (folder / "manifest.json").exists():
        Run.fit(**(judged(home) if layout == "held" else {"data": home / "shards"}), out=folder)
    (folder / "decisions.jsonl").unlink(missing_ok=True)
    start = time.process_time()
    client = create_app(Session(reopen(folder, Observer()), publish)).test_client()
    started = 1000 * (time.process_time() - start)

    def call(path: str, body: Any = None, **query: Any) -> Any:
        method = "GET" if body is None else "POST"
        reply = client.open(f"/api/{path}", method=method, json=body, query_string=query)
        assert reply.status_code == 200, reply.text
        return reply.json

    def answer_many(turn: int, count: int = 100) -> None:
        rows = {row["row"]: {"action": "label", "label": row["given"]} for row in chosen[:count]}
        call("decide-many", {"rows": rows})
        del chosen[:count]

    def answering(**queue: Any) -> Callable[[int], None]:
        cards = [call("next", queue)["card"]]

        def answer(turn: int) -> None:
            said = {"action": "label", "label": cards[-1]["given"]}
            cards.append(call("decide", {**cards[-1], **said, **queue})["card"])

        return answer

    chosen = call("selection", sort="place")["rows"]
    answer_many(0, ANSWERED)
    lists = {
        "List: a class's flagged rows": lambda n: {"label": f"class {n}", "show": "flagged"},
        "List: a rare word": lambda n: {"search": word(2000 + n)},
        "List: two common words": lambda n: {"search": f"{word(n)} {word(n + 1)}"},
    }
    timings = {
        "Next question: teach": slowest_and_median(answering(mode="teach")),
        "Next question: fix": slowest_and_median(answering(mode="fix")),
        "Next question: teach, in a class": slowest_and_median(
            answering(mode="teach", filters={"label": "class 7"})
        ),
        "List: by label, far down": slowest_and_median(
            lambda turn: call("list", sort="given", offset=60_000 * turn)
        ),
        "Answer 100 rows": slowest_and_median(answer_many),
    }
    frame = Run.open(folder).labels.join(pd.read_csv(home / "table.csv").text).sort_index()
    for name, filters in lists.items():
        timings[name] = slowest_and_median(lambda turn, of=filters: call("list", **of(turn)))
        peer = slowest_and_median(lambda turn, of=filters: by_pandas(frame, **of(turn)))
        timings[name]["pandas"] = peer["median"]
    return timings | {"Starting the server": {"median": started}}


def by_pandas(frame: pd.DataFrame, label: str = "", show: str = "", search: str = "") -> Any:
    if label:
        frame = frame[(frame.given == label) & frame[show]]
    for one in search.split():
        frame = frame[frame.text.str.contains(one, case=False, regex=False)]
    return frame.nlargest(60, "p_wrong").to_dict("records")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    home = RESULTS / str(rows := parser.parse_args().rows)
    if not (home / "table.csv").exists():
        make(home, rows)
    pa.set_cpu_count(1)
    with threadpool_limits(1):
        for layout in ("streamed", "held"):
            timings = kept(home / f"{layout}.json", lambda one=layout: measure(home, one))
            print(f"{layout}, in ms\n{markdown(pd.DataFrame(timings).T, 0)}\n")


if __name__ == "__main__":
    main()
