import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from redistill import deep
from redistill.deep import checkpoint
from redistill.errors import InputError

SHORT = deep.Schedule(rounds=4, passes=2, batch_size=32)
METHODS = [
    deep.CrossEntropy(),
    deep.N2N(small_passes=2),
    deep.N2N(small_passes=2, cache=False),
    deep.SelfDistillation(xi=1.5),
    deep.ForwardCorrection(percentile=85),
    deep.Decoupling(),
    deep.SelfPacedMentorNet(),
    deep.CoTeaching(),
    deep.SymmetricCrossEntropy(),
    deep.Posterior(),
    deep.N2N(lambda0="auto", small_passes=1),
    deep.N2N(small_passes=1, base=deep.SelfPacedMentorNet()),
]


def interrupt_at(step):
    def progress(stage, done, total):
        if stage == "Training" and done == step:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
def test_a_resumed_run_equals_an_unbroken_one(method, mlp, blobs, same_weights, tmp_path):
    options = {"method": method, "schedule": SHORT, "monitor": {"true": blobs(wrong=0, seed=1)}}
    unbroken = deep.train(mlp, blobs(), **options)
    with pytest.raises(KeyboardInterrupt):
        deep.train(mlp, blobs(), checkpoint=tmp_path, progress=interrupt_at(15), **options)

    steps = []
    resumed = deep.train(
        mlp, blobs(), checkpoint=tmp_path, progress=lambda *told: steps.append(told), **options
    )

    assert steps == [("Training", done, 24) for done in range(13, 25)]
    assert same_weights(resumed.network, unbroken.network)
    assert resumed.history == unbroken.history
    assert torch.equal(resumed.probabilities, unbroken.probabilities)
    assert resumed.score("true", last=1) > 0.7


def test_adam_and_augmentation_resume_too(mlp, blobs, same_weights, tmp_path):
    options = {
        "optimizer": torch.optim.Adam,
        "augment": lambda inputs: inputs + torch.randn_like(inputs),
        "schedule": SHORT,
    }
    with pytest.raises(KeyboardInterrupt):
        deep.train(mlp, blobs(), checkpoint=tmp_path, progress=interrupt_at(8), **options)
    resumed = deep.train(mlp, blobs(), checkpoint=tmp_path, **options)
    assert same_weights(resumed.network, deep.train(mlp, blobs(), **options).network)


def test_plain_training_is_sgd_on_the_schedule(blobs):
    def make():
        layer = nn.Linear(16, 3, bias=False)
        nn.init.zeros_(layer.weight)
        return layer

    inputs, labels = blobs().tensors
    weight, velocity, seen = torch.zeros(3, 16), 0, []
    for rate in (0.05, 0.005, 0.0005):
        seen.append((inputs @ weight.T).softmax(dim=1))
        gradient = (seen[-1] - torch.eye(3)[labels]).T @ inputs / len(inputs) + 5e-4 * weight
        velocity = 0.9 * velocity + gradient
        weight = weight - rate * velocity

    schedule = deep.Schedule(rounds=3, passes=1, drops=(2, 3))
    run = deep.train(make, blobs(), method=deep.CrossEntropy(), schedule=schedule)

    torch.testing.assert_close(run.network.weight, weight)
    torch.testing.assert_close(run.probabilities, torch.stack(seen).mean(dim=0))


def test_the_default_schedule_is_the_papers():
    rates = [deep.Schedule().rate(number) for number in (14, 15, 24, 25, 100)]
    assert rates == pytest.approx([1, 0.1, 0.1, 0.01, 0.01])


def test_the_seed_decides_and_the_callers_generator_is_untouched(mlp, blobs, same_weights):
    before = torch.get_rng_state()
    runs = [deep.train(mlp, blobs(), schedule=SHORT, seed=seed).network for seed in (1, 1, 2)]
    assert same_weights(runs[0], runs[1])
    assert not same_weights(runs[0], runs[2])
    assert torch.equal(torch.get_rng_state(), before)


def test_any_data_set_trains_as_tensors_do(mlp, blobs, same_weights):
    items = [(inputs.numpy(), int(label)) for inputs, label in blobs(rows=33)]
    options = {"method": deep.N2N(small_passes=1, cache=False), "schedule": SHORT}
    runs = [deep.train(mlp, each, **options).network for each in (items, blobs(rows=33))]
    assert same_weights(*runs)


def test_weights_load_into_the_callers_module(mlp, blobs, same_weights, tmp_path):
    run = deep.train(mlp, blobs(), schedule=SHORT, checkpoint=tmp_path)
    assert same_weights(deep.load_weights(mlp(), tmp_path), run.network)
    with pytest.raises(InputError, match="does not fit this network"):
        deep.load_weights(nn.Linear(16, 3), tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match="Cannot read the checkpoint"):
        deep.load_weights(mlp(), tmp_path)


