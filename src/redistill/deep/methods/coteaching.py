"""Co-teaching (Han et al., 2018)."""

from dataclasses import dataclass

from torch import Tensor

from redistill.deep.losses import cross_entropy, small_loss_rows
from redistill.deep.methods.twins import Twins
from redistill.deep.schedule import require_range


@dataclass(frozen=True, kw_only=True)
class CoTeaching(Twins):
    """Two networks each learn from the rows on which the other's loss is smallest.

    Attributes:
        noise_rate: τ, the share of each batch that is dropped in the end. Results are sensitive
            to it: set it near the share of wrong labels.
        warm_up: The passes over which the share dropped grows from none to τ.
    """

    noise_rate: float = 0.2
    warm_up: int = 10

    def __post_init__(self) -> None:
        require_range(0, 1, noise_rate=self.noise_rate)
        require_range(0, warm_up=self.warm_up)

    def paired_loss(self, passes_done: int, own: Tensor, other: Tensor, labels: Tensor) -> Tensor:
        grown = passes_done / self.warm_up if passes_done < self.warm_up else 1
        rows = small_loss_rows(cross_entropy(other, labels), keep=1 - self.noise_rate * grown)
        return cross_entropy(own[rows], labels[rows])
