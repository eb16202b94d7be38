"""Keeping a posterior's confidence to what the checked rows bear out.

A class with a chance c above one half is taken to be wrong with the chance

    floor · (2c − 1) + sigmoid(−slope · logit(c)),

averaged over the posterior of the floor and the slope. Rows whose likeliest class is their given
label and rows where it is another each have their own pair, since they go wrong in different ways.
"""

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import BLANK

FLOORS = np.geomspace(0.001, 0.4, 20)
SLOPES = np.geomspace(0.3, 1.5, 12)
# The floor's prior is exponential. To overrule a label takes more proof than to agree with it.
FLOOR_IF_KEPT, FLOOR_IF_CHANGED = 0.012, 0.07
SLOPE_SPREAD = 0.25  # Of its log-normal prior about one.
_LOG_ODDS = np.linspace(0, 16, 65)


def recalibrated(proba: Floats, given: Ints, checked: Ints, truth: Floats) -> Floats:
    """Return class-major `proba` with the same likeliest classes, as sure as they should be.

    Args:
        proba: At the rows `checked`, it must not rest on their own checks.
        truth: Their class-major targets.
    """
    rows, likeliest = np.arange(len(given)), proba.argmax(axis=0)
    others = proba.astype(float) + 1e-12
    others[likeliest, rows] = 0
    doubt, is_wrong = others.sum(axis=0), 1 - truth[likeliest[checked], np.arange(len(checked))]
    others /= doubt
    is_sure, log_odds = doubt < 0.5, -scipy.special.logit(doubt.clip(1e-12, 0.5))
    is_change = (likeliest != given) & (given != BLANK)
    for among, usual in (
        (is_sure & ~is_change, FLOOR_IF_KEPT),
        (is_sure & is_change, FLOOR_IF_CHANGED),
    ):
        heard = among[checked]
        curve = _mean_curve(log_odds[checked[heard]], is_wrong[heard], usual)
        doubt[among] = np.exp(np.interp(log_odds[among], _LOG_ODDS, np.log(curve)))
    others *= doubt
    others[likeliest, rows] = 1 - doubt
    return others.astype(np.float32)


def _mean_curve(log_odds: Floats, is_wrong: Floats, usual_floor: float) -> Floats:
    """Return the posterior mean chance of being wrong at each of `_LOG_ODDS`."""
    floors, slopes = (axis.reshape(-1, 1) for axis in np.meshgrid(FLOORS, SLOPES))

    def errors(at: Floats) -> Floats:
        return np.minimum(floors * np.tanh(at / 2) + scipy.special.expit(-slopes * at), 0.5)

    fit = np.log(errors(log_odds)) @ is_wrong + np.log1p(-errors(log_odds)) @ (1 - is_wrong)
    fit += (np.log(floors) - floors / usual_floor).ravel()
    fit -= (np.log(slopes) ** 2 / (2 * SLOPE_SPREAD**2)).ravel()
    curve = np.average(errors(_LOG_ODDS), axis=0, weights=np.exp(fit - fit.max()))
    return np.minimum.accumulate(curve * np.exp(-1e-3 * _LOG_ODDS))  # Rows keep their order.
