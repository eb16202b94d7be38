"""The job of `redistill train`: from a folder of pictures to a run, by way of a network."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.utils.data import TensorDataset

from redistill import deep
from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.deep.learner import choose_device
from redistill.errors import InputError
from redistill.figures.result import FitResult
from redistill.figures.verdict import no_signal
from redistill.progress import Observer
from redistill.runs.checked import Kept, dropped_rows, gather_checks, with_new_classes
from redistill.runs.fitting import without_leaks
from redistill.runs.held_out import StoredPredictions
from redistill.runs.network import Design, NetworkModel, Pixels, read_pixels, usual_side
from redistill.runs.options import FitOptions
from redistill.runs.problems import Problems, duplicates, leaks
from redistill.runs.reading import open_test, read_training, remark
from redistill.runs.record import FittedRun, TestResult
from redistill.tasks.classes import score_classes
from redistill.tasks.task import Curve
from redistill.train.network_audit import judge_labels, match_confidence
from redistill.train.network_teachers import checked_labels, judged_by_teachers
from redistill.train.options import CHECKPOINTS, METHODS, TrainOptions
from redistill.train.plan import TEST, Plan, build_method

_CALIBRATION_ROWS = 2000
_NO_SIGNAL = (
    "The network predicts the labels no better than chance, so no row is flagged. "
    "Train for more --rounds, add pictures, or try `redistill fit`."
)


def train_network(data: Path, options: TrainOptions, out: Path, observer: Observer) -> FittedRun:
    """Train on a folder of pictures. Flags and the test set are checked before any training."""
    build_method(options)
    choose_device(options.device)
    if data.is_file():
        raise InputError(
            f"{data} is a file, and `train` takes a folder with one folder of pictures for each "
            "class. Use `redistill fit` for a table, or unpack an archive first."
        )
    dataset, ledger = read_training(data, progress=observer.progress), None
    observer.hear(dataset.notes, dataset.warnings)
    if options.method == "posterior":
        dataset, ledger = gather_checks(dataset, options.checked, out, observer)
    return train_rows(data, dataset, ledger, options, observer, checkpoints=out / CHECKPOINTS)


def train_rows(
    data: Path,
    dataset: Dataset,
    ledger: Kept | None,
    options: TrainOptions,
    observer: Observer,
    *,
    checkpoints: Path | None = None,
    teachers: StoredPredictions | None = None,
) -> FittedRun:
    """Train on rows that have been read. The posterior's `teachers` may be an earlier run's."""
    dataset, test, plan = _prepare(data, dataset, ledger, options, checkpoints, observer)
    method, classes = plan.suited(build_method(options)), plan.design.classes
    candidates = options.parameters.get("lambda0", ())
    if isinstance(method, deep.N2N) and len(candidates) > 1:
        method = plan.choose(method, candidates).method
        note = f"Chosen on held-out given labels: lambda0 = {method.lambda0:g}."
        dataset = remark(dataset, observer, notes=[note])
    if isinstance(method, deep.Posterior):
        checked = {
            row: classes.index(name) for row, name in checked_labels(dataset, ledger).items()
        }
        held_out = None if teachers is None else torch.tensor(teachers.of(dataset, classes)).float()
        method = replace(method, checked=checked, held_out=held_out)

    plain = None
    if test is not None and options.compare and options.method != "ce":
        plain = plan.train(deep.CrossEntropy(), "Training plainly, to compare", None)
    ours = plan.train(method, "Training", plain.network if plain else None)
    run = _described(_audited(dataset, ours, ledger, plan, observer), method, plan, observer)
    run = replace(run, curves=_curves(ours, plain), problems=Problems([duplicates(dataset)]))
    if test is None:
        return run
    run, kept = without_leaks(run, test, leaks(test, dataset), observer)
    return replace(run, test=_scored(test, kept, plan, ours, plain) if len(kept) else None)


def _prepare(
    data: Path,
    dataset: Dataset,
    ledger: Kept | None,
    options: TrainOptions,
    checkpoints: Path | None,
    observer: Observer,
) -> tuple[Dataset, Dataset | None, Plan]:
    dataset = with_new_classes(dataset.without(dropped_rows(dataset, ledger)), ledger)
    flags = FitOptions(test=options.test, encoding=options.encoding)
    opened = open_test(data, dataset.schema, flags, observer)
    test = None if opened is None else opened.finish(observer.progress)

    side = options.size or usual_side(_pictures(dataset))
    pixels = read_pixels(
        _pictures(dataset), side=side, progress=observer.progress
    ).grey_if_colourless()
    dataset, grey = _readable(dataset, pixels), pixels.values.shape[1] == 1
    classes = sorted({*dataset.labels, *checked_labels(dataset, ledger).values()})
    if len(classes) < 2:
        raise InputError(f"Only the class {classes[0]!r} has a readable picture. Add another.")
    note = f"Pictures are read at {side} × {side}, in {'grey' if grey else 'colour'}."
    dataset = remark(dataset, observer, notes=[note])
    test_rows = None
    if test is not None:
        test_pixels = read_pixels(_pictures(test), side=side, grey=grey, progress=observer.progress)
        test = _readable(test, test_pixels)
        test_rows = _tensors(test, test_pixels, classes)
    plan = Plan(
        design=Design(options.network, classes, pixels.values.shape[1], side),
        training=_tensors(dataset, pixels, classes),
        test=test_rows,
        options=options,
        identity=" ".join(each.origin.digest for each in (dataset, test) if each is not None)
        + "".join(f" {at}" for at in sorted(ledger.dropped() if ledger else ())),
        checkpoints=checkpoints,
        progress=observer.progress,
    )
    return dataset, test, plan


def _pictures(dataset: Dataset) -> list[Path | bytes]:
    (pictures,) = dataset.inputs.values()
    return list(pictures)


def _readable(dataset: Dataset, pixels: Pixels) -> Dataset:
    dataset = dataset.without(pixels.unreadable)
    if not len(dataset):
        last = dataset.skipped[-1]
        raise InputError(
            f"No picture in {dataset.origin.path} is readable. {last.id}: {last.reason}"
        )
    return dataset


def _tensors(dataset: Dataset, pixels: Pixels, classes: list[str]) -> TensorDataset:
    """A test label that training lacks gets the number −1, which no prediction equals."""
    codes = pd.Index(classes).get_indexer(dataset.labels)
    return TensorDataset(torch.from_numpy(pixels.values), torch.tensor(codes))


def _audited(
    dataset: Dataset, ours: deep.Training, ledger: Kept | None, plan: Plan, observer: Observer
) -> FittedRun:
    model = NetworkModel(plan.design, ours.network)
    if ours.held_out is not None:
        held_out, seed = ours.held_out.numpy(), plan.options.seed
        return judged_by_teachers(dataset, model, held_out, ledger, seed, observer)
    pixels, codes = (tensor.numpy() for tensor in plan.training.tensors)
    judged = judge_labels(
        ours.probabilities.numpy(), codes, plan.design.classes, dataset.hashes.tolist()
    )
    sample = np.ascontiguousarray(pixels[:: max(1, len(pixels) // _CALIBRATION_ROWS)])
    model = replace(model, sharpness=match_confidence(model.logits(sample), judged.confidence))
    verdict: Any = None if judged.signal else no_signal(len(dataset))
    result = FitResult(model, None, judged.audit, verdict, judged.details)
    return FittedRun(dataset, result, judged.audit, model=model, options={})


def _described(run: FittedRun, method: deep.Method, plan: Plan, observer: Observer) -> FittedRun:
    """Name the method and its settings. Only a test set can give a network its verdict."""
    options, dataset = plan.options, run.dataset
    if run.result.verdict and not run.result.verdict.signal:
        dataset = remark(dataset, observer, warnings=[_NO_SIGNAL])
    settings = {"network": options.network, "side": plan.design.side, **asdict(plan.schedule)}
    settings |= {name: getattr(method, name) for name in METHODS[options.method].options}
    title = METHODS[options.method].title
    if isinstance(method, deep.N2N) and options.loss:
        settings |= {name: getattr(method.base, name) for name in METHODS[options.loss].options}
        title += f" over the loss of {METHODS[options.loss].title}"
    settings = {name: value for name, value in settings.items() if value is not None}
    details = replace(run.result.details, method=title, settings=settings)
    unjudged: Any = None
    result = replace(run.result, verdict=unjudged, details=details)
    return replace(run, dataset=dataset, result=result, options=options.to_json())


def _scored(
    test: Dataset, kept: Ints, plan: Plan, ours: deep.Training, plain: deep.Training | None
) -> TestResult:
    def predict(run: deep.Training) -> Any:
        assert plan.test is not None
        model = NetworkModel(plan.design, run.network)
        return model.names(model.logits(plan.test.tensors[0].numpy()))[kept]

    scores, verdict = score_classes(
        test.labels[kept], predict(ours), predict(plain) if plain else None
    )
    verdict = verdict and replace(verdict, plain="the same network trained plainly")
    return TestResult(scores, verdict, test.skipped)


def _curves(ours: deep.Training, plain: deep.Training | None) -> list[Curve]:
    runs = {"ours": ours} | ({"plain": plain} if plain else {})
    rounds = [record.number for record in ours.history]
    fit = Curve(
        "Fit to the given labels",
        "Round",
        "Agreement on the training pictures",
        x=rounds,
        lines={name: [r.agreement for r in run.history] for name, run in runs.items()},
        percent=True,
        caption="A curve that rises above the share of right labels shows a network memorising.",
    )
    if TEST not in ours.history[0].scores:
        return [fit]
    lines = {name: [r.scores[TEST] for r in run.history] for name, run in runs.items()}
    caption = "The test set is only scored: the network kept is that of the last round."
    return [Curve("Learning curves", "Round", "Test accuracy", rounds, lines, True, caption), fit]
