"""The experiments' figures."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from redistill import deep


def draw_curves(runs: Mapping[str, deep.Training], *, title: str, path: Path) -> None:
    """Plot each run's test accuracy by round, beside the share of the given labels that it fits."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    tested, fitted = figure.subplots(1, 2)
    figure.suptitle(title)
    for at, (name, run) in enumerate(runs.items()):
        rounds = [record.number for record in run.history]
        style = {"color": f"C{at}", "linestyle": "-" if at < 10 else "--", "marker": "."}
        tested.plot(rounds, [100 * one.scores["test"] for one in run.history], label=name, **style)
        fitted.plot(rounds, [100 * one.agreement for one in run.history], **style)
    for axes, up in ((tested, "Test accuracy (%)"), (fitted, "Given labels fitted (%)")):
        _label(axes, "Round", up)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(frameon=False, loc="outside right center")
    figure.savefig(path, dpi=100)


def draw_lambdas(accuracies: Mapping[float, float], *, title: str, path: Path) -> None:
    """Plot the supplement's Figure 1."""
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.add_subplot(title=title)
    _label(axes, "λ₀", "Test accuracy (%)")
    axes.plot(list(accuracies), list(accuracies.values()), marker="o")
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks(list(accuracies), [f"{value:g}" for value in accuracies])
    axes.set_xlim(-0.2, 1.3 * max(*accuracies, 1))
    figure.savefig(path, dpi=100)


def _label(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
