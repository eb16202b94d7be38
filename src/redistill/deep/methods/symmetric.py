"""Symmetric cross-entropy (Wang et al., 2019)."""

from dataclasses import dataclass

from torch import Tensor

from redistill.deep.batches import Batch
from redistill.deep.losses import symmetric_cross_entropy
from redistill.deep.methods.base import Method
from redistill.deep.schedule import require_range
from redistill.deep.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class SymmetricCrossEntropy(Method):
    """Minimise `alpha` × cross-entropy + `beta` × its reverse, which a wrong label barely moves."""

    alpha: float = 0.1
    beta: float = 1.0

    def __post_init__(self) -> None:
        require_range(0, alpha=self.alpha, beta=self.beta)

    def loss(self, trainer: Trainer, logits: Tensor, batch: Batch) -> Tensor:
        return symmetric_cross_entropy(logits, batch.labels, alpha=self.alpha, beta=self.beta)
