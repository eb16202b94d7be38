"""The linear-probe experiments: Tables 1, 2 and 5, Figure 3 and Appendix I.2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from redistill.arrays import Floats
from reproductions.self_distillation.output import PAPER, STUDENT, TEACHER, Output, panels, table
from reproductions.self_distillation.probes import WEIGHT_DECAY, Case, Probes
from reproductions.self_distillation.published import GAIN_BY_RATE, GAIN_BY_XI, RATES, XIS

OTHER_WEIGHT_DECAYS = (1e-3, 1e-4)


@dataclass(frozen=True)
class Experiments:
    probes: Probes
    seeds: int

    def table_1(self) -> Output:
        """The gain against xi, with half the labels corrupted, and a teacher tuned instead."""
        return self._by_xi(
            [(kind, WEIGHT_DECAY) for kind in self.probes.data.kinds], 0.5, tuned=True
        )

    def table_5(self) -> Output:
        """The gain against xi, with 30% of the labels corrupted."""
        return self._by_xi([(kind, WEIGHT_DECAY) for kind in self.probes.data.kinds], 0.3)

    def table_2(self) -> Output:
        """The gain at xi = 1 against the rate of corruption."""
        return self._by_rate([(kind, WEIGHT_DECAY) for kind in self.probes.data.kinds])

    def weight_decay(self) -> Output:
        """Tables 1 and 2 again, at other weight decays."""
        kind = "hierarchical" if self.probes.data.hierarchy else "random"
        settings = [(kind, decay) for decay in OTHER_WEIGHT_DECAYS]
        by_xi = self._by_xi(settings, 0.5)
        return Output(f"{by_xi.text}\n\n{self._by_rate(settings).text}", by_xi.figure)

    def figure_3(self) -> Output:
        """Each class's range of probabilities, for the teacher and the student at xi = 1."""
        kinds = self.probes.data.kinds
        (figure, axes), rows = panels(len(kinds), height=2.2), []
        for kind, plot in zip(kinds, axes, strict=True):
            ranges = np.mean([self._variabilities(case) for case in self._cases(kind, 0.5)], axis=0)
            image = plot.imshow(ranges, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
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

    def _accuracies(self, kind: str, rate: float, decay: float, xis: Sequence[float]) -> Floats:
        """Return (1 + len(xis), seeds), with the teacher first."""
        fits = (
            [self.probes.teacher(case, decay), *self.probes.students(case, xis, decay)]
            for case in self._cases(kind, rate)
        )
        return np.array([[self.probes.accuracy(model) for model in models] for models in fits]).T

    def _tuned_row(self, kind: str, rate: float, teacher: Floats) -> tuple[list[str], float]:
        """Return the table's row for the teacher with a tuned penalty, and its mean gain."""
        decays = {case: self.probes.tuned_weight_decay(case) for case in self._cases(kind, rate)}
        tuned = np.array(
            [self.probes.accuracy(self.probes.teacher(*one)) for one in decays.items()]
        )
        chosen = ", ".join(f"{decay:.2g}" for decay in sorted(set(decays.values())))
        row = [f"tuned teacher ({chosen})", _spread(tuned), _spread(tuned - teacher, "+"), ""]
        return row, float(np.mean(tuned - teacher))

    def _by_xi(
        self, settings: list[tuple[str, float]], rate: float, *, tuned: bool = False
    ) -> Output:
        (figure, axes), tables = panels(len(settings)), []
        for (kind, decay), plot in zip(settings, axes, strict=True):
            teacher, *students = self._accuracies(kind, rate, decay, XIS)
            gains, published = np.array(students) - teacher, GAIN_BY_XI.get((kind, rate, decay))
            title = f"{rate:.0%} {kind}, weight decay {decay:g}"
            _plot_gains(plot, XIS, gains, published)
            plot.set(title=title, xlabel="ξ")
            column, theirs = _published_column(published, len(XIS))
            rows = [["0 (teacher)", _spread(teacher), "", ""]] + [
                [f"{xi:g}", _spread(student), _spread(gain, "+"), paper]
                for xi, student, gain, paper in zip(XIS, students, gains, theirs, strict=True)
            ]
            if tuned:
                row, gain = self._tuned_row(kind, rate, teacher)
                rows.append(row)
                plot.axhline(gain, color=TEACHER, linestyle=":", label="tuned teacher")
            plot.legend(fontsize="small")
            tables.append(f"**{title}**\n\n" + table(["ξ", "Accuracy", "Gain", column], rows))
        return Output("\n\n".join(tables), figure)

    def _by_rate(self, settings: list[tuple[str, float]]) -> Output:
        (figure, axes), tables = panels(len(settings)), []
        for (kind, decay), plot in zip(settings, axes, strict=True):
            pairs = np.array([self._accuracies(kind, rate, decay, [1.0]) for rate in RATES])
            gains, published = pairs[:, 1] - pairs[:, 0], GAIN_BY_RATE.get((kind, decay))
            title = f"{kind}, weight decay {decay:g}"
            _plot_gains(plot, RATES, gains, published)
            plot.set(title=title, xlabel="share of labels corrupted")
            plot.legend(fontsize="small")
            column, theirs = _published_column(published, len(RATES))
            rows = [
                [f"{rate:.0%}", *map(_spread, pair), _spread(gain, "+"), paper]
                for rate, pair, gain, paper in zip(RATES, pairs, gains, theirs, strict=True)
            ]
            header = ["Corrupted", "Teacher", "Student", "Gain", column]
            tables.append(f"**ξ = 1, {title}**\n\n" + table(header, rows))
        return Output("\n\n".join(tables), figure)


def _plot_gains(
    plot: Axes, at: Sequence[float], gains: Floats, published: tuple[str, Sequence[float]] | None
) -> None:
    plot.errorbar(
        at, gains.mean(axis=1), gains.std(axis=1), color=STUDENT, marker="o", label="ours"
    )
    if published:
        plot.plot(at, published[1], "s--", color=PAPER, label=f"paper, {published[0]}")
    plot.axhline(0, color="black", linewidth=0.5)
    plot.set_ylabel("gain over the teacher (points)")
    plot.title.set_fontsize("medium")


def _published_column(
    published: tuple[str, Sequence[float]] | None, length: int
) -> tuple[str, list[str]]:
    if published is None:
        return "Paper's gain (none given)", [""] * length
    return f"Paper's gain ({published[0]})", [f"{gain:+.2f}" for gain in published[1]]


def _spread(values: Floats, sign: str = "") -> str:
    return f"{values.mean():{sign}.2f} ± {values.std():.2f}"
