"""The table and plot of the benchmark with checked rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure


def table(ours: dict[str, Any], peers: dict[str, Any], budgets: Sequence[int]) -> str:
    heads = ["Case", *(f"{count} checked" for count in (0, *budgets)), "Test's SE", "Coverage"]
    rows = [heads, ["---"] * len(heads)]
    for name, result in ours.items():
        means = np.mean(result["curves"], axis=0)
        error = np.sqrt(means[0] * (1 - means[0]) / result["test_rows"])
        rows.append([name, *map(_percent, [*means, error]), f"{result['coverage']:.1%}"])
        for peer, curve in peers.get(name, {}).items():
            rows.append([f"… {peer}", *map(_percent, curve), "", ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw_curves(
    ours: dict[str, Any], peers: dict[str, Any], budgets: Sequence[int], path: Path
) -> None:
    figure = Figure(figsize=(4.5 * len(peers), 3.8), layout="constrained")
    counts = (0, *budgets)
    for axes, name in zip(figure.subplots(1, len(peers), squeeze=False)[0], peers, strict=True):
        curves = 100 * np.array(ours[name]["curves"])
        axes.plot(counts, curves.mean(axis=0), "o-", label="redistill (band: all draws)")
        axes.fill_between(counts, curves.min(axis=0), curves.max(axis=0), alpha=0.2)
        for peer, curve in peers[name].items():
            axes.plot(counts, 100 * np.array(curve, float), "o--", label=peer)
        axes.set(title=name, xlabel="Rows checked", ylabel="Test accuracy (%)", xticks=counts)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=110)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
