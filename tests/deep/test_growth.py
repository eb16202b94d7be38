import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

from redistill import deep
from redistill.errors import InputError


def test_every_row_that_passes_the_margin_test_is_agreed_on():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(2000, 2, generator=generator)
    small = logits + torch.rand(2000, 2, generator=generator) - 0.5
    passed, agreed = deep.margin_test(logits, small), logits.argmax(1) == small.argmax(1)
    assert passed.float().mean() > 0.5
    assert agreed[passed].all()
    assert not agreed.all()


def test_the_margin_test_is_tight():
    # Lemma 1's worst case: each logit moves by half the margin, and the two meet.
    assert not deep.margin_test(torch.tensor([[2.0, 0]]), torch.tensor([[1.0, 1]]))
    assert deep.margin_test(torch.tensor([[2.0, 0]]), torch.tensor([[1.01, 0.99]]))
    with pytest.raises(InputError, match="two classes"):
        deep.margin_test(torch.zeros(1, 3), torch.zeros(1, 3))


class Rule(nn.Module):
    def __init__(self, margin):
        super().__init__()
        self.margin = margin

    def forward(self, inputs):
        return torch.stack([self.margin(inputs), -self.margin(inputs)], dim=1)


def growth_of(network, classes=2):
    points = torch.randn(2, 500, 2, generator=torch.Generator().manual_seed(0))
    training, other = (TensorDataset(each, torch.zeros(500, dtype=torch.long)) for each in points)
    schedule = deep.Schedule(rounds=10, passes=1, batch_size=16)
    return deep.estimate_growth(
        network, lambda: nn.Linear(2, classes), training, other, schedule=schedule
    )


def test_a_line_imitates_a_line_but_not_exclusive_or():
    line, parity = growth_of(Rule(lambda x: x[:, 0])), growth_of(Rule(lambda x: x.prod(dim=1)))
    assert line.disagreement <= line.undecided < 0.02
    assert parity.disagreement == pytest.approx(0.5, abs=0.1)
    assert parity.undecided > 0.95


def test_more_classes_have_plain_disagreement_alone():
    assert growth_of(nn.Linear(2, 3), classes=3).undecided is None
