"""Whether our model beat the plain one, with an interval and in plain words."""

from dataclasses import dataclass, replace
from decimal import Decimal
from html import escape
from typing import Literal, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.intervals import Z_95, mean_and_error

Outcome: TypeAlias = Literal["helped", "no difference", "worse", "cannot tell"]
Basis: TypeAlias = Literal["given labels", "given tags", "checked rows", "test set", "codebook"]

# An interval that includes zero counts as "no difference" only when it is this narrow.
NEGLIGIBLE_ACCURACY = 0.02
NEGLIGIBLE_SHARE_OF_ERROR = 0.05
FEWEST_ROWS = 20


@dataclass(frozen=True)
class Verdict:
    """The tuned plain model against ours, on rows that neither saw.

    Attributes:
        outcome: `helped`, `no difference`, `worse` or `cannot tell`.
        basis: What the comparison rests on: `given labels`, `checked rows` or a `test set`.
            With `given tags` or a `codebook`, nothing could be compared.
        metric: What was compared, such as `accuracy` or `RMSE`.
        gain: How much better ours is, in the metric's units. Positive is always better.
        low: The lower end of the gain's 95% interval.
        high: Its upper end.
        rows: How many rows the comparison used.
        signal: False when the features predict the labels no better than chance.
        plain: What our model was compared with, in words.
        plain_kept: Whether the search fell back on the plain model. The gain is then that of
            the model that it set aside.
        unmeasured: The share of predictions that stated shares or checks moved, where nothing
            shows whether for the better. The interval allows for either.
    """

    outcome: Outcome
    basis: Basis
    metric: str
    gain: float
    low: float
    high: float
    rows: int
    signal: bool = True
    plain: str = "the tuned plain model"
    plain_kept: bool = False
    unmeasured: float | None = None

    @property
    def finding(self) -> str:
        """The result, in a sentence or two."""
        if self.basis == "codebook":
            return (
                "Cannot tell: the labels are only matches with the codebook, so their accuracy and "
                "the model's are unknown. Check a hundred rows with `redistill review`."
            )
        if self.basis == "given tags":
            return (
                "Cannot tell: wrong tags follow the words, so the given ones cannot show which "
                f"tagger is better. Check {FEWEST_ROWS} sentences or more, or give a test set."
            )
        if not self.signal:
            return (
                "Cannot tell: no sign was found that the features predict the labels, "
                "so no row is flagged. Check the input columns and the encoder, or add rows."
            )
        if self.rows < FEWEST_ROWS:
            return f"Cannot tell: only {self.rows} rows could be held out for the comparison."
        if self.unmeasured is not None and self.outcome == "cannot tell":
            return (
                "Cannot tell: the class shares or the checks changed the model, in "
                f"{self.unmeasured:.1%} of its predictions, and the given labels cannot show "
                f"whether for the better. Check {FEWEST_ROWS} rows or more that were drawn at "
                "random, or give a test set."
            )
        lead = "Plain model kept" if self.plain_kept else self.outcome.capitalize()
        if self.gain == self.low == self.high == 0:
            return f"{lead}: our model and {self.plain} scored the same on every row."
        if self.metric.endswith(("accuracy", "precision", "AUC", "F1")):
            size = f"{100 * self.gain:+.1f} points of {self.metric}"
            interval = f"{100 * self.low:+.1f} to {100 * self.high:+.1f}"
        else:
            size = f"{self.metric} is {_change_in_error(self.gain)}"
            interval = f"{_change_in_error(self.high)} to {_change_in_error(self.low)}"
        setting = "with the noise handled, " * self.plain_kept
        return f"{lead}: {setting}{size} against {self.plain} (95% interval {interval})."

    @property
    def caveat(self) -> str:
        """What the result rests on, and what it cannot see."""
        if self.basis == "codebook":
            return "Until then, predictions have no confidence, and an export writes only checks."
        if self.basis == "given tags":
            return "Until then, the flags cannot see an error that is made the same way each time."
        if self.basis == "test set":
            return (
                f"This rests on a test set of {self.rows:,} rows, whose labels are taken as true. "
                "The flags still cannot see errors that follow from the input."
            )
        if self.basis == "checked rows":
            return (
                f"This rests on {self.rows:,} checked rows, drawn by known chances and hidden "
                "from both models, so it also sees errors that follow from the input."
            )
        return (
            f"This rests on the given labels of {self.rows:,} rows that neither model saw. "
            "It cannot see errors that follow from the input, such as a rule that is wrong "
            "the same way each time."
        )

    def __str__(self) -> str:
        return f"{self.finding} {self.caveat}"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.finding)}</b><br>{escape(self.caveat)}</p>"


def _change_in_error(gain: float) -> str:
    """Give the direction in words, since a plus means better everywhere else.

    >>> _change_in_error(1.25e-5), _change_in_error(-4321.0)
    ('0.0000125 lower', '4,320 higher')
    """
    return f"{Decimal(f'{abs(gain):.3g}'):,f} {'higher' if gain < 0 else 'lower'}"


def trails(verdict: Verdict) -> bool:
    """Whether ours is behind by more than a standard error. Until then it is the better bet."""
    return verdict.gain < -(verdict.high - verdict.gain) / 2


def unmeasured(verdict: Verdict, share: float, margin: float) -> Verdict:
    """Allow for a change to a `share` of the predictions, worth up to `margin` either way."""
    low, high = float(verdict.low - margin), float(verdict.high + margin)
    outcome = decide(low, high, rows=verdict.rows, negligible=NEGLIGIBLE_ACCURACY)
    return replace(verdict, outcome=outcome, low=low, high=high, unmeasured=float(share))


def fall_back(verdict: Verdict) -> Verdict:
    """Say that the plain model is the one that is kept, and keep what was measured."""
    return replace(verdict, plain_kept=True)


def no_signal(rows: int, metric: str = "accuracy") -> Verdict:
    return Verdict("cannot tell", "given labels", metric, 0, 0, 0, rows, signal=False)


def decide(low: float, high: float, *, rows: int, negligible: float) -> Outcome:
    """Name the outcome that an interval for the gain supports."""
    if rows < FEWEST_ROWS:
        return "cannot tell"
    if low > 0:
        return "helped"
    if high < 0:
        return "worse"
    return "no difference" if max(-low, high) <= negligible else "cannot tell"


def compare_hits(
    ours: Floats,
    plain: Floats,
    *,
    basis: Basis,
    metric: str = "accuracy",
    weights: Floats | None = None,
    groups: Ints | None = None,
) -> Verdict:
    """Compare two classifiers by whether each got each row right."""
    gains = np.asarray(ours, dtype=float) - np.asarray(plain, dtype=float)
    gain, error = mean_and_error(gains, weights=weights, groups=groups)
    if basis == "checked rows":  # So few may show no difference by luck: allow for one each way.
        error = float(np.hypot(error, np.sqrt(2) / len(gains)))
    return verdict_of(gain, error, basis=basis, metric=metric, rows=len(gains))


def verdict_of(
    gain: float, error: float, *, basis: Basis, metric: str = "accuracy", rows: int
) -> Verdict:
    """Judge a gain in a share, given its standard error."""
    low, high = gain - Z_95 * error, gain + Z_95 * error
    outcome = decide(low, high, rows=rows, negligible=NEGLIGIBLE_ACCURACY)
    return Verdict(outcome, basis, metric, gain, low, high, rows)
