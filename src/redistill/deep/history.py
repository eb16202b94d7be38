"""What training leaves behind, and noticing from it that training has failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from torch import Tensor, nn

from redistill.errors import InputError

_LEARNT = 0.15  # Cohen's kappa that a network does not reach by luck.
_LOST = 0.2  # The share of its best kappa under which a network has collapsed.
_PATIENCE = 2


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
        held_out: With `Posterior`, its teachers' (rows, classes) probabilities.
    """

    network: nn.Module
    history: list[Round]
    probabilities: Tensor
    held_out: Tensor | None = None

    def score(self, monitor: str, *, last: int = 10) -> float:
        """Return the mean accuracy on a monitored data set over the last rounds."""
        return fmean(record.scores[monitor] for record in self.history[-last:])


class TrainingError(InputError):
    """Training diverged or collapsed. The message says what to change."""


def check_collapse(history: Sequence[Round], *, cure: str) -> None:
    """Stop a network that had learnt something and has fallen back to guessing.

    One that never learnt is left to run: with hard data or a rare class, that may take many rounds.
    """
    kappas = [(r.agreement - r.chance) / max(1 - r.chance, 1e-9) for r in history]
    if max(kappas) > _LEARNT and max(kappas[-_PATIENCE:]) < _LOST * max(kappas):
        best, last = history[kappas.index(max(kappas))], history[-1]
        raise TrainingError(
            f"Training collapsed: the network agreed with {best.agreement:.0%} of the labels in "
            f"round {best.number}, and with {last.agreement:.0%} in round {last.number}, where "
            f"guessing gives {last.chance:.0%}. {cure}"
        )
