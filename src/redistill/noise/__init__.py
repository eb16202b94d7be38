"""Seeded corruptions of labels and numeric targets, to try a method on known errors.

Each function returns a corrupted copy and leaves its argument as it was.
"""

from redistill.noise.labels import (
    flip_adversarial,
    flip_by_matrix,
    flip_hierarchical,
    flip_pairs,
    flip_random,
)
from redistill.noise.targets import add_gross_errors, add_noise, swap_targets

__all__ = [
    "add_gross_errors",
    "add_noise",
    "flip_adversarial",
    "flip_by_matrix",
    "flip_hierarchical",
    "flip_pairs",
    "flip_random",
    "swap_targets",
]
