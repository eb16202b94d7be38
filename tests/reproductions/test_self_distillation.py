import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from sklearn.datasets import make_blobs

from redistill import SelfDistilledLogistic
from reproductions.self_distillation import gram, probes, simulation
from reproductions.self_distillation.__main__ import main
from reproductions.self_distillation.feature_set import FeatureSet


@pytest.fixture
def features(tmp_path):
    X, y = make_blobs(300, 6, centers=4, center_box=(-2, 2), random_state=0)
    np.savez(tmp_path / "features.npz", train=X[:200], test=X[200:])
    pd.DataFrame({"true": y[:200]}).to_csv(tmp_path / "labels.csv", index=False)
    pd.DataFrame({"label": y[200:]}).to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "hierarchy.csv").write_text("class,group\n0,a\n1,b\n2,a\n3,b\n")
    return tmp_path


def test_the_probes_are_the_estimators_fits(features):
    data, case = FeatureSet.read(features), probes.Case("hierarchical", 0.3, 0)
    fits = probes.Probes(data, features)
    student = fits.students(case, [0.5, 1.0, 2.0], 0.1)[-1]
    expected = SelfDistilledLogistic(0.1, 2.0).fit(data.train, fits.given(case))
    assert set(abs(fits.given(case) - data.labels)) == {0, 2}
    assert_allclose(
        student.probabilities(data.test).T, expected.predict_proba(data.test), atol=5e-3
    )


@pytest.mark.parametrize("setting", [gram.TABLE_3, gram.TABLE_4], ids=["3", "4"])
def test_the_matrix_free_fit_is_a_logistic_fit_on_that_gram_matrix(setting):
    n, factor = 60, np.vstack(list(setting.factor(60))).astype(float)
    block = factor.T @ factor / n
    np.fill_diagonal(block, 1)
    X, bad = block_diag(*[np.linalg.cholesky(block)] * 2), np.arange(n) < setting.shares[0] * n
    model = SelfDistilledLogistic(setting.lambda_hat / (2 * n), fit_intercept=False)
    model.fit(X, np.r_[~bad, bad])
    fitted = (one.predict_proba(X[:n])[:, 1] for one in (model.teacher_, model))
    expected = [one[rows].mean() for one in fitted for rows in (bad, ~bad)]
    assert_allclose(gram.mean_predictions(setting, n)[0], expected, atol=1e-4)


def test_a_command_writes_its_table_and_plot_and_resumes(features, monkeypatch):
    command = ["table1", str(features), "--seeds", "1", "--out", str(features / "out")]
    main(command)
    written = features / "out" / features.name / "table1.md"
    first = written.read_text()
    monkeypatch.setattr(probes, "fit_softmax", None)
    main(command)
    assert written.read_text() == first
    data = FeatureSet.read(features)
    given = probes.Probes(data, features).given(probes.Case("random", 0.5, 0))
    score = SelfDistilledLogistic(xi=1.0).fit(data.train, given).score(data.test, data.test_labels)
    assert f"| 1 | {100 * score:.2f} (" in first
    assert "| Tuned teacher |" in first
    assert written.with_suffix(".png").stat().st_size > 0


def test_rescaling_the_features_is_dividing_the_weight_decay(features):
    data, case = FeatureSet.read(features), probes.Case("random", 0.3, 0)
    wide, decay = data.rescaled(), 0.1
    assert wide.train.var(axis=0).mean() == pytest.approx(1, rel=1e-4)
    student = probes.Probes(wide, features).students(case, [3.0], decay)[0]
    given = probes.Probes(data, features).given(case)
    expected = SelfDistilledLogistic(decay * data.train.var(), 3.0).fit(data.train, given)
    assert_allclose(
        student.probabilities(wide.test).T, expected.predict_proba(data.test), atol=5e-3
    )


def test_the_papers_gains_stand_beside_the_same_xi(features):
    options = ["--seeds", "1", "--kinds", "adversarial", "--xis", "2", "0.2", "--rescale"]
    main(["table5", str(features), *options, "--out", str(features / "out")])
    table = (features / "out" / f"{features.name}-rescaled" / "table5.md").read_text()
    rows = [line.split("|") for line in table.splitlines()[-2:]]
    assert [(row[1].strip(), row[3].strip()) for row in rows] == [("0.2", ""), ("2", "+1.57")]


@pytest.mark.parametrize("seed", range(3))
def test_simulated_students_have_the_bias_variance_and_best_xi_of_theorem_1(seed):
    rng, xis = np.random.default_rng(seed), np.array([0, 1, 2.5])
    design = simulation.Design(rng.normal(size=(8, 12)), rng.normal(size=12))
    exact = design.in_theory(2.0)
    expected = [exact.squared_bias(3.0, xis), exact.variance(3.0, xis)]
    assert_allclose(design.simulated(2.0, 3.0, xis, rng), expected, rtol=0.05)
    assert design.simulated_best_xi(2.0, 3.0, rng) == pytest.approx(exact.best_xi(3.0), abs=0.06)
