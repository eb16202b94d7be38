import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from benchmarks.gpu import fits
from redistill import Classifier, InputError
from redistill.estimators import budget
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


class AsIfApart(torch.overrides.TorchFunctionMode):
    """Refuses what works only while tensors share NumPy's memory, and would fail on a GPU."""

    TAKE_ARRAYS = ("as_tensor", "__getitem__", "__setitem__")

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        assert name != "__array__"
        assert name != "numpy" or hasattr(args[0], "is_fetched")
        operands = args[2:] if name in self.TAKE_ARRAYS else [*args, *kwargs.values()]
        assert not any(isinstance(one, np.ndarray) for one in operands), name
        if name in ("arange", "zeros", "ones", "empty", "eye", "as_tensor", "tensor"):
            assert "device" in kwargs, name
        if name == "cpu":
            fetched = args[0].clone()
            fetched.is_fetched = True
            return fetched
        return function(*args, **kwargs)


@pytest.mark.parametrize("form", fits.FORMS)
def test_every_form_of_fit_keeps_its_tensors_apart_and_agrees_with_numpy(form, monkeypatch):
    monkeypatch.setattr(budget, "FEWEST_ROWS", 400)
    rows = 900 if "chunks" in form else 400

    with AsIfApart(), threadpool_limits(1):
        ours = fits.FITS[form](rows, "torch:cpu")

    assert fits.gap(ours, fits.FITS[form](rows, None)) < 0.01
