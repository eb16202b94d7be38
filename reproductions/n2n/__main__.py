"""Run one experiment of the N2N supplement. The defaults are the paper's full size."""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from redistill import deep
from reproductions.n2n import data, plots
from reproductions.n2n.bench import Bench
from reproductions.n2n.experiments import EXPERIMENTS, Entry, disagreement


def main() -> None:
    """Train what is missing, print the table, and write it and its figure to the results."""
    options = _parser().parse_args()
    torch.set_flush_denormal(True)  # Decayed weights of dead units would slow a CPU many times.
    entries = _entries(options)
    if not entries:
        raise SystemExit(f"{options.experiment} has no such run. Check --only and --labels.")
    runs = {entry: _train(entry, options.until) for entry in entries}
    lines = pd.DataFrame([_line(entry, run, options) for entry, run in runs.items()])
    groups = lines.groupby(["labels", "rows", "run"], sort=False)
    table = groups.mean().assign(spread=groups["accuracy"].std()).dropna(axis=1, how="all")
    print(table.round(2).to_string(na_rep="-"))

    first = entries[0].bench
    stem = f"{options.experiment}-{first.folder.name}"
    table.to_csv(options.results / f"{stem}.csv")
    title, path = f"{first.name}, {first.rows:,} rows", options.results / f"{stem}.png"
    shown = {entry: run for entry, run in runs.items() if run and entry.bench.seed == 0}
    if options.experiment == "figure1":
        means = groups["accuracy"].mean().droplevel(["labels", "rows"])
        accuracies = {getattr(each.method(), "lambda0", 0.0): means[each.key] for each in shown}
        plots.draw_lambdas(accuracies, title=f"{title}, 45% pair flips", path=path)
    else:
        noises = {entry.bench.noise for entry in shown}
        named = {
            entry.key + f", {entry.bench.noise}" * (len(noises) > 1): run
            for entry, run in shown.items()
        }
        title += f", {first.noise}" * (len(noises) == 1)
        plots.draw_curves(named, title=title, path=path)


def _entries(options: argparse.Namespace) -> list[Entry]:
    pictures = data.load(options.set, options.data)
    schedule = deep.Schedule(
        rounds=options.rounds,
        passes=options.passes,
        batch_size=options.batch_size,
        drops=options.drops and tuple(options.drops),
    )
    benches = [
        Bench(
            name=options.set,
            pictures=pictures,
            noise="clean",
            rows=len(pictures.train[: options.rows]),
            test_rows=options.test_rows,
            schedule=schedule,
            augment=options.augment,
            seed=seed,
            device=options.device,
            results=options.results,
            bfloat16=options.bfloat16,
        )
        for seed in range(options.seeds)
    ]
    entries = (entry for bench in benches for entry in EXPERIMENTS[options.experiment](bench))
    entries = (entry for entry in entries if not options.only or entry.key in options.only)
    return [entry for entry in entries if not options.labels or entry.bench.noise in options.labels]


def _train(entry: Entry, until: int | None) -> deep.Training | None:
    """A run that fails keeps its line in the table, with no accuracy."""
    try:
        run = entry.train()
    except deep.TrainingError as error:
        print(f"{entry.key}: {error}")
        return None
    return replace(run, history=run.history[:until])


def _line(
    entry: Entry, run: deep.Training | None, options: argparse.Namespace
) -> dict[str, object]:
    line = {"labels": entry.bench.noise, "rows": entry.bench.rows, "run": entry.key}
    missing = float("nan")
    return line | {
        "accuracy": 100 * run.score("test", last=options.last) if run else missing,
        "last round": 100 * run.score("test", last=1) if run else missing,
        "fit to labels": 100 * run.history[-1].agreement if run else missing,
        "disagreement": 100 * disagreement(entry) if run and options.growth else missing,
        "paper": entry.paper or missing,
    }


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m reproductions.n2n", description=__doc__)
    add = parser.add_argument
    add("experiment", choices=EXPERIMENTS)
    add("data", type=Path, help="holds mnist/, cifar10n/, cifar-10-batches-bin/, cifar-100-binary/")
    add("--set", choices=data.SETS, default="mnist")
    add("--only", nargs="+", metavar="RUN", help="the runs to make, as the table names them")
    add("--rows", type=int, help="training rows (default: all)")
    add("--test-rows", type=int, help="test rows (default: all)")
    add("--rounds", type=int, default=deep.Schedule.rounds)
    add("--passes", type=int, default=deep.Schedule.passes, help="of the large network, each round")
    add("--drops", type=int, nargs="+", help="rounds from which the learning rate is a tenth")
    add("--last", type=int, default=10, help="the rounds that accuracy is averaged over")
    add("--until", type=int, metavar="ROUND", help="score the runs as if they ended there")
    add("--labels", nargs="+", help="the kinds of label to run, as the table names them")
    add("--batch-size", type=int, default=deep.Schedule.batch_size)
    add("--augment", action="store_true", help="shift and mirror the pictures, as for CIFAR")
    add("--growth", action="store_true", help="also estimate each network's Kolmogorov growth")
    add("--seeds", type=int, default=1, help="how many to average over")
    add("--device", help="cpu or cuda")
    add("--bfloat16", action="store_true", default=None, help="mixed precision, on a CPU too")
    add("--results", type=Path, default=Path("results/n2n"))
    return parser


if __name__ == "__main__":
    main()
