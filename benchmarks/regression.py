"""`Regressor` against its peers on two tables: python -m benchmarks.regression DATA.

Each is fitted as given, and with 20% of its training targets swapped between rows.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.regression.learn import CleanLearning
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import HuberRegressor, RidgeCV
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.preprocessing import StandardScaler

from benchmarks.measuring import kept, timed
from redistill import Regressor, noise
from redistill.arrays import Floats

SETS = ("airfoil_reg", "air_quality_reg")
RATES = (0.0, 0.2)
METHODS: dict[str, Callable[[], Any]] = {
    "Regressor": lambda: Regressor(label_kind="judged", random_state=0),
    "RidgeCV": lambda: RidgeCV(np.logspace(-3, 4, 29)),
    "HuberRegressor": lambda: HuberRegressor(max_iter=1_000),
    "cleanlab": lambda: CleanLearning(seed=0),
    "Gradient boosting": lambda: HistGradientBoostingRegressor(random_state=0),
    "cleanlab with boosting": lambda: CleanLearning(
        HistGradientBoostingRegressor(random_state=0), seed=0
    ),
}


def measure(folder: Path, rate: float, method: str) -> dict[str, Any]:
    """Fit one method. Every method gets standardised columns."""
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    truth, test_targets = train.pop("target").to_numpy(float), test.pop("target").to_numpy(float)
    scaler, given = StandardScaler().fit(train), noise.swap_targets(truth, rate, random_state=0)
    model, seconds = timed(partial(METHODS[method]().fit, scaler.transform(train), given), 1)

    def test_error(predictor: Any) -> float:
        return root_mean_squared_error(test_targets, predictor.predict(scaler.transform(test)))

    result: dict[str, Any] = {"RMSE": test_error(model), "seconds": seconds}
    if rate and (doubt := _doubt(model)) is not None:
        result["AUROC"] = roc_auc_score(given != truth, doubt)
    if isinstance(model, Regressor):
        result["its plain model's RMSE"] = test_error(model.plain_)
        result["estimated rate"] = model.search_.noise_rate
        result["verdict"] = model.verdict_.outcome
    return result


def _doubt(model: Any) -> Floats | None:
    if isinstance(model, CleanLearning):
        return -model.get_label_issues()["label_quality"].to_numpy()
    return model.audit_.p_wrong if isinstance(model, Regressor) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    for name in SETS:
        for rate in RATES:
            results = {
                method: kept(
                    Path(f"results/regression/{name}-{rate:g}-{method}.json"),
                    partial(measure, folder / name, rate, method),
                )
                for method in METHODS
            }
            table = pd.DataFrame.from_dict(results, orient="index").round(3)
            print(f"\n{name}, {rate:.0%} swapped\n{table.to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
