"""The audit and the figures of sentences, read from the posterior of their tokens."""

from dataclasses import dataclass, field

import numpy as np

from redistill.arrays import Floats, Ints, Labels
from redistill.evidence.kinds import LabelKind
from redistill.evidence.labels import BLANK
from redistill.evidence.tags import Sentences
from redistill.figures.audit import Audit, statuses
from redistill.figures.noise_range import Range
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Estimate, Sample


@dataclass(frozen=True, eq=False)
class Tagged:
    """The `given` and the `trusted` code of each token, and the sentences drawn at random."""

    sentences: Sentences
    given: Ints
    trusted: Ints
    sample: Sample


@dataclass(frozen=True, eq=False, kw_only=True)
class TagAudit(Audit):
    """`p_wrong` is the chance that any of a sentence's tags is wrong.

    Attributes:
        p_wrong_by_token: An array for each sentence.
        top_labels: (rows, 2): its likeliest tagging, and the nearest other.
    """

    p_wrong_by_token: Labels
    top_labels: Labels
    top_probabilities: Floats


@dataclass(frozen=True, eq=False)
class TagSummary:
    """Rates are of sentences, and the accuracies of `checks` are entity F1."""

    noise_rate: float
    noise_range: Range
    kind: LabelKind
    checks: Checks | None
    method: str = ""
    settings: dict[str, float | int | str] = field(default_factory=dict)


def audit_sentences(tagged: Tagged, proba: Floats, has_signal: bool) -> TagAudit:
    """A sentence is flagged if other tags are likelier than its own."""
    sentences, given = tagged.sentences, tagged.given
    is_labelled, is_checked = map(sentences.are_known, (given, tagged.trusted))
    chain, judged = sentences.chain(proba), is_labelled & has_signal
    top = chain.best, chain.runner_up()
    is_changed = sentences.differ(chain.best, given) & is_labelled
    p_wrong = np.where(is_checked, is_changed, (1 - chain.chance_of(given)) * judged)
    flagged = is_changed & judged & ~is_checked
    own, labels = np.where(is_labelled, sentences.labels(given), ""), [*map(sentences.labels, top)]
    by_token = (1 - proba[given, np.arange(len(given))]) * (given != BLANK)
    return TagAudit(
        *(own, np.where(flagged | is_checked | ~is_labelled, labels[0], own), p_wrong, flagged),
        statuses(judged, flagged, flagged & False, is_checked),
        p_wrong_by_token=sentences.records.split(by_token.clip(0, 1)),
        top_labels=np.column_stack(labels),
        top_probabilities=np.column_stack([*map(chain.chance_of, top)]),
    )


def measure_tags(tagged: Tagged, unaided: Floats | None) -> Checks | None:
    """`unaided` is the posterior in which no sentence has seen its own check, if there is one."""
    sentences, given, trusted = tagged.sentences, tagged.given, tagged.trusted
    is_labelled, is_checked = map(sentences.are_known, (given, trusted))
    if not is_checked.any():
        return None
    changed = sentences.differ(given, trusted) & is_labelled & is_checked
    doubt, proposals = np.zeros_like(changed, float), []
    if unaided is not None:
        chain = sentences.chain(unaided)
        doubt, are_right = 1 - chain.chance_of(given), ~sentences.differ(chain.best, trusted)
        rows = tagged.sample.within(sentences.differ(chain.best, given)).rows
        trials = chain.chance_of(chain.best)[rows].tolist(), are_right[rows].tolist()
        proposals = sorted(zip(*trials, strict=True), reverse=True)
    drawn = tagged.sample.within(is_labelled)
    return Checks(
        *(int(is_checked.sum()), len(tagged.sample), int(changed.sum())),
        drawn.share(changed, doubt) if len(drawn) >= FEWEST_ROWS else None,
        proposals=proposals,
        unmeasured=tagged.sample.unmeasured,
    )


def summarise_tags(
    audit: TagAudit, bounds: Range, checks: Checks | None, kind: LabelKind
) -> TagSummary:
    """Carry the `bounds` on the share of wrong tokens over to sentences.

    At the least, wrong tokens gather in sentences as the posterior has them. At the most, each is
    in a sentence of its own.
    """
    rows = audit.given != ""
    tokens, rate = np.concatenate(audit.p_wrong_by_token[rows].tolist()), audit.p_wrong[rows].mean()
    low = Estimate.wilson(rate * min(bounds[0] / max(tokens.mean(), 1e-9), 1), rows.sum()).low
    high = min(bounds[1] * len(tokens) / rows.sum(), 1)
    return TagSummary(checks=checks, **noise_figures(float(rate), (low, high), checks, kind))
