"""The peak memory of one `Classifier.fit`, as a multiple of its float32 features. Linux only."""

import argparse
import re
from pathlib import Path

from benchmarks.cases import load_case
from redistill import Classifier


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--case", default="cifar100/hierarchical50")
    options = parser.parse_args()
    imports = megabytes("VmRSS")
    case = load_case(options.data, options.case)
    x, given = case.x, case.given
    del case
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak that loading reached.
    Classifier(random_state=0).fit(x, given)
    peak, features = megabytes("VmHWM") - imports, x.nbytes / 1e6
    print(
        f"{options.case}: {peak:.0f} MB above the imports, the features included. "
        f"That is {peak / features:.1f} times their {features:.0f} MB."
    )


if __name__ == "__main__":
    main()
