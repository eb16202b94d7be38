"""Which rows to ask a person about."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints

RANDOM = "random"
UNSURE = "unsure"
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Question:
    """Only the answer to a `random` question may count as sampled."""

    row: int
    reason: str


def next_questions(
    top_probabilities: Floats, *, draw: Floats, asked: Bools, sampled: Bools, count: int
) -> list[Question]:
    """Alternate rows drawn at random with rows whose true class is in doubt.

    Random rows follow the order of `draw` whatever else was asked, so any first few of them
    are a uniform sample. One may therefore name a row that has an answer already.

    The others are drawn with a chance in proportion to their doubt. Taking only the most
    doubtful rows teaches less, because they resemble each other.

    Args:
        top_probabilities: The chances of each row's likeliest classes, (n, up to 3).
        draw: One fixed random number for each row.
    """
    order = np.argsort(draw, kind="stable")
    uniform = (np.argsort(order) + 1) * GOLDEN_RATIO % 1
    doubt = 1 - np.asarray(top_probabilities)[:, 0] + 1e-6
    queues = {
        RANDOM: iter(order[~sampled[order]].tolist()),
        UNSURE: iter(_unasked(np.argsort(-np.log(uniform) / doubt), asked).tolist()),
    }
    questions: list[Question] = []
    taken: set[int] = set()
    random, answered = int(sampled.sum()), int(asked.sum())
    while len(questions) < count:
        reason = RANDOM if 2 * random <= answered else UNSURE
        row = next((row for row in queues[reason] if reason == RANDOM or row not in taken), None)
        if row is None:
            reason, row = RANDOM, next(queues[RANDOM], None)
        if row is None:
            break
        if row in taken:  # Already in this list as unsure: its answer serves as the random one.
            questions[questions.index(Question(row, UNSURE))] = Question(row, RANDOM)
        else:
            questions.append(Question(row, reason))
        random += reason == RANDOM
        answered += row not in taken and not asked[row]
        taken.add(row)
    return questions


def _unasked(rows: Ints, asked: Bools) -> Ints:
    return rows[~asked[rows]]
