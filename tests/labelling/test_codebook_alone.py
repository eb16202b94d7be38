import numpy as np
import pandas as pd
import pytest

from redistill import InputError, Run
from redistill.progress import Observer
from redistill.review import Session
from redistill.runs.reopening import reopen
from redistill.workflow import publish

FIT = "fit data.csv --classes classes.csv --encoder ngrams"


@pytest.mark.parametrize("seed", range(2))
def test_texts_alone_give_a_model_and_no_claim_until_they_are_checked(tickets, redistill, seed):
    true = tickets(300, seed)

    said = redistill(FIT)

    run = Run.open("run")
    predicted, summary = run.predict_frame("data.csv"), run.summary
    assert np.mean(predicted.predicted == true.to_numpy()) > 0.9
    assert predicted.confidence.isna().all()
    assert (summary["noise_rate"], summary["noise_range"]) == (None, [0, 1])
    assert (summary["verdict"]["outcome"], "redistill review" in said) == ("cannot tell", True)
    with pytest.raises(InputError, match="Check a hundred rows"):
        run.export("copy.csv", threshold=0.9)

    redistill("review run --queue queue.csv --rows 40")
    queue = pd.read_csv("queue.csv")
    queue.assign(label=queue.text.map(true)).to_csv("queue.csv", index=False)
    redistill(f"{FIT} --checked queue.csv")

    run = Run.open("run")
    assert run.summary["checks"]["accuracy"]["high"] > 0.9
    assert run.predict_frame("data.csv").confidence.notna().all()
    assert pd.read_csv(run.export("copy.csv")).label.count() == 40


def test_the_review_has_the_codebook_after_its_file_is_gone(tickets, redistill, tmp_path):
    tickets(60)
    redistill(FIT)
    (tmp_path / "classes.csv").unlink()

    overview = Session(reopen(tmp_path / "run", Observer()), publish).overview()

    assert overview["codebook"][1]["description"] == "About <b>returned</b>"


def test_labels_in_a_column_of_any_name_are_used(tickets, redistill):
    true = tickets(60)
    pd.read_csv("data.csv").assign(topic=true.to_numpy(), size=3).to_csv("data.csv", index=False)

    assert "Label: 'topic'" in redistill(FIT)


def test_a_file_without_labels_is_told_of_the_codebook(tickets, redistill):
    tickets(60)

    assert "--classes" in redistill("fit data.csv", 1)
