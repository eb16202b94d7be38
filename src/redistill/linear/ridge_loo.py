"""Exact leave-one-out errors of a ridge teacher and its students together.

Without row i, the teacher's error on it is e = residual / (1 − leverage). Multiplying the
teacher by q^j is the same as taking the coefficient of t^j in the teacher at the penalty
alpha · (1 − t). So one division of power series gives terms e_0, e_1, ..., and the student with
the polynomial Σ_j c_j · q^j has the leave-one-out error Σ_j c_j · e_j. When several rows leave
together, 1 − leverage becomes their block of I − H.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from redistill.arrays import Floats, Ints
from redistill.linear.ridge import EPSILON, RidgeSpectrum, student_polynomial
from redistill.parallel import each

NUMBERS_AT_ONCE = 2**19
# Bounds the product of the xis, by which a student multiplies its teacher's rounding errors.
MOST_AMPLIFICATION = 1e6


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The errors on some rows, when each is left out with the rest of its unit."""

    rows: Ints
    terms: Floats  # (rounds + 1, alphas, rows, targets), in the targets' units
    inflation: Floats  # (alphas, rows): an error's variance over that of its row's noise


def held_out(
    spectrum: RidgeSpectrum,
    targets: Floats,
    alphas: Floats,
    *,
    rounds: int = 1,
    units: Ints | None = None,
) -> Iterator[HeldOut]:
    """Yield the errors a block at a time. Rows with one number in `units` leave together."""
    centred, _ = spectrum.centred(targets)
    projected = spectrum.left.T @ centred
    fitted = spectrum.eigenvalues[:, None] / (spectrum.eigenvalues[:, None] + alphas)
    lost = alphas / (spectrum.eigenvalues[:, None] + alphas)
    series = np.stack([lost, *(-fitted * lost**j for j in range(1, rounds + 1))], axis=1)
    width = max(len(projected), series.shape[1] * len(alphas) * targets.shape[1])
    weighted = series[..., None] * projected[:, None, None]

    def errors(members: Ints) -> HeldOut:
        left = spectrum.left[members]
        residuals = np.tensordot(left, weighted, 1).transpose(2, 3, 0, 1, 4)
        residuals[0] += centred[members] - left @ projected
        pairs = left[:, :, None] * left[:, None]
        blocks = np.tensordot(pairs, series, 1).transpose(3, 4, 0, 1, 2)
        blocks[0] += _out_of_reach(spectrum, members) - pairs.sum(axis=-1)
        terms, inflation = _divide(residuals, blocks)
        terms /= spectrum.roots[members][..., None]
        shape = (len(alphas), members.size)
        return HeldOut(
            members.ravel(), terms.reshape(rounds + 1, *shape, -1), inflation.reshape(shape)
        )

    return each(errors, _batches(np.arange(len(targets)) if units is None else units, width))


def error_moments(
    spectrum: RidgeSpectrum, targets: Floats, alphas: Floats, *, rounds: int
) -> Floats:
    """Return a matrix M for each alpha. The mean squared error of polynomial c is cᵀ M c."""
    shares = spectrum.roots**2 / (spectrum.roots @ spectrum.roots * targets.shape[1])
    moments = np.zeros((len(alphas), rounds + 1, rounds + 1))
    for block in held_out(spectrum, targets, alphas, rounds=rounds):
        weighted = block.terms * shares[block.rows, None]
        moments += np.einsum("jant,kant->ajk", weighted, block.terms)
    return moments


def squared_error(moments: Floats, xis: Floats) -> float:
    """Return the mean squared error after rounds with these xis, from one alpha's moments."""
    coefficients = student_polynomial(xis)
    return max(float(coefficients @ moments @ coefficients), 0.0)


def best_xis(moments: Floats) -> Floats:
    """Return the xi for each round that, together, give the least error at one alpha."""
    rounds = len(moments) - 1
    limit = MOST_AMPLIFICATION ** (1 / rounds)
    # A xi of zero restarts from the teacher, which is the way out when the limit binds.
    options = [np.zeros(rounds)]
    for used in range(1, rounds + 1):
        xis = _xis_of(_best_polynomial(moments[: used + 1, : used + 1]))
        options.append(np.concatenate([np.zeros(rounds - used), xis.clip(-limit, limit)]))
    return min(options, key=lambda xis: squared_error(moments, xis))


def _best_polynomial(moments: Floats) -> Floats:
    """The error is quadratic in the coefficients, of which the first is always 1."""
    sizes = np.sqrt(moments.diagonal()[1:])
    sizes[sizes == 0] = 1
    correlations = moments[1:, 1:] / np.outer(sizes, sizes)
    solution = np.linalg.lstsq(correlations, -moments[0, 1:] / sizes, rcond=1e-10)[0]
    return np.concatenate([[1], solution / sizes])


def _xis_of(coefficients: Floats) -> Floats:
    """Invert `student_polynomial`, last round first: its value at q = 1 is 1 − xi."""
    xis = np.zeros(len(coefficients) - 1)
    for position in reversed(range(len(xis))):
        xis[position] = xi = -coefficients[1:].sum()
        if xi == 0:
            break
        coefficients = polynomial.polydiv([xi, *coefficients[1:]], [xi, -xi])[0]
    return xis


def _batches(units: Ints, width: int) -> Iterator[Ints]:
    """Yield the rows of equally large units, as (units, size)."""
    sizes = np.bincount(units)[units]
    order = np.argsort(units, kind="stable")
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        step = max(1, NUMBERS_AT_ONCE // (width * size**2))
        for first in range(0, len(members), step):
            yield members[first : first + step]


def _out_of_reach(spectrum: RidgeSpectrum, members: Ints) -> Floats:
    """Return each unit's block of the identity, less the intercept's leverage."""
    constant = spectrum.intercept * spectrum.roots[members] / np.linalg.norm(spectrum.roots)
    return np.eye(members.shape[1]) - constant[:, :, None] * constant[:, None]


def _divide(residuals: Floats, blocks: Floats) -> tuple[Floats, Floats]:
    """Divide one power series by another, whose coefficients are stacks of matrices."""
    times: np.ufunc
    if blocks.shape[-1] == 1:
        inverse, times = 1 / np.maximum(blocks[0], EPSILON), np.multiply
    else:
        inverse, times = np.linalg.inv(blocks[0] + EPSILON * np.eye(blocks.shape[-1])), np.matmul
    terms = np.empty(residuals.shape)
    for j, residual in enumerate(residuals):
        known = sum(times(blocks[j - k], terms[k]) for k in range(j))
        terms[j] = times(inverse, residual - known)
    return terms, np.diagonal(inverse, axis1=-2, axis2=-1)
