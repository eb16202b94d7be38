"""What is decided once, from every row: the kind of label, and the most flipping to believe."""

from dataclasses import replace

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, host
from redistill.evidence.ballots import Ballots
from redistill.evidence.inference import Evidence
from redistill.evidence.kinds import JUDGED, RECORDED, LabelKind, Name
from redistill.evidence.labels import BLANK
from redistill.evidence.plateau import MOST_CURVES, shown_rates
from redistill.evidence.posterior import probabilities
from redistill.evidence.reading import Reading, Scores, read
from redistill.evidence.scattered import Inputs, are_scattered_flips
from redistill.evidence.shares import SHARE_SD
from redistill.evidence.transition import margins_of

DECISIVE = 20.0  # A Bayes factor.
# The accounts of a checked label's chance of being wrong, under each kind. Each has a factor on
# the chance that the model gives, and a rate of errors that no model sees.
IF_RECORDED = ((0, 0.002), (0, 0.02))
IF_JUDGED = ((1, 0.002), (1, 0.02), (0.5, 0.02), (1, 0.2))


def settled(scores: Scores, evidence: Evidence, inputs: Inputs | None = None) -> Evidence:
    """Return the evidence with its `kind` and `most_rates`. `scores` are of the labels alone."""
    kind, observed, weights = evidence.kind, evidence.observed, evidence.label_weights
    are_votes, rows = isinstance(observed, Ballots), np.flatnonzero(evidence.given != BLANK)
    if evidence.class_shares is not None and len(rows):
        shares = np.bincount(evidence.given[rows], weights[rows], observed.classes).astype(float)
        kind = kind.judged_by("shares", if_so=_differ(shares, evidence.class_shares))
    is_known = kind.is_judged and _is_unbounded(kind) and not (are_votes or evidence.checked)
    if is_known:
        return replace(evidence, kind=kind)
    bold, rows = read(scores, observed, weights, None), np.flatnonzero(weights)
    if not scores.has_signal:  # No label was doubted, so checks can only show errors.
        return replace(
            evidence, kind=_by_checked_rows(kind, bold, evidence) if kind.is_open else kind
        )
    logits, apparent = host(bold.logits), observed.apparent(bold.noise)
    if kind.is_open:
        predicted, margins = margins_of(logits)
        shown = are_scattered_flips(predicted, margins, predicted != apparent, rows, inputs)
        kind = kind.judged_by("labels", if_so=shown)
    if not are_votes:
        kind = _by_checked_rows(kind, bold, evidence)
    rates = None
    if (are_votes or not _is_unbounded(kind)) and observed.classes <= MOST_CURVES:
        rates = shown_rates(logits[:, rows], apparent[rows], weights[rows])
    return replace(evidence, kind=kind, most_rates=rates)


def kind_of_batch(logits: Floats, evidence: Evidence, *, has_drifted: bool) -> LabelKind:
    """Settle the kind of labels that are new to a model, given its class-major `logits`.

    Unless the batch has drifted, scattered flips beyond what the model foresaw are errors.
    """
    kind, given, rows = evidence.kind, evidence.given, np.flatnonzero(evidence.label_weights)
    if not len(rows) or (kind.is_judged and not evidence.checked):
        return kind
    if kind.is_open and not has_drifted:
        predicted, margins = margins_of(logits)
        disputed, foreseen = predicted != given, (1 - probabilities(logits).max(axis=0))[rows].sum()
        is_more = disputed[rows].sum() > 2 * foreseen + 3 * np.sqrt(foreseen)
        shown = is_more and are_scattered_flips(predicted, margins, disputed, rows, None)
        kind = kind.judged_by("labels", if_so=shown)
    reading = read(Scores(of_truth=logits), evidence.observed, evidence.label_weights, None)
    return _by_checked_rows(kind, reading, evidence)


def _by_checked_rows(kind: LabelKind, reading: Reading, evidence: Evidence) -> LabelKind:
    if not (checked := evidence.checked) or not checked.is_telling:
        return kind
    places = np.flatnonzero(evidence.given[checked.rows] != BLANK)
    rows = checked.rows[places]
    given, proba = evidence.given[rows], host(reading.noise.posterior(reading.logits))
    return by_checks(
        kind, 1 - proba[given, rows], checked.truth[given, places] < 0.5, checked.is_stale
    )


def by_checks(kind: LabelKind, p_wrong: Floats, is_wrong: Bools, is_stale: bool) -> LabelKind:
    """Let checked labels overrule the kind. `p_wrong` is what each would have if it were judged.

    A sample that `is_stale` cannot show that the rows which it never reached are right.
    """

    def log_evidence(accounts: tuple[tuple[float, float], ...]) -> float:
        factors, hidden = np.array(accounts).T[..., None]
        chances = hidden + (1 - hidden) * factors * p_wrong.clip(0, 0.999)
        fits = np.log(np.where(is_wrong, chances, 1 - chances)).sum(axis=1)
        return float(scipy.special.logsumexp(fits) - np.log(len(fits)))

    lead = log_evidence(IF_JUDGED) - log_evidence(IF_RECORDED)
    name: Name = JUDGED if lead > 0 else RECORDED
    if abs(lead) < np.log(DECISIVE) or name == kind.name or (is_stale and lead < 0):
        return kind
    return replace(kind, name=name, basis="checks")


def _is_unbounded(kind: LabelKind) -> bool:
    """Whoever labels a text errs most on the hard rows, where no plateau can show it.

    Whoever labels a table's row may know more than its columns, so there flips must be shown.
    """
    return kind.name != RECORDED and (kind.is_rich or kind.basis == "labels")


def _differ(counts: Floats, stated: Floats) -> bool:
    expected = stated * counts.sum()
    return bool((np.abs(counts - expected) > 2 * SHARE_SD * expected + 2 * np.sqrt(expected)).any())
