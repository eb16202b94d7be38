import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression

import redistill
from redistill import InputError

X, Y = make_circles(80, noise=0.1, factor=0.4, random_state=0)
NAMES = np.array(["NA", "ünder"])[Y]


@pytest.fixture(scope="module")
def frame_model():
    frame = pd.DataFrame(X, columns=["a", "b"], index=pd.date_range("2020", periods=80))
    return frame, redistill.Classifier(random_state=0).fit(frame, pd.Series(NAMES))


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (redistill.Classifier(), np.asfortranarray(X), Y == 1),
        (redistill.Classifier(), sparse.csr_array(X), NAMES),
        (redistill.Regressor(), X, (X**2).sum(axis=1)),
        (redistill.SelfDistilledRidge(), X, X[:, ::-1]),
        (redistill.SelfDistilledLogistic(), X, NAMES),
    ],
    ids=["booleans", "sparse", "regressor", "ridge", "logistic"],
)
def test_a_loaded_model_predicts_the_same(tmp_path, model, x, y):
    redistill.save(model.fit(x, y), tmp_path / "model")
    loaded = redistill.load(tmp_path / "model")

    assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    assert loaded.get_params() == model.get_params()


def test_the_audit_and_verdict_come_back_too(tmp_path, frame_model):
    frame, model = frame_model
    redistill.save(model, tmp_path)
    loaded = redistill.load(tmp_path)

    pd.testing.assert_frame_equal(loaded.audit_.to_frame(), model.audit_.to_frame())
    assert loaded.verdict_ == model.verdict_
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))


def test_saving_again_replaces_the_model_and_leaves_other_files(tmp_path, frame_model):
    (tmp_path / "notes.txt").write_text("mine")
    redistill.save(frame_model[1], tmp_path)
    redistill.save(redistill.SelfDistilledRidge().fit(X, Y), tmp_path)

    assert isinstance(redistill.load(tmp_path), redistill.SelfDistilledRidge)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "Upgrade redistill"),
        ({"arrays_sha256": "../" * 22}, "damaged"),
        ({"estimator": {"kind": "os.system", "options": {}}}, "damaged"),
        ({"estimator": 3}, "damaged"),
    ],
)
def test_an_altered_description_is_refused(tmp_path, frame_model, change, message):
    redistill.save(frame_model[1], tmp_path)
    path = tmp_path / "estimator.json"
    description = json.loads(path.read_text()) | change
    checksum = hashlib.sha256(json.dumps(description["estimator"]).encode()).hexdigest()
    path.write_text(json.dumps(description | {"estimator_sha256": checksum}))

    with pytest.raises(InputError, match=message):
        redistill.load(tmp_path)


def test_truncated_arrays_and_a_missing_folder_are_refused(tmp_path, frame_model):
    redistill.save(frame_model[1], tmp_path)
    (arrays,) = tmp_path.glob("*.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:-8])

    with pytest.raises(InputError, match="checksum"):
        redistill.load(tmp_path)
    with pytest.raises(InputError, match="has no estimator"):
        redistill.load(tmp_path / "elsewhere")


def test_a_link_out_of_the_folder_is_not_followed(tmp_path, frame_model):
    redistill.save(frame_model[1], tmp_path / "model")
    (arrays,) = tmp_path.glob("model/*.safetensors")
    arrays.symlink_to(arrays.rename(tmp_path / "outside"))

    with pytest.raises(InputError, match="leads out of the folder"):
        redistill.load(tmp_path / "model")


def test_other_estimators_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="without pickle"):
        redistill.save(LogisticRegression().fit(X, Y), tmp_path / "model")
    assert not list(tmp_path.iterdir())
