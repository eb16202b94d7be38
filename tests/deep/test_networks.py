import pytest
import torch
from torch import nn

from redistill.deep import networks, published, shift_and_mirror
from redistill.errors import InputError


def size(network):
    return sum(weight.numel() for weight in network.parameters())


def layers(network):
    kinds = [type(module) for module in network.modules()]
    return kinds.count(nn.Conv2d), kinds.count(nn.Linear)


def test_the_mnist_networks_are_the_authors():
    chain = [networks.convnet(), *networks.small_networks(10, shape=(1, 28, 28))]
    assert [size(network) for network in chain] == [577_958, 25_250, 5_560]
    assert [layers(network) for network in chain] == [(3, 2), (2, 2), (1, 2)]


@pytest.mark.parametrize(("classes", "thousands"), [(10, [28, 11]), (100, [34, 16])])
def test_the_small_cifar_networks_match_table_3(classes, thousands):
    chain = networks.small_networks(classes, shape=(3, 32, 32))
    assert [size(network) // 1000 for network in chain] == thousands
    assert [layers(network) for network in chain] == [(2, 3), (1, 3)]


def test_the_resnets_match_table_3():
    small, large = networks.resnet44(), networks.resnet50()
    assert (size(small) // 1000, sum(layers(small))) == (658, 44)
    assert (size(large) // 10**6, sum(layers(large))) == (23, 50 + 4)  # Four shortcuts.
    assert large(torch.zeros(2, 3, 8, 8)).shape == (2, 100)


@pytest.mark.parametrize("shape", [(1, 8, 8), (1, 28, 28), (1, 9, 47), (3, 8, 8), (3, 33, 21)])
def test_pictures_of_any_size_work_as_bytes_or_floats(shape):
    pictures = torch.randint(256, (2, *shape), generator=torch.Generator().manual_seed(0))
    large = [build(4, shape=shape) for build in (networks.convnet, networks.resnet44)]
    for network in [*large, *networks.small_networks(4, shape=shape)]:
        logits = network.eval()(pictures.byte())
        assert logits.shape == (2, 4)
        assert torch.equal(logits, network(pictures / 255))


def test_published_values_follow_tables_1_and_2():
    clean = published.n2n_for_clean_labels("cifar100", rows=10_000)
    noisy = published.n2n_for_noisy_labels("mnist", rate=0.45)
    assert (clean.lambda0, clean.lambda1, noisy.lambda0, noisy.lambda1) == (0.02, 0.1, 10, 0.1)
    with pytest.raises(InputError, match="mnist, cifar10, cifar100"):
        published.symmetric_cross_entropy("svhn")


def test_augmentation_gives_every_shift_and_mirror_image_and_nothing_else():
    picture = torch.arange(1, 3 * 64 + 1, dtype=torch.uint8).reshape(3, 8, 8)
    padded = nn.functional.pad(picture, [1] * 4)
    crops = [padded[:, y : y + 8, x : x + 8] for y in range(3) for x in range(3)]
    expected = {each.numpy().tobytes() for crop in crops for each in (crop, crop.flip(2))}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        changed = shift_and_mirror(picture.repeat(400, 1, 1, 1))
    assert {each.numpy().tobytes() for each in changed} == expected
