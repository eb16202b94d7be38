"""Choosing λ₀ without clean labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import Dataset, Subset

from redistill.deep.history import TrainingError
from redistill.deep.learner import MakeNetwork
from redistill.deep.loop import train
from redistill.deep.methods.n2n import N2N
from redistill.errors import InputError

_HELD_OUT = "held out"


@dataclass(frozen=True)
class Choice:
    """The method with the best λ₀, and each candidate's held-out agreement (None if it failed)."""

    method: N2N
    agreement: dict[float, float | None]


def choose_lambda0(
    make_network: MakeNetwork,
    dataset: Dataset[Any],
    candidates: Sequence[float],
    *,
    method: N2N | None = None,
    held_out: float = 0.2,
    **options: Any,
) -> Choice:
    """Train with each candidate, and keep the one that best predicts held-out given labels.

    While each class is labelled rightly more often than as any one other class, the true class is
    the best guess at a noisy label, so no clean labels are needed. Agreement is the mean over the
    last tenth of the rounds. `options` go to `train`.
    """
    rows = len(dataset)  # type: ignore[arg-type]
    cut = round(held_out * rows)
    if not 0 < cut < rows or len(candidates) == 0:
        raise InputError("Give one or more candidates, and a held_out share that splits the rows.")
    generator = torch.Generator().manual_seed(options.get("seed", 0))
    order = torch.randperm(rows, generator=generator).tolist()
    fitted, folder = Subset(dataset, order[cut:]), options.pop("checkpoint", None)
    options["monitor"] = {_HELD_OUT: Subset(dataset, order[:cut])}
    methods = {float(value): replace(method or N2N(), lambda0=value) for value in candidates}
    agreement: dict[float, float | None] = dict.fromkeys(methods)
    for value, candidate in methods.items():
        own_folder = folder and Path(folder) / f"lambda0-{value}"
        try:
            run = train(make_network, fitted, method=candidate, checkpoint=own_folder, **options)
        except TrainingError as error:
            failure = error
        else:
            agreement[value] = run.score(_HELD_OUT, last=max(1, len(run.history) // 10))
    finished = {value: score for value, score in agreement.items() if score is not None}
    if not finished:
        raise TrainingError(f"Every candidate for lambda0 failed. {failure}")
    return Choice(methods[max(finished, key=finished.__getitem__)], agreement)
