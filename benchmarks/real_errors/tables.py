"""The results as Markdown. Wherever a best peer is named, it is picked for each set by its test."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks.measuring import markdown
from benchmarks.real_errors.ours import ALONE, CHECKS, QUICK, SHARES, STATED, TELLING, VOTES
from benchmarks.real_errors.peers import BUDGETS
from benchmarks.real_errors.sets import FEATURES, ON_MINILM

# By group and method, then by set, then by measure.
Results = dict[tuple[str, str], dict[str, dict[str, float]]]


def tables(results: Results, test_rows: dict[str, int]) -> Iterator[str]:
    def pick(measure: str, wanted: Callable[[str, str], bool]) -> dict[str, pd.Series]:
        return {
            f"{group}: {who}": pd.Series({name: one[measure] for name, one in sets.items()})
            for (group, who), sets in results.items()
            if wanted(group, who) and all(measure in one for one in sets.values())
        }

    def peers(measure: str, told: str = "") -> dict[str, pd.Series]:
        return pick(measure, lambda g, who: g in FEATURES and who.partition(" | ")[2] == told)

    def ours(measure: str, *rows: str) -> dict[str, pd.Series]:
        return pick(measure, lambda group, who: group == "redistill" and who in rows)

    def best(rows: dict[str, pd.Series], title: str = "The best peer") -> dict[str, pd.Series]:
        return {title: pd.DataFrame(rows).max(axis=1)} if rows else {}

    def steadiest(rows: dict[str, pd.Series]) -> dict[str, pd.Series]:
        """The one peer with the best mean over all the sets."""
        return dict(sorted(rows.items(), key=lambda row: row[1].mean())[-1:])

    def shown(title: str, rows: dict[str, pd.Series], *, percent: bool = True) -> Iterator[str]:
        if rows:
            frame = pd.DataFrame(rows).T
            frame["Mean"] = frame.mean(axis=1, skipna=False)
            yield f"## {title}\n\n{markdown(100 * frame, 1) if percent else markdown(frame, 3)}"

    if alone := peers("accuracy"):
        top = pd.DataFrame(alone).max(axis=1)
        error = np.sqrt(top * (1 - top) / pd.Series(test_rows)[top.index])
        alone |= {"The best peer": top, "Its standard error": error}
    yield from shown("Accuracy", alone | ours("accuracy", ALONE, ON_MINILM, QUICK))
    told = best(peers("accuracy", "shares"), "The best peer, shares") | ours("accuracy", SHARES)
    told |= steadiest(peers("accuracy", "shares"))
    for budget in BUDGETS:
        told |= steadiest(peers("accuracy", f"{budget} checks"))
        told |= best(peers("accuracy", f"{budget} checks"), f"The best peer, {budget} checks")
        found = ours(f"accuracy after {budget}", CHECKS).values()
        told |= {f"redistill: {budget} checks": one for one in found}
    yield from shown("Told more", told | ours("accuracy", STATED, TELLING))
    ranked = peers("auroc") | best(peers("auroc"))
    ranked |= ours("auroc", ALONE, ON_MINILM, SHARES, STATED, TELLING)
    yield from shown("AUROC", ranked, percent=False)
    consensus = pick("consensus", lambda group, who: group == VOTES and who.endswith("| logistic"))
    yield from shown("Consensus", consensus | ours("consensus", VOTES))
    voted = pick("accuracy", lambda group, _: group == VOTES)
    yield from shown("Accuracy from votes", voted | ours("accuracy", VOTES))
