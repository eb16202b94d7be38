import numpy as np
import pytest

from redistill.noise.audit import Audit
from redistill.runs.class_figures import by_class, flips
from redistill.runs.findings import ClassFindings

P_WRONG = np.array([0.1, 0.3, 0.9, 0.8, 0.1])
AUDIT = Audit(
    given=np.array(list("aabbb")),
    suggested=np.array(list("abaab")),
    p_wrong=P_WRONG,
    flagged=P_WRONG > 0.5,
    status=np.where(P_WRONG > 0.5, "suspect", "ok"),
)
CLASSES = ClassFindings(["a", "b"], np.zeros((5, 1), dtype=int), np.ones((5, 1)))


def test_without_estimates_flips_are_counted_from_the_flags():
    found = flips(AUDIT, CLASSES)

    assert found["pairs"] == [{"true": "a", "given": "b", "flagged": 2, "share": 0.5}]
    assert found["cells"] == [(0, 0, 0.5), (0, 1, 0.5), (1, 1, 1.0)]


def test_without_estimates_noise_is_the_mean_chance_of_error():
    first, second = by_class(AUDIT, CLASSES)

    assert (first["rows"], first["flagged"], second["rows"], second["flagged"]) == (2, 0, 3, 2)
    assert [first["noise"], second["noise"]] == pytest.approx([0.2, 0.6])
