"""Regenerate a figure or table: python -m reproductions.self_distillation NAME [FEATURE_FOLDER]."""

import argparse
import math
from pathlib import Path

from redistill import InputError
from reproductions.self_distillation.experiments import Experiments
from reproductions.self_distillation.feature_set import FeatureSet
from reproductions.self_distillation.figures import figure_1, figure_2
from reproductions.self_distillation.gram import TABLE_3, TABLE_4, gram_table
from reproductions.self_distillation.probes import Probes
from reproductions.self_distillation.published import XIS
from reproductions.self_distillation.simulation import best_xi, theorem_1

SIZES = (1_000, 5_000, 10_000, 50_000)
FROM_THEORY = {"figure1": figure_1, "figure2": figure_2, "theorem1": theorem_1, "best-xi": best_xi}
ON_GRAM_MATRICES = {"table3": TABLE_3, "table4": TABLE_4}
ON_FEATURES = {
    "table1": Experiments.table_1,
    "table2": Experiments.table_2,
    "table5": Experiments.table_5,
    "figure3": Experiments.figure_3,
    "weight-decay": Experiments.weight_decay,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(FROM_THEORY | ON_GRAM_MATRICES | ON_FEATURES))
    parser.add_argument("features", type=Path, nargs="?", help="such as DATA/cifar100")
    parser.add_argument("--seeds", type=int, default=3, help="draws of each corruption")
    parser.add_argument("--kinds", nargs="+", help="some of: random hierarchical adversarial")
    parser.add_argument("--xis", type=float, nargs="+", default=XIS, help="the students to fit")
    parser.add_argument("--rescale", action="store_true", help="to a mean variance of 1 a column")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="n in Tables 3 and 4")
    parser.add_argument("--out", type=Path, default=Path("results/self_distillation"))
    options = parser.parse_args(arguments)
    name, folder = options.name, options.out
    if options.seeds < 1 or min(options.sizes) < 10:
        parser.error("--seeds must be 1 or more, and each of --sizes 10 or more.")
    if not all(0 < xi < math.inf for xi in options.xis):
        parser.error("Each of --xis must be a number above 0.")
    if name in FROM_THEORY:
        output = FROM_THEORY[name]()
    elif name in ON_GRAM_MATRICES:
        output = gram_table(ON_GRAM_MATRICES[name], options.sizes, folder / "gram")
    elif options.features is None:
        parser.error(f"{name} needs a folder of features, such as DATA/cifar100.")
    else:
        try:
            data = FeatureSet.read(options.features)
        except InputError as error:
            parser.error(str(error))
        kinds = options.kinds or data.kinds
        if not set(kinds) <= set(data.kinds):
            parser.error(f"With {options.features}, --kinds takes: {', '.join(data.kinds)}.")
        data = data.rescaled() if options.rescale else data
        folder /= data.name
        xis = sorted(set(options.xis))
        output = ON_FEATURES[name](Experiments(Probes(data, folder), options.seeds, kinds, xis))
    output.save(folder, name)
    print(f"{output.text}\n\nSaved in {folder}.")


if __name__ == "__main__":
    main()
