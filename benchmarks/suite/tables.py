"""The suite's results as Markdown tables and a chart. Each peer is counted at its best."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.cases import REAL
from benchmarks.measuring import markdown

Results = dict[str, dict[str, Any]]  # By case, then by who was run.


def figures(results: Results) -> pd.DataFrame:
    rows = {}
    for name, result in results.items():
        ours, tuned = result["redistill"], result["tuned"]
        peers = [one for who, one in result.items() if who != "redistill"]

        def best(way: str, score: str, peers: list[Any] = peers) -> float:
            return max(peer[way].get(score, np.nan) for peer in peers)

        peer_seconds = tuned["alone"]["seconds"] + tuned["cleanlab"]["seconds"]
        rows[name] = {
            "Wrong": 100 * ours["wrong"],
            "scikit-learn": 100 * best("alone", "accuracy"),
            "cleanlab": 100 * best("cleanlab", "accuracy"),
            "redistill": 100 * ours["accuracy"],
            "Test's SE": 100
            * np.sqrt(ours["accuracy"] * (1 - ours["accuracy"]) / ours["test_rows"]),
            "Gain, on test": 100 * (ours["accuracy"] - ours["plain_accuracy"]),
            "Verdict": "{} ({:+.1f}; {:+.1f} to {:+.1f})".format(
                ours["verdict"]["outcome"],
                *(100 * ours["verdict"][k] for k in ("gain", "low", "high")),
            ),
            "Estimated wrong": 100 * ours["noise_rate"],
            "Flagged": 100 * ours["flagged"],
            "AUROC: cleanlab": best("cleanlab", "auroc"),
            "AUROC: redistill": ours.get("auroc", np.nan),
            "F1: cleanlab": best("cleanlab", "f1"),
            "F1: disagreement": best("disagreement", "f1"),
            "F1: redistill": ours.get("f1", np.nan),
            "Calibration error": ours["calibration_error"],
            "Peer, s": peer_seconds,
            "redistill, s": ours["seconds"],
            "Times as fast": peer_seconds / ours["seconds"],
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def tables(results: Results) -> str:
    frame = figures(results)
    accuracy = frame[["Wrong", "scikit-learn", "cleanlab", "redistill", "Test's SE"]].copy()
    accuracy.insert(3, "Best peer", frame[["scikit-learn", "cleanlab"]].max(axis=1))
    scored, real = accuracy.iloc[:, 1:5], accuracy.index.isin(REAL)
    accuracy.loc["Mean"], accuracy.loc["Mean, real noise"] = scored.mean(), scored[real].mean()
    finding = frame.loc[frame["Wrong"] > 0, "AUROC: cleanlab":"Calibration error"].copy()
    finding.loc["Mean"] = finding.mean()
    parts = [
        markdown(accuracy, 1),
        markdown(finding, 3),
        markdown(frame.loc[:, "Gain, on test":"Flagged"], 1),
        markdown(frame.loc[:, "Peer, s":], 1),
    ]
    return "\n\n".join(parts)


def draw_chart(results: Results, path: Path) -> None:
    frame = figures(results)[::-1]
    names = [f"{name}, {wrong:.0f}% wrong" for name, wrong in frame["Wrong"].items()]
    figure = Figure(figsize=(8, 1.2 + 0.3 * len(frame)), layout="constrained")
    axes = figure.subplots()
    styles = {
        "scikit-learn": ("s", "#8a8f98"),
        "cleanlab": ("^", "#e08a1e"),
        "redistill": ("o", "#1f5fd0"),
    }
    scores = frame[list(styles)]
    axes.hlines(names, scores.min(axis=1), scores.max(axis=1), color="#c9ccd2", zorder=0)
    for who, (marker, colour) in styles.items():
        axes.scatter(
            frame[who], names, marker=marker, color=colour, label=f"{who} ({frame[who].mean():.1f})"
        )
    axes.set_xlabel("Test accuracy (%); the legend gives each mean")
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
