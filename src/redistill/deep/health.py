"""Noticing that training has failed, so that it stops with the cure."""

from collections.abc import Sequence

from redistill.deep.history import Round
from redistill.errors import InputError

_LEARNT = 0.15  # Cohen's kappa that a network does not reach by luck.
_LOST = 0.2  # The share of its best kappa under which a network has collapsed.
_PATIENCE = 2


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
