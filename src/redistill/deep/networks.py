"""The networks of the N2N supplement's Table 3, and small partners for other inputs.

A picture's `shape` is (channels, height, width). The picture networks take floats as they are, and
scale bytes to 0..1 themselves, so a data set can stay in memory at a quarter of the size.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from redistill.errors import InputError

__all__ = ["convnet", "resnet44", "resnet50", "small_networks"]

SMALLEST_SIDE = 8


def convnet(classes: int = 10, *, shape: Sequence[int] = (1, 28, 28)) -> nn.Module:
    """Build the large MNIST network, three convolutions and two linear layers, for any pictures."""
    channels, height, width = _picture_shape(shape)
    return _picture_network(
        *_block(channels, 30, 7, nn.MaxPool2d(2)),
        *_block(30, 60, 3, nn.MaxPool2d(2)),
        *_block(60, 120, 3, nn.MaxPool2d(2, padding=1)),
        *_head(120 * (height // 8 + 1) * (width // 8 + 1), 256, classes, dropout=0.4),
    )


def resnet44(classes: int = 10, *, shape: Sequence[int] = (3, 32, 32)) -> nn.Module:
    """Build He et al.'s 44-layer CIFAR network, whose shortcuts have no parameters."""
    layers, width = _convolution(_picture_shape(shape)[0], 16, 3), 16
    for channels, stride in _stages((16, 32, 64), depths=(7, 7, 7)):
        branch = [*_convolution(width, channels, 3, stride), *_convolution(channels, channels, 3)]
        shortcut = nn.Identity() if stride == 1 else _Subsample(channels - width)
        layers.append(_Residual(nn.Sequential(*branch[:-1]), shortcut))
        width = channels
    return _picture_network(*layers, nn.AdaptiveAvgPool2d(1), *_head(width, classes))


def resnet50(classes: int = 100, *, shape: Sequence[int] = (3, 32, 32)) -> nn.Module:
    """Build the 50-layer bottleneck network, with the 3 × 3 stem that suits small pictures."""
    layers, width = _convolution(_picture_shape(shape)[0], 64, 3), 64
    for channels, stride in _stages((64, 128, 256, 512), depths=(3, 4, 6, 3)):
        branch = [
            *_convolution(width, channels, 1),
            *_convolution(channels, channels, 3, stride),
            *_convolution(channels, 4 * channels, 1),
        ]
        shortcut = [] if width == 4 * channels else _convolution(width, 4 * channels, 1, stride)
        layers.append(_Residual(nn.Sequential(*branch[:-1]), nn.Sequential(*shortcut[:-1])))
        width = 4 * channels
    return _picture_network(*layers, nn.AdaptiveAvgPool2d(1), *_head(width, classes))


def small_networks(classes: int, *, shape: Sequence[int]) -> list[nn.Module]:
    """Build N2N's two small networks, the larger first, for pictures or for flat vectors.

    Grey pictures get the supplement's MNIST pair, and others its CIFAR pair.
    """
    if len(shape) == 1:
        return [nn.Sequential(*_head(shape[0], hidden, classes)) for hidden in (32, 8)]
    channels, height, width = _picture_shape(shape)
    if channels == 1:
        # The published network pools 8 × 8 of its 9 × 9 cells.
        window = (height // 3 * 8 // 9, width // 3 * 8 // 9)
        return [
            _picture_network(
                *_block(1, 30, 7, nn.MaxPool2d(3)),
                *_block(30, 60, 3, nn.MaxPool2d(window, stride=(height, width))),
                *_head(60, 100, classes),
            ),
            _picture_network(*_block(1, 30, 7, _quarters(height, width)), *_head(120, 30, classes)),
        ]
    return [
        _picture_network(
            *_block(channels, 16, 5, nn.MaxPool2d(2)),
            *_block(16, 32, 3, _quarters(height // 2, width // 2)),
            *_head(128, 112, 64, classes),
        ),
        _picture_network(
            *_block(channels, 16, 5, _quarters(height, width)), *_head(64, 80, 56, classes)
        ),
    ]


class _Pixels(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        scaled = pictures / 255 if pictures.dtype == torch.uint8 else pictures
        return scaled.contiguous(memory_format=torch.channels_last)


class _Subsample(nn.Module):
    def __init__(self, added_channels: int) -> None:
        super().__init__()
        self.added_channels = added_channels

    def forward(self, maps: Tensor) -> Tensor:
        return F.pad(maps[:, :, ::2, ::2], (0, 0, 0, 0, 0, self.added_channels))


class _Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.branch(maps) + self.shortcut(maps))


def _picture_shape(shape: Sequence[int]) -> Sequence[int]:
    if len(shape) != 3 or min(shape[1:]) < SMALLEST_SIDE:
        raise InputError(
            f"There is no ready network for inputs of shape {tuple(shape)}. Give pictures as "
            f"(channels, height, width), at least {SMALLEST_SIDE} pixels a side, or pass your own "
            "networks; N2N takes them as N2N(small=[...])."
        )
    return shape


def _picture_network(*layers: nn.Module) -> nn.Module:
    # Convolutions and pooling are about half as fast again in this layout on a CPU.
    network = nn.Sequential(_Pixels(), *layers)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _block(inputs: int, outputs: int, kernel: int, pool: nn.Module) -> list[nn.Module]:
    # Max-pooling commutes with ReLU, and leaves it fewer values when it goes first.
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    return [convolution, pool, nn.ReLU(), nn.BatchNorm2d(outputs)]


def _quarters(height: int, width: int) -> nn.Module:
    return nn.MaxPool2d((height // 2, width // 2))


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _stages(widths: Sequence[int], *, depths: Sequence[int]) -> list[tuple[int, int]]:
    """List each block's channels and stride. Every stage but the first halves the picture."""
    return [
        (width, 2 if stage and not block else 1)
        for stage, (width, depth) in enumerate(zip(widths, depths, strict=True))
        for block in range(depth)
    ]


def _head(*sizes: int, dropout: float = 0.0) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in pairwise(sizes[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return [*layers, nn.Dropout(dropout), nn.Linear(sizes[-2], sizes[-1])]
