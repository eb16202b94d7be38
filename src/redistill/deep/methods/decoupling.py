"""Decoupling (Malach and Shalev-Shwartz, 2017)."""

from dataclasses import dataclass

from torch import Tensor

from redistill.deep.losses import cross_entropy, decoupling_loss
from redistill.deep.methods.twins import Twins
from redistill.deep.schedule import require_range


@dataclass(frozen=True, kw_only=True)
class Decoupling(Twins):
    """After `warm_up` plain passes, learn only from rows on which two networks disagree."""

    warm_up: int = 3

    def __post_init__(self) -> None:
        require_range(0, warm_up=self.warm_up)

    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        if passes_done < self.warm_up:
            return cross_entropy(own, labels)
        return decoupling_loss(own, labels, other)
