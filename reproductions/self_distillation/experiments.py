"""The linear-probe experiments: Tables 1, 2 and 5, Figure 3 and Appendix I.2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats
from reproductions.self_distillation.gains import Gains, gains_output
from reproductions.self_distillation.output import Output, panels, table
from reproductions.self_distillation.probes import WEIGHT_DECAY, Case, Probes
from reproductions.self_distillation.published import GAIN_BY_RATE, GAIN_BY_XI, RATES

OTHER_WEIGHT_DECAYS = (1e-3, 1e-4)


@dataclass(frozen=True)
class Experiments:
    probes: Probes
    seeds: int
    kinds: Sequence[str]
    xis: Sequence[float]

    def table_1(self) -> Output:
        """The gain against xi, with half the labels corrupted, and a teacher tuned instead."""
        return gains_output([[self._by_xi(kind, 0.5, tuned=True) for kind in self.kinds]])

    def table_5(self) -> Output:
        """The gain against xi, with 30% of the labels corrupted."""
        return gains_output([[self._by_xi(kind, 0.3) for kind in self.kinds]])

    def table_2(self) -> Output:
        """The gain at xi = 1 against the rate of corruption."""
        return gains_output([[self._by_rate(kind, WEIGHT_DECAY) for kind in self.kinds]])

    def weight_decay(self) -> Output:
        """Tables 1 and 2 again, at other weight decays."""
        decays, kinds = OTHER_WEIGHT_DECAYS, self.kinds
        by_xi = [[self._by_xi(kind, 0.5, decay) for kind in kinds] for decay in decays]
        by_rate = [[self._by_rate(kind, decay) for kind in kinds] for decay in decays]
        return gains_output(by_xi + by_rate)

    def figure_3(self) -> Output:
        """Each class's range of probabilities, for the teacher and the student at xi = 1."""
        (figure, axes), rows = panels(len(self.kinds), height=2.2), []
        every = np.mean(
            [[self._variabilities(case) for case in self._cases(kind, 0.5)] for kind in self.kinds],
            axis=1,
        )
        for kind, ranges, plot in zip(self.kinds, every, axes, strict=True):
            image = plot.imshow(ranges, "magma", aspect="auto", interpolation="nearest")
            image.set_clim(every.min(), every.max())
            plot.set(title=f"50% {kind}", xlabel="class")
            plot.set_yticks([0, 1], ["teacher", "student"] if plot is axes[0] else ["", ""])
            lower = f"{np.sum(ranges[1] < ranges[0])} of {ranges.shape[1]}"
            rows.append([kind, *(f"{mean:.3f}" for mean in ranges.mean(axis=1)), lower])
        figure.colorbar(image, ax=axes, label="range")
        header = ["Corruption", "Teacher's mean range", "Student's", "Classes where it is lower"]
        return Output(table(header, rows), figure)

    def _cases(self, kind: str, rate: float) -> list[Case]:
        return [Case(kind, rate, seed) for seed in range(self.seeds)]

    def _variabilities(self, case: Case) -> list[Floats]:
        models = [self.probes.teacher(case), *self.probes.students(case, [1.0])]
        return [self.probes.variability(model) for model in models]

    def _accuracies(self, decays: dict[Case, float], xis: Sequence[float]) -> Floats:
        """Return (1 + len(xis), cases), with the teacher first."""
        fits = (
            [self.probes.teacher(case, decay), *self.probes.students(case, xis, decay)]
            for case, decay in decays.items()
        )
        return np.array([[self.probes.accuracy(model) for model in models] for models in fits]).T

    def _by_xi(
        self, kind: str, rate: float, decay: float = WEIGHT_DECAY, *, tuned: bool = False
    ) -> Gains:
        cases = self._cases(kind, rate)
        accuracies = self._accuracies(dict.fromkeys(cases, decay), self.xis)
        decays = {case: self.probes.tuned_weight_decay(case) for case in cases if tuned}
        return Gains(
            kind,
            f"{rate:.0%} corrupted, weight decay {decay:g}",
            "ξ",
            self.xis,
            teachers=accuracies[:1],
            students=accuracies[1:],
            published=GAIN_BY_XI.get((kind, rate, decay)),
            tuned=self._accuracies(decays, [1.0]) if tuned else None,
            tuned_decays=list(decays.values()),
        )

    def _by_rate(self, kind: str, decay: float) -> Gains:
        draws = (dict.fromkeys(self._cases(kind, rate), decay) for rate in RATES)
        pairs = np.array([self._accuracies(decays, [1.0]) for decays in draws])
        return Gains(
            kind,
            f"ξ = 1, weight decay {decay:g}",
            "Share corrupted",
            RATES,
            teachers=pairs[:, 0],
            students=pairs[:, 1],
            published=GAIN_BY_RATE.get((kind, decay)),
        )
