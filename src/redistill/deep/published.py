"""The values that the papers' authors used, by data set."""

from collections.abc import Mapping
from typing import Any

from redistill.deep.methods.baselines import SymmetricCrossEntropy
from redistill.deep.methods.n2n import N2N
from redistill.errors import InputError

__all__ = ["authors_n2n", "n2n_for_clean_labels", "n2n_for_noisy_labels", "symmetric_cross_entropy"]

# (λ₀, λ₁) by training rows: the supplement's Table 1.
_CLEAN = {
    "mnist": {1000: (0.5, 0.5), 2000: (0.25, 0.25), 10000: (0.25, 0.1), 60000: (0.2, 0.1)},
    "cifar10": {1000: (0.1, 0.5), 2000: (0.1, 0.1), 10000: (0.05, 0.1), 50000: (0.01, 0.1)},
    "cifar100": {1000: (0.1, 0.5), 2000: (0.1, 0.1), 10000: (0.02, 0.1), 50000: (0.01, 0.1)},
}
# (λ₀, λ₁) by the rate of symmetric noise: its Table 2.
_NOISY = {
    "mnist": {0.2: (4.0, 0.1), 0.5: (10.0, 0.1)},
    "cifar10": {0.2: (0.6, 0.5), 0.5: (0.6, 0.5)},
    "cifar100": {0.2: (0.3, 0.1), 0.5: (0.5, 0.1)},
}
_ALPHA_AND_BETA = {"mnist": (0.01, 1.0), "cifar10": (0.1, 1.0), "cifar100": (6.0, 0.1)}


def authors_n2n(*, lambda0: float = 10.0, lambda1: float = 0.1) -> N2N:
    """Return N2N as its authors' code runs it, by default with their λ values for noisy MNIST."""
    return N2N(
        lambda0=lambda0,
        lambda1=lambda1,
        steps={2: 1.0},
        small_passes=1,
        small_rates_fall=False,
        cache=False,
    )


def n2n_for_clean_labels(data: str, *, rows: int) -> N2N:
    """Return N2N with Table 1's λ values for the training size nearest to `rows`."""
    return _nearest(_CLEAN[_known(data)], rows)


def n2n_for_noisy_labels(data: str, *, rate: float) -> N2N:
    """Return N2N with Table 2's λ values for the noise rate nearest to `rate`."""
    return _nearest(_NOISY[_known(data)], rate)


def symmetric_cross_entropy(data: str) -> SymmetricCrossEntropy:
    """Return symmetric cross-entropy with its authors' weights."""
    alpha, beta = _ALPHA_AND_BETA[_known(data)]
    return SymmetricCrossEntropy(alpha=alpha, beta=beta)


def _known(data: str) -> str:
    if data not in _NOISY:
        raise InputError(f"No values are published for {data!r}. Choose from {', '.join(_NOISY)}.")
    return data


def _nearest(table: Mapping[Any, tuple[float, float]], wanted: float) -> N2N:
    lambda0, lambda1 = table[min(table, key=lambda listed: abs(listed - wanted))]
    return N2N(lambda0=lambda0, lambda1=lambda1, small_passes=1)
