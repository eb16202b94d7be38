import numpy as np

from redistill.figures.questions import RANDOM, next_questions


def ask(top, seed, count, asked=None, sampled=None):
    none, draw = np.zeros(len(top), bool), np.random.default_rng(seed).random(len(top))
    asked, sampled = (none if one is None else one for one in (asked, sampled))
    return next_questions(top, draw=draw, asked=asked, sampled=sampled, count=count), draw


TOP = np.where(np.arange(400) < 40, 0.5, 0.999)[:, None]  # The first tenth is in doubt.


def test_random_questions_are_a_fair_sample_and_the_others_seek_doubt():
    questions = [one for seed in range(200) for one in ask(TOP, seed, 40)[0]]
    random = np.array([one.reason == RANDOM for one in questions])
    doubtful = np.array([one.row < 40 for one in questions])

    assert 0.45 < random.mean() < 0.55
    assert 0.085 < doubtful[random].mean() < 0.115
    # Priorities of √0.52 and √0.021 give that tenth 35% of a first draw, and less as it runs out.
    assert 0.3 < doubtful[~random].mean() < 0.36
    assert questions[1].chance in (3.56, 0.716)


def test_asking_until_nothing_is_left_names_each_row_once():
    questions, _ = ask(TOP, 0, 1000)

    assert sorted(one.row for one in questions) == list(range(400))


def test_the_random_order_passes_through_rows_answered_for_another_reason():
    draw = ask(TOP, 0, 1)[1]
    asked = np.zeros(400, bool)
    asked[np.argsort(draw)[:2]] = True

    questions, _ = ask(TOP, 0, 10, asked=asked)

    random = [one.row for one in questions if one.reason == RANDOM]
    assert random == np.argsort(draw)[: len(random)].tolist()
    assert not asked[[one.row for one in questions if one.reason != RANDOM]].any()
