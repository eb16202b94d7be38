"""What a user may change about a file without changing its result."""

import numpy as np
import pandas as pd
import pytest

from redistill import Run


@pytest.mark.parametrize("seed", [0, 1])
def test_renaming_classes_and_reordering_columns_changes_no_finding(
    run, noisy, unseen, tmp_path, seed
):
    rng = np.random.default_rng(seed)
    names = dict(zip(sorted(set(noisy.label)), np.roll(["a", "ß", "猫"], 1 + seed), strict=True))
    table = noisy.assign(label=noisy.label.map(names))[rng.permutation(noisy.columns)]
    table.to_csv(tmp_path / "other.csv", index=False)

    other = Run.fit(tmp_path / "other.csv", out=tmp_path / "run")

    before, after = run.labels.sort_index(), other.labels.sort_index()
    assert after.flagged.equals(before.flagged)
    assert after.suggested.tolist() == before.suggested.map(names).tolist()
    assert np.abs(after.p_wrong - before.p_wrong).max() < 0.05
    assert other.predict(unseen).tolist() == [names[name] for name in run.predict(unseen)]


def test_the_order_of_the_votes_changes_nothing(clean, noisy, tmp_path):
    numbers = {name: number for number, name in enumerate(sorted(set(clean.label)))}
    votes = pd.concat([clean.assign(annotator="a"), noisy.assign(annotator="b")])
    votes = votes[["id", "annotator"]].assign(label=votes.label.map(numbers))

    one, other = (
        Run.fit(clean.drop(columns="label"), votes=each, out=tmp_path / "run").labels
        for each in (votes, votes.sample(frac=1, random_state=0))
    )

    assert one.equals(other)
    assert one.sort_index().suggested.tolist() == clean.label.map(numbers).tolist()
