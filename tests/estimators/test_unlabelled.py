import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons

import redistill
from redistill import Classifier, InputError
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.folds.problem import Problem
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.models.geometry import Geometry, scalings_of
from redistill.models.neighbours import Neighbourhood


@pytest.fixture(scope="module")
def moons():
    x, true = make_moons(700, noise=0.08, random_state=0)
    return x, np.array(["up", "down"], object)[true]


@pytest.mark.parametrize("blank", [None, np.nan, "", pd.NA])
def test_a_blank_is_no_class_and_no_error(moons, blank, tmp_path):
    x, true = (one[:150] for one in moons)
    y = [blank if row % 2 else label for row, label in enumerate(true)]

    redistill.save(Classifier(random_state=0).fit(x, y), tmp_path)
    model = redistill.load(tmp_path)

    audit = model.audit_
    assert list(model.classes_) == ["down", "up"]
    assert (set(audit.given[1::2]), set(audit.status[1::2])) == ({None}, {"not judged"})
    assert not audit.p_wrong[1::2].any()
    assert_array_equal(audit.suggested[1::2], model.predict(x[1::2]))


def test_classes_spread_along_the_unlabelled_rows(moons):
    x, true = moons[0], 1 * (moons[1] == "up")
    given = np.where(np.arange(len(x)) < 200, true, BLANK)
    problem = Problem.of(x, SingleLabels(given, 2), np.random.default_rng(0))
    geometry = Geometry(scalings_of(problem)[0])
    around = Neighbourhood.of(problem, geometry)
    rows = Rows.of(geometry.scaling.take(x, around.order))

    targets = around.targets(rows, problem.whole, problem.targets(), LinearModel.zeros(2, 2, float))

    assert np.mean(targets.argmax(axis=0) == true[around.order]) > 0.99


def test_their_student_joins_the_blend(blobs):
    x, true = blobs([150] * 8, width=60, gap=3.5)

    model = Classifier(random_state=0).fit(x, np.where(np.arange(len(x)) < 80, true, np.nan))

    assert "student of the unlabelled rows" in model.search_.method


def test_a_checked_blank_is_learned_from_but_is_no_error(moons):
    x, true = (one[:200] for one in moons)
    y, checked = (
        np.where(np.arange(200) < 120, None, true),
        np.where(np.arange(200) < 50, true, None),
    )

    model = Classifier(random_state=0).fit(x, y, checked=checked, sampled=np.arange(200) < 50)

    assert set(model.audit_.status[:50]) == {"checked"}
    assert (model.search_.checks.changed, model.search_.checks.noise_rate) == (0, None)
    assert model.search_.checks.accuracy.value > 0.9


def test_no_label_at_all_is_refused(moons):
    with pytest.raises(InputError, match="Every label in y is empty"):
        Classifier().fit(moons[0], [None] * 700)
