"""Labels that are not known to be judged may be outcomes, and those are what a model must foretell.

A model of the true class is still a good guide to them, once its chances go through the flips.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.kinds import LabelKind
from redistill.evidence.labels import BLANK, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.evidence.stacking import Stack, fit_stack, some_rows
from redistill.models.base import Blend, Fit, Flipped, through
from redistill.search.blending import Blended, blend
from redistill.search.learning import Learnt

LEANS = np.array([[1, 0], [0.75, 0.25], [0.5, 0.5]], np.float32)
MOST_LOSS = 0.01  # What leaning may add to the log-loss of the labels.
FEWEST_MOVED = 0.002  # The share of predictions that it must change.


def of_outcomes(learnt: Learnt, kind: LabelKind, balanced: bool) -> Learnt:
    """Deliver the chances of the labels themselves, which are calibrated whatever their kind.

    While the kind is open, the model of judged labels gets up to half of the say, if that changes
    predictions and costs next to nothing should the labels be outcomes.
    """
    ours, rows = learnt.ours, learnt.labelled
    if ours is learnt.plain or not len(rows.given):
        return learnt
    flips, given = rows.transition, rows.given.clip(0)
    weights = rows.weights * (rows.given != BLANK) + 1e-9
    if balanced:
        weights = weights / np.bincount(given, weights)[given]

    def weigh(members: Floats, some: Ints) -> tuple[Floats, Floats]:
        some = some[some_rows(members[0][:, some])]
        likelihood = NoiseModel.at_their_word(given, len(flips)).likelihood(some)
        fit = partial(fit_stack, likelihood=likelihood, weights=weights[some], offsets=balanced)
        recorded = fit(members[:2, :, some])
        if len(members) == 2:
            return recorded.shares, recorded.offsets
        members, judged = members[..., some], fit(members[2:, :, some])
        own = np.c_[np.r_[recorded.shares, 0], np.r_[0, 0, judged.shares]]
        offsets = np.c_[recorded.offsets, judged.offsets]
        stacks = [Stack(own @ mix, offsets @ mix, 0) for mix in LEANS]
        proba = [probabilities(stack.logits(members)) for stack in stacks]
        losses = [
            np.average(-np.log((one * likelihood).sum(axis=0)), weights=weights[some])
            for one in proba
        ]
        moved = [np.mean(one.argmax(axis=0) != proba[0].argmax(axis=0)) for one in proba]
        stack = stacks[
            max(
                at
                for at, loss in enumerate(losses)
                if not at or (loss <= losses[0] + MOST_LOSS and moved[at] >= FEWEST_MOVED)
            )
        ]
        return stack.shares, stack.offsets

    def foretelling(fit: Fit) -> Blended:
        scorer = Flipped(Blend.of([(1, fit.scorer)], -learnt.balance), flips)
        fits = {
            "noise-aware model": Fit(scorer, through(flips, fit.logits - learnt.balance[:, None])),
            "plain model": learnt.plain,
        }
        if kind.is_open:
            fits["model of judged labels"] = fit
        return blend(fits, weigh, rows.cv_groups) or learnt.plain

    found = foretelling(ours)
    if found is not learnt.plain:
        found = replace(found, method=f"{ours.method}, for the chances of the labels as given")
    return replace(learnt, ours=found)
