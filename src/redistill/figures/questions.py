"""Which rows to ask a person about, and the chance that each had of being asked."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints

RANDOM = "random"
UNSURE = "unsure"
LEAST_DOUBT = 0.02  # Errors that follow from the input lie among the rows that look sure.


@dataclass(frozen=True)
class Question:
    """A row that was drawn, either uniformly (`random`) or by its priority (`unsure`).

    Attributes:
        chance: The row's chance in a draw by priority, where an average row's is one.
    """

    row: int
    reason: str
    chance: float


def priorities(top_probabilities: Floats) -> Floats:
    """Return the root of each row's doubt, by which Neyman's allocation would draw it."""
    return np.sqrt(np.maximum(1 - np.asarray(top_probabilities, float)[:, 0], 0) + LEAST_DOUBT)


def next_questions(
    top_probabilities: Floats,
    *,
    draw: Floats,
    asked: Bools,
    sampled: Bools,
    count: int,
    drawn: Bools | None = None,
) -> list[Question]:
    """Alternate rows drawn at random with rows whose true class is in doubt.

    Random rows follow the order of `draw` whatever else was asked, so any first few of them
    are a uniform sample. One may therefore name a row that has an answer already.

    The others are drawn by priority, afresh after each answer, so their chances are known even
    as the doubts change. Taking only the most doubtful rows would measure nothing, and teaches
    less, because they resemble each other.

    Args:
        top_probabilities: The chances of each row's likeliest classes, (n, up to 3).
        draw: One fixed random number for each row.
        sampled: The asked rows that the random order has reached.
        count: Of the rows that have no answer.
        drawn: Those that either kind of question has. By default, all of them.
    """
    order, random, answered = np.argsort(draw, kind="stable"), int(sampled.sum()), int(asked.sum())
    priority = priorities(top_probabilities) * ~asked
    rng = np.random.default_rng([answered, *np.frombuffer(draw[order[:1]].tobytes(), np.uint8)])
    unasked = order[~asked[order]]
    waits = rng.standard_exponential(len(unasked)) / priority[unasked]
    queues = {RANDOM: iter(order[~sampled[order]]), UNSURE: iter(unasked[np.argsort(waits)])}
    total, undrawn = priority.sum(), len(order) - int((asked if drawn is None else drawn).sum())
    questions: dict[int, Question] = {}
    last = answered + count
    while answered < last:
        reason = RANDOM if 2 * random <= answered else UNSURE
        row = next((at for at in queues[reason] if reason == RANDOM or at not in questions), None)
        if row is None:
            reason, row = RANDOM, next(queues[RANDOM], None)
        if row is None:
            break
        row, random = int(row), random + (reason == RANDOM)
        if row in questions:  # Already in this list as unsure: its answer serves as the random one.
            questions[row] = Question(row, RANDOM, questions[row].chance)
            continue
        chance = 0.0 if asked[row] else priority[row] * undrawn / total
        questions[row] = Question(row, reason, float(f"{chance:.3g}"))
        if not asked[row]:
            answered, total, undrawn = answered + 1, total - priority[row], undrawn - 1
    return list(questions.values())


def inclusion_chances(is_random: Bools, chances: Floats, rows: int) -> Floats:
    """Return each drawn row's chance of being among those drawn from `rows`, by either kind.

    The two kinds are weighed by how many of each were answered, so a person may stop anywhere or
    answer only one kind. This is Rosén's (1997) approximation for draws without replacement.

    Args:
        is_random: Whether the random order reached the row.
        chances: Each one's `Question.chance`, or NaN in a uniform sample from elsewhere.
    """
    if len(chances) >= rows:
        return np.ones(len(chances))

    def exposure(drawn: int | Ints) -> Floats:
        return -np.log1p(-drawn / rows)

    known, rates = ~np.isnan(chances), np.ones(len(chances))
    if known.any():
        uniform = exposure(is_random[known].sum()) / exposure(known.sum())
        rates[known] = uniform + (1 - uniform) * chances[known]
    return -np.expm1(-rates * exposure(len(chances)))