def test_a_checkpoint_of_another_run_is_refused(mlp, blobs, tmp_path):
    first = {"make_network": mlp, "dataset": blobs(), "schedule": SHORT, "checkpoint": tmp_path}
    deep.train(**first)
    changes = {
        "method": {"method": deep.N2N(lambda0=0.7)},
        "data set": {"dataset": blobs(wrong=0.3)},
        "optimiser": {"optimizer": deep.sgd(0.01)},
        "schedule": {"schedule": replace(SHORT, rounds=5)},
    }
    for name, change in changes.items():
        with pytest.raises(InputError, match=f"a different {name}"):
            deep.train(**first | change)


def test_divergence_stops_with_the_cure(blobs):
    with pytest.raises(deep.TrainingError, match=r"diverged.*Lower lambda0"):
        deep.train(lambda: nn.Linear(16, 3), blobs(), method=deep.N2N(lambda0=1e6))


def test_collapse_stops_with_the_cure(mlp, blobs):
    untaught = deep.N2N(lambda0=10, steps={3: 1}, small=[Constant], small_learning_rate=0)
    inputs, labels = blobs(rows=300).tensors
    with pytest.raises(deep.TrainingError, match=r"collapsed.*Lower lambda0"):
        deep.train(
            mlp,
            TensorDataset(inputs, labels),
            method=untaught,
            optimizer=deep.sgd(0.01),
            schedule=replace(SHORT, rounds=20),
        )


class Constant(nn.Module):
    def __init__(self):
        super().__init__()
        self.logits = nn.Parameter(torch.tensor([3.0, 0, 0]))

    def forward(self, inputs):
        return self.logits.expand(len(inputs), 3)


def test_bad_input_is_refused_before_any_step(mlp, blobs):
    inputs, labels = blobs().tensors
    shared = mlp()
    faults = {
        "small network 1 gives 4 outputs": {"method": deep.N2N(small=[lambda: nn.Linear(16, 4)])},
        "teacher gives 2 outputs": {"method": deep.SelfDistillation(teacher=nn.Linear(16, 2))},
        "shares weights": {"make_network": lambda: shared, "method": deep.CoTeaching()},
        "function that builds": {"make_network": shared},
        "has the label 3": {"dataset": TensorDataset(inputs, labels + 1)},
        "whole number": {"dataset": TensorDataset(inputs, labels.float())},
        "must be a pair": {"dataset": TensorDataset(inputs)},
        "not a DataLoader": {"dataset": DataLoader(blobs())},
        "is empty": {"dataset": []},
        "cache=False": {"method": deep.N2N(cache=True), "augment": torch.neg},
        "row 96 the class 0": {"method": deep.Posterior(checked={96: 0})},
        "held_out has the shape": {"method": deep.Posterior(held_out=torch.ones(96, 2))},
        "cpu or cuda": {"device": "gpu"},
    }
    for message, change in faults.items():
        with pytest.raises(InputError, match=message):
            deep.train(
                **{"make_network": mlp, "dataset": blobs()} | change,
                progress=lambda *_: pytest.fail("Training began."),
            )


def test_without_pytorch_train_names_the_extra(tmp_path):
    script = """
import sys
class NoTorch:
    def find_spec(self, name, path, target=None):
        if name == "torch":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, NoTorch())
import redistill.runs.network, redistill.theory.growth
from redistill.cli import main
main(["train", "pictures"])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert done.returncode == 1
    assert (
        done.stderr
        == 'Error: Networks need PyTorch. In a checkout of redistill, run: pip install ".[deep]"\n'
    )


def test_a_checkpoint_names_only_the_options_of_format_1_unless_a_later_one_is_set():
    first = ["lambda0", "lambda1", "steps", "levels", "small", "small_passes"]
    first += ["small_learning_rate", "cache"]
    assert list(checkpoint._describe(deep.N2N())[1]) == first
    assert list(checkpoint._describe(deep.N2N(eases=True))[1]) == [*first, "eases"]


@pytest.mark.parametrize("method", [deep.N2N(cache=False), deep.Posterior()], ids=["n2n", "ours"])
@pytest.mark.parametrize(("asked", "used"), [(True, torch.bfloat16), (None, torch.float32)])
def test_every_pass_is_in_the_precision_asked_for(method, asked, used, mlp, blobs):
    seen = set()

    def watched():
        network = mlp()
        network.register_forward_hook(lambda _, __, logits: seen.add(logits.dtype))
        return network

    true = {"true": blobs(wrong=0, seed=1)}
    how = {"method": method, "schedule": SHORT, "device": "cpu", "monitor": true}
    run = deep.train(watched, blobs(), bfloat16=asked, **how)

    assert seen == {used}
    assert {weight.dtype for weight in run.network.parameters()} == {torch.float32}
    assert run.score("true", last=1) > 0.7
