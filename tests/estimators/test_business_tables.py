"""Tables whose columns do not settle the outcome, as they come in a DataFrame."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import cross_val_predict

import redistill
from redistill import Classifier, InputError, Regressor

TOWNS = np.array([f"town {number}" for number in range(12)])


def customers(rows, seed):
    """Return columns that mostly act in steps, and the true log-odds. A gap is itself a sign."""
    rng = np.random.default_rng(seed)
    town, (income, age, visits) = rng.integers(12, size=rows), rng.normal(size=(3, rows))
    unknown = rng.random(rows) < 0.15
    odds = 2.5 * np.where(unknown, 1, np.sign(np.sin(3 * income))) + np.sign(age) + town % 3 - 1
    odds += 1.5 * visits
    columns = {"town": TOWNS[town], "income": np.where(unknown, np.nan, income), "age": age}
    return pd.DataFrame(columns | {"visits": visits}), odds


def outcomes(odds, seed):
    return 1 * (np.random.default_rng(seed + 100).random(len(odds)) < expit(odds))


@pytest.mark.parametrize("seed", range(3))
def test_an_uncertain_outcome_is_not_a_wrong_label(seed):
    (x, odds), (x_new, new_odds) = customers(1500, seed), customers(3000, 9)
    y_new = outcomes(new_odds / 2, 9)

    model = Classifier(random_state=0).fit(x, outcomes(odds / 2, seed))

    assert "trees" in model.search_.method
    assert model.audit_.flagged.mean() < 0.02
    assert log_loss(y_new, model.predict_proba(x_new)) < log_loss(y_new, expit(new_odds / 2)) + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_flips_that_leave_a_plateau_are_found_and_undone(seed):
    (x, odds), (x_new, new_odds) = customers(1900, seed), customers(3000, 9)
    true, y_new = outcomes(2 * odds, seed), outcomes(2 * new_odds, 9)
    wrong = np.random.default_rng(seed + 50).random(len(true)) < 0.2

    peer = HistGradientBoostingClassifier(max_depth=3, random_state=0)
    disputed = cross_val_predict(peer, x.astype({"town": "category"}), true ^ wrong) != true ^ wrong

    model = Classifier(scoring="log_loss", label_kind="judged", random_state=0).fit(x, true ^ wrong)

    ours, plain = (log_loss(y_new, one.predict_proba(x_new)) for one in (model, model.plain_))
    assert model.search_.noise_rate == pytest.approx(0.2, abs=0.05)
    assert f1_score(wrong, model.audit_.flagged) > f1_score(wrong, disputed)
    assert ours < plain - 0.05
    assert model.verdict_.metric == "log-loss"
    assert model.verdict_.gain == pytest.approx(plain - ours, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_of_true_probabilities_flags_no_outcome(seed):
    odds = np.random.default_rng(seed).normal(size=3000)

    found = redistill.audit(outcomes(odds, seed), expit(np.column_stack([-odds, odds])))

    assert found.flagged.mean() < 0.02


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_frame_is_saved_and_predicted_with_new_categories_and_gaps(kind, tmp_path):
    x, odds = customers(400, 0)
    x = x.assign(size=pd.Categorical(np.arange(400) % 3), day=pd.date_range("2020", periods=400))
    model = kind(random_state=0).fit(x, odds if kind is Regressor else odds > 0)
    new = x[:50].assign(town=["elsewhere", None] * 25, age=np.nan)

    redistill.save(model, tmp_path)
    opened = redistill.load(tmp_path)

    assert model.score(x, odds if kind is Regressor else odds > 0) > 0.85
    assert_allclose(1.0 * opened.predict(new), 1.0 * model.predict(new))
    assert len(opened.plain_.predict(new)) == 50
    assert_allclose(1.0 * model.predict(x.astype({"size": float})), 1.0 * model.predict(x))
    with pytest.raises(InputError, match="Column 'age' of X holds 'old' in row 0"):
        model.predict(new.assign(age="old"))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(new.drop(columns="age"))
