from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.metrics.sequence_labeling import get_entities

from redistill import spans
from redistill.evidence.chains import Chain
from redistill.figures.entities import Matches, compare_taggers
from redistill.intervals import Sample
from redistill.records import Records
from redistill.spans import Entity
from tests.tags.corpus import sentences

TAGS = st.lists(st.sampled_from(["O", *(f"{m}-{t}" for m in "BIES" for t in "XY")]), max_size=9)


@given(TAGS)
def test_any_tags_hold_the_entities_that_seqeval_finds(tags):
    assert [(t, a, b - 1) for a, b, t in spans.entities_in(tags)] == get_entities(tags)


@given(TAGS, st.sampled_from([spans.IOB1, spans.IOB2, spans.BIOES, spans.BILOU]))
def test_every_scheme_spells_entities_so_that_they_read_back(tags, scheme):
    entities = spans.entities_in(tags)
    assert spans.entities_in(spans.tags_of(entities, len(tags), scheme)) == entities


@given(TAGS, st.lists(st.sampled_from(["a", "/", "a/O", "a/B-X", "/O", "é"]), min_size=9))
def test_a_label_holds_its_words_however_they_look(tags, words):
    words, entities = words[: len(tags)], spans.entities_in(tags)
    assert spans.in_label(spans.as_label(words, entities)) == (words, entities)


@pytest.mark.parametrize(
    ("given", "true", "kinds"),
    [
        ([], [(0, 2, "A")], ["missed"]),
        ([(0, 2, "A")], [], ["spurious"]),
        ([(0, 2, "A")], [(0, 2, "B")], ["wrong type"]),
        ([(0, 1, "A"), (1, 2, "A")], [(0, 2, "A")], ["wrong extent"]),
        ([(0, 1, "A"), (4, 5, "A")], [(1, 2, "A"), (4, 5, "A")], ["spurious", "missed"]),
    ],
)
def test_each_error_has_one_kind(given, true, kinds):
    sides = ([Entity(*one) for one in side] for side in (given, true))
    assert [error.kind for error in spans.errors_between(*sides)] == kinds


@pytest.mark.parametrize("seed", range(3))
def test_the_chain_agrees_with_trying_every_tagging(seed):
    tags, records = spans.tag_set("XY"), Records(np.array([3, 0, 1, 4]))
    proba = np.random.default_rng(seed).dirichlet(np.ones(5), 8).T
    chain = Chain(proba, records, tags)
    sides = map(records.split, (proba.T, chain.best, chain.runner_up()))
    for own, best, other, chance in zip(*sides, chain.chance_of(chain.best), strict=True):
        chances = {
            codes: np.prod(own[np.arange(len(own)), list(codes)])
            for codes in product(range(5), repeat=len(own))
            if spans.tags_of(spans.entities_in(said := [tags[c] for c in codes]), len(own)) == said
        }
        assert tuple(best) == max(chances, key=chances.get)
        assert chance == pytest.approx(max(chances.values()) / sum(chances.values()))
        assert tuple(other) in chances.keys() - ({tuple(best)} if len(own) else set())


def matches(found, true):
    return Matches.of(*([spans.entities_in(own) for own in side] for side in (found, true)))


def test_scores_are_those_of_seqeval():
    _, found, true = sentences(200, 0, noise=0.3)
    theirs = (score(true, found) for score in (f1_score, precision_score, recall_score))
    assert [*matches(found, true).scores().values()] == pytest.approx([*theirs])


def test_intervals_from_a_hundred_sentences_hold_the_f1_of_all():
    _, ours, true = sentences(3000, 0, noise=0.3)
    plain = [["O"] * len(own) if row % 5 == 0 else own for row, own in enumerate(ours)]
    f1, gain = f1_score(true, ours), f1_score(true, ours) - f1_score(true, plain)
    ours, plain, rng, held = matches(ours, true), matches(plain, true), np.random.default_rng(0), []
    for _ in range(300):
        sample = Sample.of(rng.permutation(3000) < 100)
        own, verdict = ours.estimate(sample), compare_taggers(ours, plain, sample, "checked rows")
        held.append((own.low <= f1 <= own.high, verdict.low <= gain <= verdict.high))
        assert own.high - own.low < 0.2
    assert np.mean(held, axis=0).min() >= 0.92
