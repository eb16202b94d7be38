import numpy as np
import pytest
from numpy.testing import assert_allclose

from redistill import Classifier, InputError
from redistill.linear import devices
from redistill.linear.crossfit import FoldRidge
from redistill.linear.devices import checked_device
from redistill.linear.losses import HardLabels, Likelihood, Sigmoids, SoftTargets
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax

torch = pytest.importorskip("torch")
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 6)).astype(np.float32)
Y, WEIGHTS = X[:, :3].argmax(axis=1), RNG.uniform(0.5, 2, 400)
SOFT = RNG.dirichlet([1, 1, 1], 400).T.astype(np.float32)
LOSSES = [
    HardLabels(Y, 3),
    SoftTargets(SOFT),
    Likelihood((0.1 + 0.7 * np.eye(3)).astype(np.float32), Y),
    Sigmoids(4 * SOFT - 2),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: type(loss).__name__)
def test_pytorch_reaches_numpys_optimum(loss, device):
    ours, theirs = (
        fit_softmax(Rows.of(X, WEIGHTS, where).without(50, 90), loss, 0.01)
        for where in (None, device)
    )

    assert theirs.objective == pytest.approx(ours.objective, abs=1e-5)
    assert_allclose(theirs.model.coef, ours.model.coef, atol=2e-2)


@pytest.mark.parametrize("device", DEVICES)
def test_pytorch_gives_numpys_ridge(device):
    ours, theirs = (
        FoldRidge(Rows.of(X, WEIGHTS, where), [0, 150, 400]).fit(SOFT, 1.0, [0, 1], [0, 1])[1]
        for where in (None, device)
    )

    assert_allclose(theirs, ours, atol=1e-5)


class WithoutDoubles(torch.overrides.TorchFunctionMode):
    """Refuses float64, as Apple's GPUs do."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert getattr(result, "dtype", None) is not torch.float64, function
        return result


def test_a_device_without_float64_is_never_asked_for_it(monkeypatch):
    assert [devices.has_float64(name) for name in ("mps", "mps:0", "cuda")] == [False, False, True]
    monkeypatch.setattr(devices, "has_float64", lambda device: False)

    with WithoutDoubles():
        model = Classifier(device="torch:cpu", random_state=0).fit(X.astype(float), Y)

    assert model.score(X, Y) > 0.95


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_an_absent_device_is_refused(name):
    with pytest.raises(InputError, match=name):
        checked_device(name)
