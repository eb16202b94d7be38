"""The experiments' figures."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from redistill import deep


def draw_curves(runs: Mapping[str, deep.Training], *, title: str, path: Path) -> None:
    """Plot each run's test accuracy by round."""
    axes = _axes(title, "Round", "Test accuracy (%)")
    for name, run in runs.items():
        accuracies = [100 * record.scores["test"] for record in run.history]
        axes.plot(range(1, len(accuracies) + 1), accuracies, marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    axes.figure.savefig(path, dpi=100)  # type: ignore[union-attr]


def draw_lambdas(accuracies: Mapping[float, float], *, title: str, path: Path) -> None:
    """Plot the supplement's Figure 1."""
    axes = _axes(title, "λ₀", "Test accuracy (%)")
    axes.plot(list(accuracies), list(accuracies.values()), marker="o")
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks(list(accuracies), [f"{value:g}" for value in accuracies])
    axes.set_xlim(-0.2, 1.3 * max(*accuracies, 1))
    axes.figure.savefig(path, dpi=100)  # type: ignore[union-attr]


def _axes(title: str, across: str, up: str) -> Axes:
    axes = Figure(figsize=(7, 3.6), layout="constrained").subplots()
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes
