"""How long a saved run takes to answer one short text, and `redistill --help` to print.

    python -m benchmarks.latency DATA

The peer is the run's own encoder with nothing around it: its tokenizer and its ONNX session.
Both sides run at one thread, turn about, and are timed in CPU time.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from redistill import Run
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.sentences import TEXT_LAYOUT
from redistill.inputs.text_networks import load_text_network
from redistill.inputs.tokens import load_tokenizer

RESULTS = Path("results")
TEXTS = 500
WARM_UP = 20
HELP_CALLS = 9


def bare_encoder(name: str, revision: str) -> Callable[[str], object]:
    model = Pretrained(TEXT_LAYOUT, name, revision=revision)
    tokenizer = load_tokenizer(model.folder)
    network = load_text_network(model.folder, model.weights, None, True, any_output=False)
    return lambda text: network.run(np.array([tokenizer.encode(f"query: {text}").ids]))


def median_seconds(sides: Sequence[Callable[[str], object]], texts: Sequence[str]) -> list[float]:
    seconds = np.empty((len(texts), len(sides)))
    for row, text in enumerate(texts):
        for column, side in enumerate(sides):
            start = time.process_time()
            side(text)
            seconds[row, column] = time.process_time() - start
    return np.median(seconds[WARM_UP:], axis=0).tolist()


def help_seconds() -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    marks = [spent()]
    for _ in range(HELP_CALLS):
        subprocess.run([sys.executable, "-m", "redistill", "-h"], check=True, capture_output=True)
        marks.append(spent())
    return float(np.median(np.diff(marks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds banking77/")
    parser.add_argument(
        "--run", type=Path, default=RESULTS / "latency-run", help="fitted if absent"
    )
    arguments = parser.parse_args()
    source = arguments.data / "banking77"
    if not (arguments.run / "manifest.json").exists():
        Run.fit(source / "train.csv", out=arguments.run)

    os.environ["OMP_NUM_THREADS"] = "1"  # Read when the run's encoder is loaded.
    run = Run.open(arguments.run)
    (block,) = run.summary["encoders"]
    sides = [bare_encoder(block["name"], block["revision"]), lambda text: run.predict([text])]
    texts = pd.read_csv(source / "test.csv")["text"].sample(TEXTS, random_state=0).tolist()
    with threadpool_limits(1):
        encoder, whole = median_seconds(sides, texts)
    figures = {
        "encoder_ms": 1000 * encoder,
        "run_ms": 1000 * whole,
        "ratio": whole / encoder,
        "help_s": help_seconds(),
    }
    report = json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "latency.json").write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
