"""Nyström features: a linear model on them is a kernel machine on the input."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Matrix, is_tensor, like, namespace
from redistill.linear.triangular import inverse_root

BLOCK = 2048
JITTER = 1e-4


def squared_norms(features: Matrix) -> Floats:
    if sparse.issparse(features):
        return np.asarray(features.multiply(features).sum(axis=1)).ravel()
    return namespace(features).einsum("nd,nd->n", features, features)


def squared_distances(
    features: Matrix, landmarks: Matrix, landmark_norms: Floats | None = None
) -> Floats:
    """Return (n, landmarks). Dense input should be centred, or rounding swamps the result."""
    if sparse.issparse(features) and sparse.issparse(landmarks):
        distances = (landmarks @ features.T).toarray().T  # This way, landmarks stay as they are.
    else:
        distances = features @ landmarks.T
    distances *= -2
    distances += squared_norms(features)[:, None]
    distances += squared_norms(landmarks) if landmark_norms is None else landmark_norms
    return namespace(distances).clip(distances, 0, None, out=distances)


@dataclass(frozen=True, eq=False)
class Nystroem:
    """The Gaussian kernel exp(−gamma · ‖x − landmark‖²) against each landmark."""

    landmarks: Matrix
    gamma: float

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.landmarks)

    def __call__(self, features: Matrix) -> Floats:
        """Return the similarities, (n, landmarks)."""
        if is_tensor(features):
            return self._similarities(features)
        dtype = np.result_type(features.dtype, self.landmarks.dtype)
        lifted = np.empty((features.shape[0], self.landmarks.shape[0]), dtype)
        for first in range(0, len(lifted), BLOCK):
            self._similarities(features[first : first + BLOCK], lifted[first : first + BLOCK])
        return lifted

    def _similarities(self, rows: Matrix, out: Floats | None = None) -> Floats:
        block = squared_distances(rows, like(self.landmarks, rows), like(self._norms, rows))
        block *= -self.gamma
        xp = namespace(block)
        # Subnormal similarities would slow every later product many times over.
        return xp.exp(xp.clip(block, -30, None, out=block), out=out)

    def whitening(self) -> Floats:
        """Return the upper-triangular M for which `lift(x) @ M` has the kernel's geometry."""
        exact = self.landmarks.astype(float)
        kernel = Nystroem(exact, self.gamma)(exact)
        kernel[np.diag_indices_from(kernel)] += JITTER
        return inverse_root(kernel).astype(self.landmarks.dtype)
