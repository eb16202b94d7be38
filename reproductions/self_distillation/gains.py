"""Students' gains over their teachers, as tables and plots beside the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from redistill.arrays import Floats
from reproductions.self_distillation.output import PAPER, STUDENT, TEACHER, Output, panels, table
from reproductions.self_distillation.published import Published


@dataclass(frozen=True, eq=False)
class Gains:
    """Test accuracies in percent under one kind of corruption, with a column for each seed."""

    kind: str
    setting: str
    axis: str
    at: Sequence[float]
    teachers: Floats  # A row for each of `at`, or one row if they share a teacher.
    students: Floats  # A row for each of `at`.
    published: Published | None
    tuned: Floats | None = None  # Two rows: the tuned teacher, and its student at xi = 1.
    tuned_decays: Sequence[float] = ()

    def cells(self) -> dict[str, str]:
        """Return this corruption's column of the table, by the names of its rows."""
        pairs = zip(self.at, self.students, self.students - self.teachers, strict=True)
        cells = {f"{at:g}": _with_gain(student, gain) for at, student, gain in pairs}
        if len(self.teachers) > 1:
            pairs_of_cells = zip(cells.items(), self.teachers.mean(axis=1), strict=True)
            return {at: f"{teacher:.2f} → {cell}" for (at, cell), teacher in pairs_of_cells}
        teacher = self.teachers[0]
        cells = {"0 (teacher)": f"{teacher.mean():.2f} ± {teacher.std():.2f}", **cells}
        if self.tuned is not None:
            cells["Tuned teacher"] = _with_gain(self.tuned[0], self.tuned[0] - teacher)
            cells["Its student, ξ = 1"] = _with_gain(self.tuned[1], self.tuned[1] - teacher)
            cells["Its weight decay"] = ", ".join(f"{x:.2g}" for x in sorted({*self.tuned_decays}))
        return cells

    def draw(self, plot: Axes) -> None:
        gains = self.students - self.teachers
        plot.errorbar(
            self.at, gains.mean(axis=1), gains.std(axis=1), color=STUDENT, marker="o", label="ours"
        )
        if self.published:
            name, theirs = self.published
            shown = {at: gain for at, gain in theirs.items() if at <= max(self.at)}
            plot.plot(shown.keys(), shown.values(), "s--", color=PAPER, label=f"paper, {name}")
        if self.tuned is not None:
            gain = (self.tuned[0] - self.teachers).mean()
            plot.plot(self.at, [gain] * len(self.at), ":", color=TEACHER, label="tuned teacher")
        plot.axhline(0, color="black", linewidth=0.5)
        plot.set_title(f"{self.kind.capitalize()}\n{self.setting}", fontsize="medium")
        plot.set(xlabel=self.axis, ylabel="Gain over teacher (points)")
        plot.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)


def gains_output(settings: Sequence[Sequence[Gains]]) -> Output:
    """Give each setting a table and a row of plots, with its corruptions side by side."""
    figure, axes = panels(len(settings[0]), rows=len(settings), height=3.7)
    for gains, plot in zip((one for row in settings for one in row), axes, strict=True):
        gains.draw(plot)
    return Output("\n\n".join(map(_table, settings)), figure)


def _table(corruptions: Sequence[Gains]) -> str:
    first = corruptions[0]
    header, columns = [first.axis], []
    for gains in corruptions:
        header.append(gains.kind.capitalize())
        columns.append(gains.cells())
        if gains.published:
            name, theirs = gains.published
            header.append(f"Paper, {name}")
            columns.append({f"{at:g}": f"{x:+.2f}" for at, x in theirs.items()})
    rows = ([name, *(column.get(name, "") for column in columns)] for name in columns[0])
    return f"{first.setting}:\n\n{table(header, rows)}"


def _with_gain(accuracies: Floats, gains: Floats) -> str:
    return f"{accuracies.mean():.2f} ({gains.mean():+z.2f} ± {gains.std():.2f})"
