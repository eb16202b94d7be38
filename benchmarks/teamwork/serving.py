"""`redistill serve` under eight clients, against `Run.predict` on the same batches. Linux only."""

import http.client
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

from redistill import Run

CLIENTS, SECONDS = 8, 60


def under_load(run: Run, texts: list[str], size: int) -> dict[str, float]:
    """Times are of CPU, so that neither the clients nor other work count against either side."""
    batches = [texts[start : start + size] for start in range(0, len(texts) - size + 1, size)]
    words = [sys.executable, "-m", "redistill", "serve", run.folder, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().split()[-1]).netloc
            before, end = _cpu_seconds(server.pid), time.monotonic() + SECONDS
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [
                    pool.submit(_client, address, batches[n::CLIENTS], end) for n in range(CLIENTS)
                ]
                time.sleep(SECONDS / 3)
                early = _megabytes(server.pid)
            late, spent = _megabytes(server.pid), _cpu_seconds(server.pid) - before
        finally:
            server.terminate()
    sent = [one for client in clients for one in client.result()]
    sample = [batch for batch, _ in sent[:: max(len(sent) * size // 1000, 1)]]
    run.predict(sample[0])
    start = time.process_time()
    for batch in sample:
        run.predict(batch)
    direct, served = (time.process_time() - start) / len(sample), spent / len(sent)
    return {
        "requests": len(sent),
        "failed": sum(not is_answered for _, is_answered in sent),
        "MB at 20 s": early,
        "MB at 60 s": late,
        "ms a text, served": 1000 * served / size,
        "ms a text, Run.predict": 1000 * direct / size,
        "ratio": served / direct,
    }


def _client(address: str, batches: list[list[str]], end: float) -> list[tuple[list[str], bool]]:
    connection, sent, turns = http.client.HTTPConnection(address), [], cycle(batches)
    while time.monotonic() < end:
        body = json.dumps({"texts": (batch := next(turns))})
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        answer = json.load(connection.getresponse())
        sent.append((batch, len(answer.get("predictions", ())) == len(batch)))
    return sent


def _cpu_seconds(process: int) -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _megabytes(process: int) -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
