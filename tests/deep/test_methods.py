"""Each method's rule, against full-batch steps of linear networks worked out by hand."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

from redistill import deep
from redistill.deep.methods.baselines import anchor_transition
from redistill.errors import InputError

SHORT = deep.Schedule(rounds=4, passes=2, batch_size=32)
STEP = partial(torch.optim.SGD, lr=0.1)


def linear(seed):
    layer = nn.Linear(16, 3, bias=False)
    layer.weight.data = 0.3 * torch.randn(3, 16, generator=torch.Generator().manual_seed(seed))
    return layer


def one_step(method, dataset, rounds=1):
    seeds = iter(range(2))
    schedule = deep.Schedule(rounds=rounds, passes=1, drops=())
    return deep.train(
        lambda: linear(next(seeds)), dataset, method=method, optimizer=STEP, schedule=schedule
    ).network.weight


def stepped(dataset, rows, divisor):
    inputs, labels = dataset[rows]
    weight = linear(0).weight.data
    return (
        weight - 0.1 * ((inputs @ weight.T).softmax(1) - torch.eye(3)[labels]).T @ inputs / divisor
    )


def row_losses(seed, dataset):
    inputs, labels = dataset.tensors
    return -linear(seed)(inputs).log_softmax(1)[range(len(labels)), labels].detach()


def test_co_teaching_learns_from_the_rows_that_its_partner_finds_easiest(blobs):
    easiest = row_losses(1, blobs()).argsort()[:72]
    weight = one_step(deep.CoTeaching(noise_rate=0.25, warm_up=0), blobs())
    torch.testing.assert_close(weight, stepped(blobs(), easiest, 72))


def test_decoupling_learns_from_disputed_rows(blobs):
    inputs = blobs().tensors[0]
    disputed = linear(0)(inputs).argmax(1) != linear(1)(inputs).argmax(1)
    weight = one_step(deep.Decoupling(warm_up=0), blobs())
    torch.testing.assert_close(weight, stepped(blobs(), disputed, disputed.sum()))


def test_mentornet_learns_from_rows_under_the_percentile(blobs):
    losses = row_losses(0, blobs())
    easy = losses < np.percentile(losses.numpy(), 70)
    weight = one_step(deep.SelfPacedMentorNet(warm_up=0), blobs())
    torch.testing.assert_close(weight, stepped(blobs(), easy, 96))


def test_a_chain_of_three_small_networks_follows_the_algorithm(blobs):
    inputs, labels = blobs().tensors
    weights, speeds = [linear(seed).weight.data for seed in range(4)], [0, 0, 0, 0]

    def towards(level, other):
        return 2 / 3 * inputs @ (weights[level] - weights[other]).T

    for number, pull in enumerate([0, 1, 2, 2], start=1):
        slopes = (inputs @ weights[0].T).softmax(1) - torch.eye(3)[labels] + pull * towards(0, 1)
        weights[0] = weights[0] - 0.1 * slopes.T @ inputs / 96
        for level, rate in ((1, 0.02), (2, 0.01), (3, 0.005)):
            slopes = towards(level, level - 1)
            if number > 1 and level < 3:
                slopes += 0.5 * towards(level, level + 1)
            speeds[level] = 0.9 * speeds[level] + slopes.T @ inputs / 96 + 5e-4 * weights[level]
            weights[level] = weights[level] - rate * speeds[level]

    small = [partial(linear, seed) for seed in (1, 2, 3)]
    method = deep.N2N(
        lambda0=2, lambda1=0.5, steps={2: 0.5, 3: 1}, small=small, small_passes=1, cache=False
    )
    torch.testing.assert_close(one_step(method, blobs(), rounds=4), weights[0])


@pytest.mark.parametrize(
    "method",
    [
        deep.N2N(lambda0=0),
        deep.N2N(
            steps={99: 1}, small_passes=1, cache=False
        ),  # The small networks train, and consult the large.
        deep.CoTeaching(noise_rate=0),
        deep.SymmetricCrossEntropy(alpha=1, beta=0),
        deep.SelfDistillation(xi=0),
        deep.SelfPacedMentorNet(percentile=100, decay=0),
    ],
)
def test_each_method_has_plain_training_as_its_limit(method, mlp, blobs):
    # Twins draw dropout masks from one stream, so that case has no dropout.
    make = partial(linear, 0) if isinstance(method, deep.CoTeaching) else mlp
    ours, plain = (
        deep.train(make, blobs(), method=each, schedule=deep.Schedule(rounds=4, passes=2)).network
        for each in (method, deep.CrossEntropy())
    )
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_training_leaves_a_teacher_as_it_was(mlp, blobs, same_weights):
    teacher, copy = mlp(), mlp()
    copy.load_state_dict(teacher.state_dict())
    method = deep.SelfDistillation(teacher=teacher)
    deep.train(mlp, blobs(), method=method, schedule=SHORT, augment=torch.clone)
    assert same_weights(teacher, copy)
    assert teacher.training
    assert all(weight.grad is None for weight in teacher.parameters())


def test_anchors_recover_the_flips_and_pass_over_outliers():
    flips = torch.tensor([[0.55, 0.45, 0], [0, 0.55, 0.45], [0.45, 0, 0.55]])
    predictions = torch.cat([flips.repeat(50, 1), torch.eye(3)])
    torch.testing.assert_close(anchor_transition(predictions, percentile=97), flips)


def wide():
    return nn.Sequential(nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 3))


MEMORISING = {"schedule": deep.Schedule(rounds=12, passes=6, batch_size=50, drops=(11,))}


@pytest.mark.parametrize("seed", range(3))
def test_n2n_resists_labels_that_plain_training_memorises(blobs, seed):
    schedule = replace(MEMORISING["schedule"], passes=8)
    options = {"schedule": schedule, "monitor": {"true": blobs(600, wrong=0, seed=9)}, "seed": seed}
    plain, n2n = (
        deep.train(wide, blobs(rows=450, wrong=0.4, seed=seed), method=method, **options)
        for method in (deep.CrossEntropy(), deep.N2N(lambda0=3))
    )
    assert plain.history[-1].agreement > 0.95
    assert n2n.history[-1].agreement < 0.85
    assert n2n.score("true", last=1) > plain.score("true", last=1) + 0.1


@pytest.mark.parametrize("seed", range(3))
def test_lambda0_is_chosen_on_given_labels_and_a_failed_candidate_is_passed_over(blobs, seed):
    rows = blobs(rows=1000, wrong=0.3, seed=seed)
    choice = deep.choose_lambda0(wide, rows, [0, 3, 1e9], held_out=0.75, seed=seed, **MEMORISING)
    assert choice.method.lambda0 == 3
    assert choice.agreement[1e9] is None
    assert choice.agreement[0] < choice.agreement[3] < 0.75


class Bag(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.EmbeddingBag(2, 2)

    def forward(self, inputs):
        return self.words(inputs["words"])


def test_other_inputs_need_the_users_own_small_networks():
    texts = [({"words": torch.tensor([row % 2] * 3)}, row % 2) for row in range(64)]
    with pytest.raises(InputError, match=r"N2N\(small="):
        deep.train(Bag, texts)
    run = deep.train(Bag, texts, method=deep.N2N(small=[Bag]), schedule=deep.Schedule(rounds=8))
    assert run.history[-1].agreement == 1


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (deep.N2N, "lambda0", -1),
        (deep.N2N, "levels", 3),
        (deep.Posterior, "folds", 1),
        (deep.CoTeaching, "noise_rate", 45),
        (deep.SelfDistillation, "xi", float("nan")),
        (deep.Schedule, "rounds", 0),
    ],
)
def test_an_impossible_option_is_named(make, name, value):
    with pytest.raises(InputError, match=f"{name} is {value}"):
        make(**{name: value})


def test_the_authors_preset_is_their_loop(blobs):
    """The pull starts in the second round, and only the kept rate falls in the third."""

    def normed(seed):
        return nn.Sequential(linear(seed), nn.BatchNorm1d(3))

    inputs, labels = blobs().tensors
    networks = [normed(seed) for seed in range(3)]
    optimizers = [
        torch.optim.SGD(network.parameters(), rate, momentum=0.9, weight_decay=5e-4)
        for network, rate in zip(networks, (0.05, 0.02, 0.01), strict=True)
    ]

    def distance(level, other):
        return nn.functional.mse_loss(networks[level](inputs), networks[other](inputs).detach())

    def descend(level, loss):
        optimizers[level].zero_grad()
        loss.backward()
        optimizers[level].step()

    for number in (1, 2, 3, 4):
        optimizers[0].param_groups[0]["lr"] = 0.05 if number < 3 else 0.005
        for _ in range(3):
            plain = nn.functional.cross_entropy(networks[0](inputs), labels)
            descend(0, plain + 10 * (number > 1) * distance(0, 1))
        descend(1, distance(1, 0) + 0.1 * (number > 1) * distance(1, 2))
        descend(2, distance(2, 1))

    method = replace(deep.published.authors_n2n(), small=[partial(normed, 1), partial(normed, 2)])
    schedule = deep.Schedule(rounds=4, passes=3, drops=(3,))
    ours = deep.train(partial(normed, 0), blobs(), method=method, schedule=schedule).network
    torch.testing.assert_close([*ours.parameters()], [*networks[0].parameters()])


def test_n2n_adds_its_pull_to_the_loss_of_its_base(blobs):
    inputs, labels = blobs().tensors
    network = linear(0)
    own = network(inputs).softmax(1)[range(96), labels]
    loss = 0.3 * -own.log() + 2 * -np.log(1e-4) * (1 - own) + 0.2 * network(inputs).square().mean(1)
    loss.mean().backward()

    method = deep.N2N(lambda0=1, base=deep.SymmetricCrossEntropy(alpha=0.3, beta=2))
    weight = one_step(method, blobs())
    torch.testing.assert_close(weight, network.weight - 0.1 * network.weight.grad)


@pytest.mark.parametrize(
    "base", [deep.ForwardCorrection(), deep.SelfDistillation(xi=1.5), deep.CoTeaching(warm_up=1)]
)
def test_n2n_that_never_pulls_is_its_base(base, mlp, blobs, same_weights):
    methods = base, deep.N2N(base=base, steps={99: 1}, small_passes=1)
    runs = [deep.train(mlp, blobs(), method=each, schedule=SHORT) for each in methods]
    assert same_weights(runs[0].network, runs[1].network)


def accuracy_under_pair_flips(blobs, rows, method, seed):
    inputs, true = blobs(rows=rows, wrong=0, seed=seed).tensors
    flipped = TensorDataset(inputs, (true + (torch.arange(rows) % 5 < 2)) % 3)
    schedule = deep.Schedule(rounds=8, passes=3, batch_size=50, drops=(8,))
    options = {"schedule": schedule, "monitor": {"true": blobs(600, wrong=0, seed=9)}, "seed": seed}
    return deep.train(wide, flipped, method=method, **options).score("true", last=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_undoes_pair_flips_that_plain_training_memorises(blobs, seed):
    plain, ours = (
        accuracy_under_pair_flips(blobs, 900, method, seed)
        for method in (deep.CrossEntropy(), deep.Posterior())
    )

    assert ours > max(0.9, plain + 0.1)


def test_more_teachers_rescue_a_posterior_that_has_not_settled(blobs, monkeypatch):
    def accuracy(seed):
        return accuracy_under_pair_flips(blobs, 450, deep.Posterior(), seed)

    ours = sum(map(accuracy, range(40, 48))) / 8
    monkeypatch.setattr("redistill.deep.methods.posterior.MOST_GENERATIONS", 2)

    assert ours > sum(map(accuracy, range(40, 48))) / 8 + 0.05


def test_a_settled_posterior_trains_two_teachers_for_each_fold(blobs):
    stages = set()
    deep.train(
        wide,
        blobs(rows=300, wrong=0),
        method=deep.Posterior(),
        schedule=deep.Schedule(rounds=4, passes=3, batch_size=50, drops=()),
        progress=lambda stage, *_: stages.add(stage),
    )
    assert stages == {"Training", *(f"Training teacher {n} of 4" for n in (1, 2, 3, 4))}


def test_no_teacher_of_the_posterior_sees_the_row_or_a_copy_of_it():
    generator = torch.Generator().manual_seed(0)
    inputs, labels = torch.randn(120, 16, generator=generator), torch.arange(120) % 3
    rows = TensorDataset(inputs.repeat(3, 1), labels.repeat(3))
    schedule = deep.Schedule(rounds=3, passes=20, batch_size=60, drops=())

    run = deep.train(wide, rows, method=deep.Posterior(), schedule=schedule)

    assert run.history[-1].agreement > 0.95  # With no signal the labels stand, and are memorised.
    assert (run.held_out.argmax(1) == rows.tensors[1]).float().mean() < 0.5


def test_a_checked_row_is_learnt_as_checked_and_given_teachers_are_not_trained(blobs):
    rows, stages = blobs(wrong=0), set()
    sure = 0.01 + 0.97 * torch.eye(3)[rows.tensors[1]]
    run = deep.train(
        wide,
        rows,
        method=deep.Posterior(held_out=sure, checked={0: 2}),
        schedule=deep.Schedule(rounds=1, passes=150, drops=()),
        progress=lambda stage, *_: stages.add(stage),
    )
    assert run.network(rows.tensors[0][:4]).argmax(1).tolist() == [2, 1, 2, 0]
    assert stages == {"Training"}


def test_auto_sets_the_pull_from_the_classes_and_the_small_passes_from_the_rows():
    auto = deep.N2N(lambda0="auto")
    few, many = (auto.suited(classes=k, steps=n // 100) for n, k in ((1000, 2), (60000, 99)))
    assert (few.lambda0, few.small_passes, many.lambda0, many.small_passes) == (0.6, 5, 3, 1)
    assert deep.N2N().suited(classes=2, steps=10) == deep.N2N()


@pytest.mark.parametrize(("wrong", "share"), [(0, 0), (12, 12 / 96 / 0.3), (48, 1)])
def test_the_pull_eases_with_the_share_of_labels_that_the_small_network_disputes(wrong, share):
    inputs = torch.eye(16)[torch.arange(96) % 3]
    rows = TensorDataset(inputs, (torch.arange(96) + (torch.arange(96) < wrong)) % 3)

    def knowing():
        layer = nn.Linear(16, 3, bias=False)
        layer.weight.data = torch.eye(3, 16)
        return layer

    fixed = deep.N2N(
        lambda0=2, steps={2: 1}, small=[knowing], small_passes=1, small_learning_rate=0
    )
    methods = replace(fixed, eases=True), replace(fixed, lambda0=2 * share)
    torch.testing.assert_close(*(one_step(method, rows, rounds=2) for method in methods))
