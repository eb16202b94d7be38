"""How long to train, and how the learning rate falls."""

from dataclasses import dataclass

from redistill.errors import InputError


def require_range(low: float, high: float = float("inf"), /, **options: float) -> None:
    """Refuse any of the named options that is out of range, infinite or not a number."""
    for name, value in options.items():
        if not low <= value <= high or value == float("inf"):
            allowed = f"{low:g} or more" if high == float("inf") else f"from {low:g} to {high:g}"
            raise InputError(f"{name} is {value}. Set it to a finite number, {allowed}.")


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The length of training. The defaults are the N2N paper's.

    Attributes:
        rounds: Scores and checkpoints are taken after each round.
        passes: Passes of the kept network over the data in a round, whatever the method.
        batch_size: The most rows in a step.
        drops: The rounds, counted from 1, from each of which the learning rate is a tenth of what
            it was. By default 15 and 25, or 40% and 60% of the way through a shorter run.
    """

    rounds: int = 100
    passes: int = 3
    batch_size: int = 128
    drops: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        require_range(1, rounds=self.rounds, passes=self.passes)
        require_range(2, batch_size=self.batch_size)

    def rate(self, round_number: int) -> float:
        """Return the share of the full learning rate that a round uses."""
        drops = self.drops
        if drops is None:
            drops = (min(15, round(0.4 * self.rounds) + 1), min(25, round(0.6 * self.rounds) + 1))
        return 0.1 ** sum(round_number >= max(drop, 2) for drop in drops)
