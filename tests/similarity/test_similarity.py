import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from redistill.similarity import near_copies as copies
from redistill.similarity.distances import as_points, blocks
from redistill.similarity.reference import UNFAMILIAR_SHARE, Reference


def topics(rng, count):
    centres = 2 * np.random.default_rng(0).normal(size=(8, 40))
    return (centres[rng.integers(8, size=count)] + rng.normal(size=(count, 40))).astype("float32")


def test_distances_are_exact_far_from_the_origin():
    points = topics(np.random.default_rng(0), 50) + 1e4

    [(_, found)] = blocks(points[:9], points)

    assert_allclose(found, cdist(points[:9], points, "sqeuclidean"), atol=1e-2)


def test_the_sketch_keeps_distances_and_never_changes():
    rows = sparse.random_array((30, 20_000), density=0.01, format="csr", random_state=0)

    assert_allclose(pdist(as_points(rows)), pdist(rows.toarray()), rtol=0.12)
    marked = as_points(np.eye(3, 1000))
    assert (np.abs(marked).argmax(axis=1).tolist(), marked.sum(axis=1).tolist()) == (
        [651, 233, 333],
        [1, 1, 1],
    )


@pytest.mark.parametrize(
    ("compared_whole", "largest"),
    [(4096, 1024), (10, 1024), (10, 100)],
    ids=["every pair", "by anchors", "by anchors within cells"],
)
def test_near_copies_are_found_alone_or_in_a_crowd(compared_whole, largest, monkeypatch):
    monkeypatch.setattr(copies, "_LARGEST_CELL", largest)
    monkeypatch.setattr(copies, "_COMPARED_WHOLE", compared_whole)
    rng = np.random.default_rng(1)
    points = topics(rng, 2000)
    points[1000:1050] = points[:50] + rng.normal(0, 0.3, (50, 40))
    points[1990:] = points[99] + rng.normal(0, 0.1, (10, 40))

    own = copies.near_copies(points)
    leaks = copies.near_copies(points, np.vstack([points[500:510] + 0.2, topics(rng, 200)]))

    assert own.originals[:50].tolist() == list(range(50))
    assert {*own.rows[50:], *own.originals[50:]} == {99, *range(1990, 2000)}
    assert (leaks.rows.tolist(), leaks.originals.tolist()) == ([*range(10)], [*range(500, 510)])


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_crowd_of_foreign_rows_cannot_vouch_for_itself(seed):
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.normal(3, 0.5, (30, 40)).astype("float32"), topics(rng, 570)])

    rows, _ = Reference.of(points).outliers(points, np.arange(600))

    assert rows[:30].tolist() == list(range(30))
    assert len(rows) < 30 + 0.15 * 570


def test_new_rows_like_the_old_are_seldom_unfamiliar_or_shifted():
    rng = np.random.default_rng(2)
    reference = Reference.of(topics(rng, 1000))
    batches = [topics(rng, 200) for _ in range(20)]

    assert np.mean([reference.is_unfamiliar(one) for one in batches]) < 2 * UNFAMILIAR_SHARE
    assert sum(reference.shift(one).p_value < 0.01 for one in batches) <= 2
    assert reference.shift(batches[0] + 0.7).p_value < 0.01
