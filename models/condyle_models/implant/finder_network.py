"""The finder's network: a small U-Net."""

import torch
from torch import nn
from torch.nn import functional


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class FinderNetwork(nn.Module):
    """Masks of head and stem, at the size of an input whose sides are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        widths, depths = (2, 16, 32, 48, 80), (0, 1, 1, 3)
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(a, b, 2), *(_convolution(b, b) for _ in range(depth)))
            for a, b, depth in zip(widths, widths[1:], depths, strict=False)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(widths[i + 1], widths[i], 1) for i in (3, 2, 1))
        self.up = nn.ModuleList(_convolution(widths[i], widths[i]) for i in (3, 2, 1))
        self.masks = nn.Conv2d(widths[1], 2 * 4, 1)
        # Few pixels are metal.
        self.masks.bias = nn.Parameter(torch.full((2 * 4,), -3.0))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.logits(inputs).sigmoid()

    def logits(self, features: torch.Tensor) -> torch.Tensor:
        skips = []
        for stage in self.down:
            skips.append(features)
            features = stage(features)
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            features = stage(
                functional.interpolate(narrow(features), scale_factor=2.0) + skips.pop()
            )
        return functional.pixel_shuffle(self.masks(features), 2)


def mask_loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, plus a Dice term for each image so that small implants count as much."""
    logits = logits.float()
    found = logits.sigmoid()
    dice = (2 * (found * masks).sum((2, 3)) + 10) / ((found + masks).sum((2, 3)) + 10)
    return 5 * functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()
