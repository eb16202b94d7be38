"""Teachers and students on one feature set, each fitted once and kept on disk.

These are the fits of `SelfDistilledLogistic`. They call its solver directly, so that all the
students share one teacher and each starts from its neighbours.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from redistill import noise
from redistill.arrays import Floats, Ints
from redistill.linear.curvature import Spectrum
from redistill.linear.losses import HardLabels, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax
from reproductions.self_distillation.feature_set import FeatureSet

WEIGHT_DECAY = 5e-4
TOLERANCE = 1e-5
NEIGHBOURS = 4
TUNING_STEP = 10**0.5
MOST_TUNING_STEPS = 10
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    """One draw of corrupted labels."""

    kind: str
    rate: float
    seed: int

    def __str__(self) -> str:
        return f"{self.kind}-{self.rate:g}-{self.seed}" if self.rate else "clean"


CLEAN = Case("random", 0, 0)


class Probes:
    def __init__(self, data: FeatureSet, folder: Path) -> None:
        self.data = data
        self._folder = folder / f"fits-{data.digest()}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._rows = Rows.of(data.train)
        self._spectrum = Spectrum.of(self._rows)

    def given(self, case: Case) -> Ints:
        """Return the corrupted labels."""
        flip: Callable[..., Ints] = noise.flip_random
        if case.rate and case.kind == "hierarchical":
            flip = partial(noise.flip_hierarchical, hierarchy=self.data.hierarchy or {})
        elif case.rate and case.kind == "adversarial":
            beliefs = self.teacher(CLEAN).probabilities(self.data.train).T
            flip = partial(noise.flip_adversarial, probabilities=beliefs)
        return flip(self.data.labels, case.rate, random_state=case.seed)

    def teacher(self, case: Case, weight_decay: float = WEIGHT_DECAY) -> LinearModel:
        def fit() -> LinearModel:
            loss = HardLabels(self.given(case), self.data.classes)
            start = None if weight_decay == WEIGHT_DECAY else self.teacher(case)
            return self._fit(self._rows, loss, weight_decay, start)

        return self._kept(f"{case}_{weight_decay:.3g}_0", fit)

    def students(
        self, case: Case, xis: Sequence[float], weight_decay: float = WEIGHT_DECAY
    ) -> list[LinearModel]:
        """Return the student for each of the positive `xis`."""
        path = {0.0: self.teacher(case, weight_decay)}

        def fit(xi: float) -> LinearModel:
            targets = xi * path[0].probabilities(self.data.train)
            targets[self.given(case), np.arange(targets.shape[1])] += 1 - xi
            return self._fit(self._rows, SoftTargets(targets), weight_decay, _guess(path, xi))

        # Whole numbers and halves come first, so that the rest start between two neighbours.
        for xi in sorted(xis, key=lambda xi: (xi % 1 > 0, xi % 0.5 > 0, xi)):
            path[xi] = self._kept(f"{case}_{weight_decay:.3g}_{xi:g}", partial(fit, xi))
        return [path[xi] for xi in xis]

    def tuned_weight_decay(self, case: Case) -> float:
        """Climb to the weight decay that agrees most with the given labels of held-out rows."""
        given, cut = self.given(case), int(HELD_OUT_SHARE * len(self._rows))
        rows, loss = self._rows.without(0, cut), HardLabels(given, self.data.classes)

        @cache
        def model(step: int) -> LinearModel:
            decay = WEIGHT_DECAY * TUNING_STEP**step
            start = model(step - np.sign(step)) if step else self.teacher(case)
            return self._kept(
                f"{case}_{decay:.3g}_part", lambda: self._fit(rows, loss, decay, start)
            )

        def agreement(step: int) -> float:
            return np.mean(model(step).logits(self.data.train[:cut]).argmax(axis=0) == given[:cut])

        step, direction = 0, 1 if agreement(1) > agreement(0) else -1
        while abs(step) < MOST_TUNING_STEPS and agreement(step + direction) > agreement(step):
            step += direction
        return WEIGHT_DECAY * TUNING_STEP**step

    def accuracy(self, model: LinearModel) -> float:
        """Return the test accuracy in percent."""
        return 100 * np.mean(model.logits(self.data.test).argmax(axis=0) == self.data.test_labels)

    def variability(self, model: LinearModel) -> Floats:
        """Return, for each class, the range of its probability over its own test rows."""
        beliefs, labels = model.probabilities(self.data.test), self.data.test_labels
        return np.array([np.ptp(beliefs[c, labels == c]) for c in np.unique(labels[labels >= 0])])

    def _fit(
        self, rows: Rows, loss: Loss, weight_decay: float, start: LinearModel | None
    ) -> LinearModel:
        # The paper's two-class model is a sigmoid, which is a softmax with twice the penalty.
        penalty = weight_decay * (2 if loss.classes == 2 else 1)
        solution = fit_softmax(
            rows, loss, penalty, start=start, spectrum=self._spectrum, tolerance=TOLERANCE
        )
        if not solution.converged:
            raise RuntimeError(f"A fit at weight decay {weight_decay:g} did not converge.")
        return solution.model

    def _kept(self, name: str, fit: Callable[[], LinearModel]) -> LinearModel:
        path = self._folder / f"{name}.npz"
        if not path.exists():
            model, unfinished = fit(), path.with_suffix(".part.npz")
            np.savez(unfinished, coef=model.coef, intercept=model.intercept)
            unfinished.replace(path)
        with np.load(path) as arrays:
            return LinearModel(arrays["coef"], arrays["intercept"])


def _guess(path: dict[float, LinearModel], xi: float) -> LinearModel:
    """Evaluate at `xi` the polynomial through the nearest models: the student is smooth in xi."""
    near = sorted(path, key=lambda known: abs(known - xi))[:NEIGHBOURS]
    first, *rest = (
        path[known] * math.prod((xi - other) / (known - other) for other in near if other != known)
        for known in near
    )
    return sum(rest, first)
