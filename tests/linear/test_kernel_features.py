import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from redistill.linear.crossfit import FoldRidge
from redistill.linear.features import Kernel, NystroemFeatures, Scaling
from redistill.linear.model import LinearModel
from redistill.linear.nystroem import Nystroem
from redistill.linear.rows import Rows


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_lifted_landmarks_have_the_kernels_inner_products(form):
    x = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)
    kernel = Kernel(None, Nystroem(form(x), 0.2))
    scaling = Scaling(np.zeros(6) if form is np.asarray else None, np.ones(6))
    lifted = NystroemFeatures(kernel, scaling, form(x), np.arange(40))

    assert_allclose(lifted[:] @ lifted[:].T, rbf_kernel(x, gamma=0.2), atol=5e-4)
    model = LinearModel(np.ones((2, 40), np.float32), np.ones(2, np.float32))
    restated = lifted.on_similarities(model).logits(kernel(form(x)))
    assert_allclose(restated, model.logits(lifted[:]), atol=1e-3)


@pytest.mark.parametrize("folds", [(0, 1, 2, 3), (0, 2, 3)])
def test_each_fold_is_scored_by_a_ridge_that_never_saw_it(folds):
    rng = np.random.default_rng(1)
    x, targets = rng.normal(size=(60, 5)) + 3, rng.normal(size=(3, 60))
    weights, bounds = rng.uniform(0.5, 2, 60), [0, 10, 25, 45, 60]
    fold_of = np.repeat(range(4), np.diff(bounds))

    mean, scores = FoldRidge(Rows.of(x, weights), bounds).fit(targets, 2.0, folds, folds)

    peers = []
    for fold in folds:
        seen = np.isin(fold_of, folds) & (fold_of != fold)
        peers.append(Ridge(2.0).fit(x[seen], targets.T[seen], sample_weight=weights[seen]))
        held = fold_of == fold
        assert_allclose(scores[:, held].T, peers[-1].predict(x[held]), atol=1e-10)
    assert_allclose(mean.coef, np.mean([peer.coef_ for peer in peers], axis=0), atol=1e-10)
