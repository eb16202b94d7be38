"""From held-out scores and all the evidence to one posterior of each row's true class z:

    log q(z) = log p(z | scores) + log L(labels | z) + correction(z) + log L(confidence | z) + const

`reading` gives the prior p. `labels` and `ballots` give L, through the transition matrix. The
correction stays at its prior mean, `bias`, until stated `shares` or `checks` move it. Arrays are
class-major.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from redistill.arrays import Bools, Floats, Ints, host, like
from redistill.evidence.checks import Checked, Features, with_checks
from redistill.evidence.confidence import label_weights, reweighed
from redistill.evidence.kinds import RECORDED, LabelKind
from redistill.evidence.labels import BLANK, Observed, SingleLabels
from redistill.evidence.posterior import probabilities
from redistill.evidence.reading import Reading, Scores, read
from redistill.evidence.shares import disputed_class, with_shares

MOST_BIAS = 0.25  # In logits: how much of a label's excess is taken for its labeller's habit.
HIDDEN_FLIPS = 0.05  # What evidence from outside the labels may find, where they show no flips.


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known of some rows' true classes, apart from their inputs.

    Attributes:
        weights: A row without any gets a posterior, and nothing is learnt from it.
        judged: The rows whose label the scores can speak to. The others keep theirs.
        most_rates: For each class, the most flipping to believe, if there is a bound.
        filled: Rows that had no label, where `observed` holds their check for models to learn.
        class_shares: The true ones, roughly.
        confidence: The labeller's, for each row; NaN where it gave none.
    """

    observed: Observed
    weights: Floats
    judged: Bools
    kind: LabelKind
    most_rates: Floats | None = None
    filled: Ints = field(default_factory=lambda: np.zeros(0, int))
    checked: Checked | None = None
    class_shares: Floats | None = None
    confidence: Floats | None = None

    @property
    def given(self) -> Ints:
        given = self.observed.given.copy()
        given[self.filled] = BLANK
        return given

    @property
    def label_weights(self) -> Floats:
        return (self.weights * (self.observed.given != BLANK)).astype(np.float32)

    @property
    def overrules_labels(self) -> bool:
        """Whether any of it comes from outside the labels, and so can show their hidden errors."""
        return self.kind.is_judged and (self.checked is not None or self.class_shares is not None)

    @property
    def labels_alone(self) -> "Evidence":
        return replace(self, checked=None, class_shares=None)

    def without(self, held: slice) -> "Evidence":
        """Learn nothing from the rows `held`, and hide their checks."""
        kept = np.ones(len(self.weights), bool)
        kept[held] = False
        checked = self.checked and self.checked.among(kept)
        return replace(self, weights=self.weights * kept, checked=checked)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each row's chance of each true class, `proba`, and the `prior` that it started from.

    Attributes:
        if_judged: What `proba` would be for judged labels. Students learn this.
        bias: (n_classes,): what is added to the prior's logits before any evidence is heard.
        disputed_share: A class whose stated share the checks refuted, so that none was used.
    """

    proba: Floats
    if_judged: Floats
    prior: Reading
    bias: Floats
    disputed_share: int | None = None


def infer(scores: Scores, evidence: Evidence, features: Features | None = None) -> Posterior:
    """Weigh the evidence against scores that never saw it. Errors may follow the `features`."""
    observed, checked, given = evidence.observed, evidence.checked, evidence.given
    kind, weights = evidence.kind, evidence.label_weights
    prior = read(scores, observed, weights, evidence.most_rates)
    noise, disputed = prior.noise.without(evidence.filled), None
    shares = evidence.class_shares if scores.has_signal and kind.is_judged else None
    is_telling = checked and checked.is_telling and len(checked.rows) and kind.is_judged
    heard = checked if is_telling else None
    bias = np.zeros(observed.classes, np.float32)
    has_habit = kind.is_rich and kind.name != RECORDED and isinstance(observed, SingleLabels)
    if has_habit and scores.of_labels is not None:
        bias = _bias(prior.logits, weights)
    logits = prior.logits + like(bias, prior.logits)[:, None]
    if shares is None and heard is None:
        proba = host(noise.posterior(logits))
    else:
        log_prior, label = np.log(probabilities(host(logits))), label_logs(noise.likelihood())
        if shares is not None:
            matched = with_shares(log_prior + label, given, weights, shares)
            if heard is not None:
                foretold = probabilities(matched[:, heard.rows])
                disputed = disputed_class(foretold, heard.truth, shares)
            log_prior = matched - label if disputed is None else log_prior
        logits = log_prior + label
        if heard is not None:

            def marks(rows: Ints) -> Floats:
                return observed.shares(rows) * (given[rows] != BLANK)

            logits = with_checks(log_prior, label, marks, heard, features)
        proba = probabilities(logits)
    kept = np.flatnonzero(~evidence.judged & (given != BLANK))
    proba[:, kept] = given[kept] == np.arange(len(proba))[:, None]
    if checked is not None:
        proba[:, checked.rows] = checked.truth
    if evidence.confidence is not None and not np.isnan(evidence.confidence).all():
        p_wrong = 1 - proba[given, np.arange(len(given))]
        factors = label_weights(p_wrong, evidence.confidence, given, weights * evidence.judged)
        proba = reweighed(proba, given, factors)
    believed = proba if kind.is_judged else _tempered(proba, evidence, prior.noise.transition)
    return Posterior(believed, proba, prior, bias, disputed)


def label_logs(likelihood: Floats) -> Floats:
    """Return the labels' term of a log-posterior that other evidence is to correct."""
    return np.log(likelihood / likelihood.sum(axis=0) + HIDDEN_FLIPS / len(likelihood))


def _tempered(proba: Floats, evidence: Evidence, transition: Floats) -> Floats:
    """Mix the posterior of judged labels with that of records, which are right as they stand."""
    given, weights = evidence.given, evidence.weights
    rows, is_open = np.flatnonzero(given != BLANK), np.ones(len(given), bool)
    if evidence.checked is not None:
        is_open[evidence.checked.rows] = False
    surprises = ((1 - proba[given, np.arange(len(given))]) * weights * is_open)[rows].sum()
    credence = np.where(is_open, evidence.kind.credence(surprises, weights[rows].sum()), 1)
    mixed = proba * credence.astype(np.float32)
    mixed[given[rows], rows] += 1 - credence[rows]
    blank = (given == BLANK) & is_open
    mixed[:, blank] = transition.T @ proba[:, blank]
    return mixed


def _bias(logits: Floats, weights: Floats) -> Floats:
    """A labeller who is unsure falls back on a common class, and a model learns to do the same.

    So a small excess of a class is taken for that habit, and a large one for the truth.
    """
    sizes = host(probabilities(logits) @ like(weights, logits)) + 1
    return -MOST_BIAS * np.tanh(np.log(sizes / sizes.mean()) / MOST_BIAS)
