"""One `Classifier.fit` by each way to the rows, on a folder from `scale_data`. Linux only.

Each fit has a process of its own and one thread, as has each worker.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.measuring import kept, markdown
from benchmarks.memory import megabytes
from redistill import Classifier
from redistill.linear.cluster import KEEP_FREED_MEMORY, ClusterStore
from redistill.linear.store import LocalStore

WAYS = ("memory", "streamed", "torch", "1-worker", "2-workers")
CHUNK_ROWS = 50_000


def read_chunk(path: Path, first: int) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[first : first + CHUNK_ROWS])


def rows_on_cluster(path: Path, workers: int, stack: ExitStack) -> Any:
    import dask
    import dask.array
    from distributed import Client

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    stack.enter_context(dask.config.set(KEEP_FREED_MEMORY))
    stack.enter_context(Client(n_workers=workers, **options))
    mapped = np.load(path, mmap_mode="r")
    chunks = [
        dask.array.from_delayed(
            dask.delayed(read_chunk)(path, first), mapped[first:][:CHUNK_ROWS].shape, mapped.dtype
        )
        for first in range(0, len(mapped), CHUNK_ROWS)
    ]
    return dask.array.concatenate(chunks)


def watch_steps(store: type, steps: list[tuple[float, int]]) -> None:
    """Note each pass's seconds, and the bytes that crossed the loopback interface meanwhile."""
    total = store.total

    def watched(self: Any, job: Any) -> Any:
        start, sent = time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        sums = total(self, job)
        moved = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - sent
        steps.append((time.perf_counter() - start, moved))
        return sums

    store.total = watched


def measure(folder: Path, way: str, memory: str) -> dict[str, float]:
    given, y_test = (
        pd.read_csv(folder / name, usecols=["label"], dtype="category")[
            "label"
        ].cat.codes.to_numpy()
        for name in ("labels.csv", "test.csv")
    )
    on_cluster, steps, stages = "worker" in way, [], {}
    watch_steps(ClusterStore if on_cluster else LocalStore, steps)
    model = Classifier(
        label_kind="judged",
        memory=memory,
        device="torch:cpu" if way == "torch" else None,
        random_state=0,
    )
    with ExitStack() as stack:
        if on_cluster:
            x = rows_on_cluster(folder / "X.npy", int(way[0]), stack)
        else:
            x = np.load(folder / "X.npy", mmap_mode=None if way == "memory" else "r")
        if way == "torch":
            import torch

            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        Path("/proc/self/clear_refs").write_text("5")
        before, start, cpu = megabytes("VmRSS"), time.perf_counter(), time.process_time()
        model.fit(
            x, given, progress=lambda stage, *_: stages.setdefault(stage, time.perf_counter())
        )
        end, cpu, peak = time.perf_counter(), time.process_time() - cpu, megabytes("VmHWM")
    wrong = given != np.load(folder / "true.npy")
    return {
        "Seconds": end - start,
        "CPU seconds here": cpu,
        "Seconds in the search": stages["Fitting every row"] - stages["Choosing features"],
        "Passes": len(steps),
        "Seconds in them": sum(seconds for seconds, _ in steps),
        "kB a step": float(np.median([moved for _, moved in steps])) / 1e3
        if on_cluster
        else np.nan,
        "Peak MB": peak,
        "MB added": peak - before,
        "Searched rows": model.search_.settings["searched_rows"],
        "Objective": model.search_.settings["objective"],
        "Accuracy": 100 * model.score(np.load(folder / "X_test.npy"), y_test),
        "Rows judged, %": 100 * np.mean(model.audit_.status != "not judged"),
        "Flags right, %": 100 * np.mean(model.audit_.flagged == wrong),
    }


def in_own_process(*arguments: Any) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--memory", default="750MB", help="which leaves room in 1 GB for imports")
    parser.add_argument("--out", type=Path, default=Path("results/scale"))
    options = parser.parse_args()
    out = options.out / f"{len(np.load(options.folder / 'true.npy'))}-{options.memory}"
    results = {
        way: kept(out / f"{way}.json", partial(in_own_process, options.folder, way, options.memory))
        for way in options.ways
    }
    print(markdown(pd.DataFrame(results).map(lambda figure: f"{figure:.6g}"), 0))


if __name__ == "__main__":
    main()
