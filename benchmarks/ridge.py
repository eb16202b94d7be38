"""The search over alpha and xi against RidgeCV's over alpha: python -m benchmarks.ridge DATA.

Both fit 50,000 rows of 512 CIFAR-100 features to a noisy linear target, in turns.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.measuring import kept, timed
from redistill import SelfDistilledRidge

TURNS = 2


def measure(folder: Path, dtype: str, penalties: int) -> dict[str, float]:
    """Return each side's least CPU seconds."""
    with np.load(folder / "cifar100" / "features.npz") as arrays:
        X = (arrays["train"] * arrays["scale"]).astype(dtype)
    rng = np.random.default_rng(0)
    y = (X @ rng.normal(size=X.shape[1]) + rng.normal(0, 10, len(X))).astype(dtype)
    alphas = np.logspace(0, 4, penalties)
    models = {"ours": SelfDistilledRidge(alphas, "auto"), "RidgeCV": RidgeCV(alphas)}
    seconds = [
        [timed(partial(model.fit, X, y), threads=1)[1] for model in models.values()]
        for _ in range(TURNS)
    ]
    return dict(zip(models, np.min(seconds, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    print("| Input | Penalties | Ours (s) | RidgeCV (s) | Ratio |\n|---|---|---|---|---|")
    for dtype, penalties in [("float64", 3), ("float32", 3), ("float32", 20)]:
        path = Path(f"results/ridge/{dtype}-{penalties}.json")
        ours, peer = kept(path, partial(measure, folder, dtype, penalties)).values()
        print(f"| {dtype} | {penalties} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |")


if __name__ == "__main__":
    main()
