"""From the caller's columns to the features that models are linear in, and back to scores."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix, host, is_tensor, like, namespace
from redistill.linear import devices
from redistill.linear.model import LinearModel
from redistill.linear.nystroem import BLOCK, Nystroem
from redistill.linear.triangular import times_upper
from redistill.parallel import each


@dataclass(frozen=True, eq=False)
class Scaling:
    """`(x − shift) · factors`. Sparse rows are not shifted, so that they stay sparse."""

    shift: Floats | None  # (d,)
    factors: Floats  # (d,)

    def __call__(self, features: Matrix, dtype: np.dtype | type = np.float32) -> Matrix:
        if is_tensor(features):
            centred = features if self.shift is None else features - like(self.shift, features)
            return (centred * like(self.factors, features)).float()
        if self.shift is None:
            scaled = sparse.csr_array(features, copy=True)
            scaled.data *= self.factors[scaled.indices]
            return scaled.astype(dtype, copy=False)
        dense = features.toarray() if sparse.issparse(features) else features
        scaled = dense - self.shift.astype(dense.dtype)
        scaled *= self.factors.astype(dense.dtype)
        return scaled.astype(dtype, copy=False)

    def take(self, features: Matrix, order: Ints) -> Matrix:
        """Scale the rows in `order`, with no whole copy on the way."""
        if self.shift is None:
            return self(features[order])
        scaled = np.empty((len(order), features.shape[1]), np.float32)
        for first in range(0, len(order), BLOCK):
            scaled[first : first + BLOCK] = self(features[order[first : first + BLOCK]])
        return scaled


@dataclass(frozen=True, eq=False)
class Kernel:
    """Similarities of scaled features to landmarks, after a linear map that may set the metric."""

    metric: Floats | None  # (d, d)
    nystroem: Nystroem

    def __call__(self, scaled: Matrix) -> Floats:
        return self.nystroem(scaled if self.metric is None else scaled @ like(self.metric, scaled))


class NystroemFeatures:
    """The whitened Nyström features of many rows, read like a float32 matrix.

    Whitened rows have a norm of at most one, so 16-bit fixed point holds them to 2e-5 in
    half the memory.
    """

    dtype = np.dtype(np.float32)
    UNIT = np.float32(1 / 32000)

    def __init__(
        self,
        kernel: Kernel,
        scaling: Scaling,
        features: Matrix,
        order: Ints,
        device: str | None = None,
    ) -> None:
        self.whitening = kernel.nystroem.whitening()
        self.shape = (len(order), len(self.whitening))
        self._stored = np.empty(self.shape, np.int16)
        device = None if sparse.issparse(features) else device
        size = BLOCK if device is None else devices.BLOCK

        def lift(first: int) -> None:
            rows = devices.placed(features[order[first : first + size]], device)
            similar = kernel(scaling(rows))
            white = times_upper(similar, like(self.whitening, similar))
            white *= float(1 / self.UNIT)
            xp = namespace(white)
            white = xp.clip(white, -32767, 32767, out=white).round()
            self._stored[first : first + size] = host(xp.asarray(white, dtype=xp.int16))

        list(each(lift, range(0, len(order), size), is_worth_it=device is None))

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return np.multiply(self._stored[rows], self.UNIT, dtype=np.float32)

    def on_similarities(self, model: LinearModel) -> LinearModel:
        """Restate a model of these rows as one of the kernel's own output."""
        return LinearModel(model.coef @ self.whitening.T, model.intercept)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """Logits that are linear in the scaled features or, with a kernel, in its similarities."""

    scaling: Scaling
    kernel: Kernel | None
    model: LinearModel

    def logits(self, features: Matrix) -> Floats:
        """Return (n_classes, n_samples), in the precision of `features`."""
        blocks = []
        for first in range(0, features.shape[0], BLOCK):
            block = features if features.shape[0] <= BLOCK else features[first : first + BLOCK]
            blocks.append(host(self.logits_beside(block)))
        return np.hstack(blocks)

    def logits_beside(self, block: Matrix) -> Floats:
        """Return the logits of a few rows, on their device."""
        scaled = self.scaling(block, block.dtype)
        return self.model.logits_beside(scaled if self.kernel is None else self.kernel(scaled))
