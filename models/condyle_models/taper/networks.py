"""The describer and the graders. All take RGB levels from 0 to 255.

A grader gives the log odds of `severe`, and a map (n, row, column) whose mean they are.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_FEATURES = 96
_PAPER_FILTERS, _PAPER_HEAT_CELLS = 32, 30


def _standardised(levels: Tensor) -> Tensor:
    """Near enough to ImageNet's means and deviations."""
    return (levels - 115) / 58


def _stages(pretrained: bool) -> nn.Sequential:
    """The backbone as far as a stride of 16. Corrosion is colour and texture, and no object."""
    parts = dict(timm.create_model(BACKBONE, pretrained).named_children())
    return nn.Sequential(parts["conv_stem"], parts["bn1"], *list(parts["blocks"].children())[:3])


class Describer(nn.Module):
    """The mean and the spread of each feature of the last two stages."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        stages = _stages(pretrained)
        self.early, self.late = stages[:-1], stages[-1]

    def forward(self, views: Tensor) -> Tensor:
        early = self.early(_standardised(views))
        maps = (early, self.late(early))
        return torch.cat([part for one in maps for part in (one.mean((2, 3)), one.std((2, 3)))], 1)


class MobileGrader(nn.Module):
    """Averages local evidence, as Goldberg's scale adds up shares of the surface."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.body = _stages(pretrained)
        self.evidence = nn.Conv2d(_FEATURES, 1, 1)
        nn.init.zeros_(self.evidence.weight)
        self.to(memory_format=torch.channels_last)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        heat = self.evidence(self.body(_standardised(views)))[:, 0].float()
        return heat.mean((1, 2)), heat


class SingleConvolution(nn.Module):
    """Codirenzi, Lanting and Teeter, doi:10.1177/09544119231177834, figure 3.

    A softmax of two classes depends only on the difference of their weights, so the fully
    connected layer is kept as that difference, in the shape of its input.
    """

    def __init__(self, side_px: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(3, _PAPER_FILTERS, 3, padding=1),
            nn.BatchNorm2d(_PAPER_FILTERS),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2, stride=1),
        )
        self.connected = nn.Parameter(torch.empty(_PAPER_FILTERS, side_px - 1, side_px - 1))
        nn.init.normal_(self.connected, std=self.connected.numel() ** -0.5)
        self.bias = nn.Parameter(torch.zeros(1))
        self._side_px = side_px

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        terms = (self.body(_standardised(views)) * self.connected).sum(1, keepdim=True)
        terms = functional.pad(terms, (0, 1, 0, 1)) * self._side_px**2 + self.bias
        heat = functional.avg_pool2d(terms, self._side_px // _PAPER_HEAT_CELLS)[:, 0]
        return terms.mean((1, 2, 3)), heat
