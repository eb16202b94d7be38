"""What training leaves behind."""

from dataclasses import dataclass
from statistics import fmean

from torch import Tensor, nn


@dataclass(frozen=True)
class Round:
    """The kept network's record for one round.

    Attributes:
        number: Counted from 1.
        loss: The method's mean loss in the round's last pass.
        agreement: The share of training rows predicted as their given label in that pass. Above the
            share of labels that are right, the network is memorising.
        chance: The agreement that guessing, with the same shares of the classes, would reach.
        scores: The accuracy on each of the `monitor` data sets.
    """

    number: int
    loss: float
    agreement: float
    chance: float
    scores: dict[str, float]


@dataclass(frozen=True, eq=False)
class Training:
    """A finished run.

    Attributes:
        network: The kept network, in evaluation mode, on the device that trained it.
        history: One record for each round.
        probabilities: (rows, classes) predictions for the training rows, averaged over training.
            Each was made just before a step on its row. Wrong labels are learnt last, so the
            average tells them from right ones better than the final network does.
    """

    network: nn.Module
    history: list[Round]
    probabilities: Tensor

    def score(self, monitor: str, *, last: int = 10) -> float:
        """Return the mean accuracy on a monitored data set over the last rounds."""
        return fmean(record.scores[monitor] for record in self.history[-last:])
