"""What a first round of checks would settle, for a run that has none."""

from redistill.arrays import Bools
from redistill.intervals import Estimate

FIRST_CHECKS = 100


def outlook(is_labelled: Bools) -> dict[str, float]:
    """Return the checks, how many would be drawn, and the widest margin of a share among those."""
    checks = min(FIRST_CHECKS, len(is_labelled))
    widest = Estimate.wilson(0.5, checks * float(is_labelled.mean()) + 1e-9)
    margin = 0.0 if checks == len(is_labelled) else widest.high - widest.value
    return {"checks": checks, "sampled": checks, "margin": margin}
