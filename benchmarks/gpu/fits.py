"""A fit of each form of label, in memory and in chunks, on generated rows."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from redistill import Classifier, Regressor
from redistill.arrays import Floats, Ints
from redistill.estimators.budget import Costs

CLASSES, WIDTH, WRONG = 5, 40, 0.25
Answers = tuple[Floats, Floats]  # The predictions for new rows, and each training row's `p_wrong`.


def clusters(
    rows: int, width: int = WIDTH, classes: int = CLASSES, norm: float = 3.0
) -> tuple[Floats, Ints, Ints]:
    """Return unit Gaussians about centres of this `norm`, the true classes and the given ones."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((classes, width), dtype=np.float32)
    centres *= norm / np.linalg.norm(centres, axis=1, keepdims=True)
    true, x = rng.integers(classes, size=rows), rng.standard_normal((rows, width), dtype=np.float32)
    x += centres[true]
    return x, true, _flipped(true, classes, rng)


def _flipped(true: Ints, classes: int, rng: np.random.Generator) -> Ints:
    moved = (true + rng.integers(1, classes, size=len(true))) % classes
    return np.where(rng.random(len(true)) < WRONG, moved, true)


def classify(form: str, rows: int, device: str | None) -> Answers:
    """`form` is any of the words tested below, in any number."""
    x, true, y = clusters(rows + 500)
    rng, options, arguments = np.random.default_rng(1), {}, {}
    if "curved" in form:
        true = (x[:, :3] ** 2).argmax(axis=1)
        x, y = np.hstack([x[:, :3], x[:, 3:] / 10]), _flipped(true, 3, rng)
    if "table" in form:
        x = np.round(x[:, :8]).astype(float)
        y = _flipped(true := 1 * ((x[:, 0] > 0) ^ (x[:, 1] > 0)), 2, rng)
    if "sparse" in form:
        x = sparse.csr_array(x * (x > 1))
    if "votes" in form:
        y = np.column_stack([y, *(_flipped(true, CLASSES, rng) for _ in range(2))])
        options["annotators"] = True
    if "label sets" in form:
        y = 1 * ((x[:, :3] > 0.5) ^ (rng.random((len(x), 3)) < 0.05))
    if "unlabelled" in form:
        y = np.where(np.arange(len(y)) % 4 == 0, None, y)
    if "checked" in form:
        arguments["checked"] = np.where(np.arange(rows) < 60, true[:rows], None)
        arguments["sampled"] = np.arange(rows) < 60
    if "shares" in form:
        options["class_shares"] = "equal"
    if "balanced" in form:
        options["scoring"] = "balanced_accuracy"
    if "chunks" in form:
        width = x.shape[1]
        costs = Costs.of_classes(rows, width, width, CLASSES, every_class="votes" in form)
        options["memory"] = costs.least(rows)
    model = Classifier(device=device, random_state=0, **options)
    model.fit(x[:rows], y[:rows], **arguments)
    return model.predict_proba(x[rows:]), model.audit_.p_wrong


def regress(rows: int, device: str | None) -> Answers:
    x = clusters(rows + 500, width=6)[0]
    y = np.sin(x[:, 0]) + x[:, 1] / 2 + 5 * (np.arange(len(x)) % 20 == 0)
    model = Regressor(device=device, random_state=0, memory=Costs.of_targets(rows, 6).least(rows))
    return model.fit(x[:rows], y[:rows]).predict(x[rows:]), model.audit_.p_wrong


FORMS = (
    "one label",
    "balanced, with shares",
    "unlabelled, checked",
    "votes",
    "label sets",
    "table",
    "sparse",
    "in chunks, unlabelled",
    "in chunks, curved",
    "in chunks, checked",
    "in chunks, table",
    "in chunks, votes",
)
FITS: dict[str, Callable[[int, str | None], Answers]] = {
    **{form: partial(classify, form) for form in FORMS},
    "in chunks, numeric target": regress,
}


def gap(ours: Answers, theirs: Answers) -> float:
    """Return the mean absolute difference of the predictions or of `p_wrong`, whichever is more."""
    return max(float(np.abs(a - b).mean()) for a, b in zip(ours, theirs, strict=True))


def large(rows: int, device: str | None, width: int = 768, classes: int = 1000) -> dict[str, float]:
    """Time one fit from rows in memory, and score it against the true classes."""
    x, true, given = clusters(rows + 20_000, width, classes, norm=5.0)
    began, start = dict[str, float](), time.perf_counter()
    model = Classifier(device=device, random_state=0)
    model.fit(
        x[:rows], given[:rows], progress=lambda at, *_: began.setdefault(at, time.perf_counter())
    )
    end = time.perf_counter()
    stages = dict(zip(began, np.diff([*began.values(), end]).tolist(), strict=True))
    return {
        "Seconds": end - start,
        **stages,
        "Accuracy, %": 100 * model.score(x[rows:], true[rows:]),
        "Flags right, %": 100 * np.mean(model.audit_.flagged == (given != true)[:rows]),
    }
