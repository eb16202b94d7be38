"""The softmax, loss and gradient of one block of logits: NumPy's against our compiled kernel.

Times are of CPU, at one thread. The first call of each loss compiles it.
"""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measuring import markdown
from redistill.arrays import Floats
from redistill.linear import losses

SHAPES = ((4, 2048), (26, 4096), (77, 1024), (150, 1024))  # As the solver cuts its blocks.
REPEATS = 200


def seconds(loss: losses.Loss, logits: Floats, repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        own, start = logits.copy(), time.process_time()
        loss(own, slice(None))
        times.append(time.process_time() - start)
    return float(np.median(times))


@patch.object(losses, "FEWEST_FUSED_ROWS", 0)
def main() -> None:
    rng, table = np.random.default_rng(0), dict[str, dict[str, float]]()
    for classes, count in SHAPES:
        logits = rng.standard_normal((classes, count), np.float32)
        labels = rng.integers(classes, size=count)
        shares = np.array(rng.dirichlet(np.ones(classes), count).T, np.float32, order="C")
        forms: dict[str, losses.Loss] = {
            "Labels": losses.HardLabels(labels, classes),
            "Soft targets": losses.SoftTargets(shares),
            "Flip-aware": losses.Likelihood(shares[:, :classes].copy(), labels),
        }
        for name, loss in forms.items():
            row = table.setdefault(name, {"First call, ms": 1e3 * seconds(loss, logits, 1)})
            with patch.object(losses, "FEWEST_FUSED_ROWS", np.inf):
                by_numpy = seconds(loss, logits)
            row[f"{classes} classes × {count:,} rows"] = by_numpy / seconds(loss, logits)
    print(markdown(pd.DataFrame(table).T, 1))


if __name__ == "__main__":
    main()
