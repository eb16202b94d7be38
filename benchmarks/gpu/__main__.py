"""Check every CUDA path against the CPU, and time it. The status is 1 if any check fails."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from benchmarks.gpu import encoders, fits, networks
from benchmarks.measuring import markdown, timed
from redistill.linear.devices import checked_device
from redistill.parallel import MOST_WORKERS

Line = tuple[str, dict[str, Any]]
ROWS = 8000
# The most that two answers may differ by, in the mean. A fit differs by rounding and by the choices
# that this tips. On a GPU a network draws other dropout masks, and encoders are not 8-bit.
FIT_GAP, NETWORK_GAP, ENCODER_GAP = 0.01, 0.05, 0.02


def against(theirs: Callable[[], Any], ours: Callable[[], Any], gap: Any, most: float) -> dict:
    (expected, before), (found, after) = (timed(work, MOST_WORKERS) for work in (theirs, ours))
    apart = gap(found, expected)
    outcome = "agrees" if apart <= most else "FAILS"
    return {"Check": outcome, "Gap": apart, "Seconds on the CPU": before, "Seconds": after}


def check_fits(options: argparse.Namespace) -> Iterator[Line]:
    fits.classify("one label", 500, options.device)  # Loads the kernels.
    for name, fit in fits.FITS.items():
        ways = (partial(fit, ROWS, device) for device in (None, options.device))
        yield name, against(*ways, fits.gap, FIT_GAP)


def check_networks(options: argparse.Namespace) -> Iterator[Line]:
    def gap(one: Any, other: Any) -> float:
        return float((one - other).abs().mean())

    networks.trained(networks.METHODS["n2n"], options.device)  # Loads the kernels.
    cases = [(name, method, False) for name, method in networks.METHODS.items()]
    for name, method, augment in [*cases, ("n2n, augmented", networks.METHODS["n2n"], True)]:
        train = partial(networks.trained, method, augment=augment)
        on_gpu = partial(train, options.device)
        yield name, against(partial(train, "cpu"), on_gpu, gap, NETWORK_GAP)


def check_encoders(options: argparse.Namespace) -> Iterator[Line]:
    def gap(one: Any, other: Any) -> float:
        return 1 - float((one * other).sum(axis=1).mean())

    kinds = {
        "texts": partial(encoders.of_texts, options.text_encoder),
        "pictures": partial(encoders.of_pictures, options.picture_encoder),
    }
    for name, prepare in kinds.items():
        yield name, against(prepare("cpu"), prepare(options.device), gap, ENCODER_GAP)


def time_steps(options: argparse.Namespace) -> Iterator[Line]:
    return ((name, networks.step_times(name, options.device)) for name in networks.NETWORKS)


def time_large(options: argparse.Namespace) -> Iterator[Line]:
    for device in [options.device, *["cpu"] * options.large_on_cpu]:
        yield f"{options.large_rows:,} rows, {device}", fits.large(options.large_rows, device)


PARTS = {
    "fits": check_fits,
    "networks": check_networks,
    "encoders": check_encoders,
    "steps": time_steps,
    "large": time_large,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--text-encoder", help="a name or folder, in place of the default")
    parser.add_argument("--picture-encoder", help="the same")
    parser.add_argument("--large-rows", type=int, default=1_000_000)
    parser.add_argument("--large-on-cpu", action="store_true", help="which takes many minutes")
    options, failed = parser.parse_args(), False
    checked_device(options.device)
    for part in options.only:
        lines = dict(PARTS[part](options))
        failed |= any(line.get("Check") == "FAILS" for line in lines.values())
        print(f"\n{part}\n\n{markdown(pd.DataFrame(lines).T, 4)}", flush=True)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
