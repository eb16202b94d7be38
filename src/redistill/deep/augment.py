"""The usual augmentation of small photographs, a batch at a time."""

import torch
from torch import Tensor
from torch.nn import functional as F


def shift_and_mirror(pictures: Tensor) -> Tensor:
    """Move each picture by up to an eighth of its side, and mirror half of them left to right."""
    count, _, height, width = pictures.shape
    margin, device = min(height, width) // 8, pictures.device
    offsets = torch.randint(2 * margin + 1, (2, count, 1), device=device)
    down = offsets[0] + torch.arange(height, device=device)
    across = offsets[1] + torch.arange(width, device=device)
    across = torch.where(torch.rand(count, 1, device=device) < 0.5, across.flip(1), across)
    each = torch.arange(count, device=device)[:, None, None]
    padded = F.pad(pictures, [margin] * 4)
    return padded[each, :, down[:, :, None], across[:, None, :]].permute(0, 3, 1, 2)
