"""The networks of two papers on the public films, for comparison. Both see the whole film.

Like our classifier they return a tuple that begins with the logits; they have no heat map.
"""

from typing import Self

import timm
import torch
from torch import Tensor, nn

_POOLED_FILTERS, _BRANCH_FEATURES = 50, 64


class PooledBranch(nn.Module):
    """IFC-Net or MFC-Net: a backbone whose average pooling is replaced by a convolution."""

    def __init__(self, backbone: str, makers: int, size_px: int, *, pretrained: bool) -> None:
        super().__init__()
        body = timm.create_model(backbone, pretrained, in_chans=1, num_classes=0, global_pool="")
        _, channels, side, _ = body.eval()(torch.zeros(1, 1, size_px, size_px)).shape
        self.features = nn.Sequential(
            body,
            nn.Conv2d(channels, _POOLED_FILTERS, side, padding="same"),
            nn.BatchNorm2d(_POOLED_FILTERS),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(_POOLED_FILTERS * side * side, _BRANCH_FEATURES),
            nn.ReLU(),
        )
        self.makers = nn.Linear(_BRANCH_FEATURES, makers)
        self.to(memory_format=torch.channels_last)

    def forward(self, films: Tensor) -> tuple[Tensor]:
        return (self.makers(self.features(films)),)


class ImfcNet(nn.Module):
    """IMFC-Net: two branches that are trained first and frozen, and a joint perceptron."""

    def __init__(self, makers: int, size_px: int, *, pretrained: bool) -> None:
        super().__init__()
        backbones = {"ifc": "inception_v3.tv_in1k", "mfc": "mobilenetv2_100.ra_in1k"}
        self.branches = nn.ModuleDict(
            {
                part: PooledBranch(backbone, makers, size_px, pretrained=pretrained)
                for part, backbone in backbones.items()
            }
        )
        width = _BRANCH_FEATURES
        self.joint = nn.Sequential(
            nn.Linear(2 * width, width), nn.Linear(width, width), nn.Linear(width, makers)
        )

    def train(self, mode: bool = True) -> Self:
        """Frozen branches keep their batch statistics too."""
        super().train(mode)
        self.branches.eval()
        return self

    def forward(self, films: Tensor) -> tuple[Tensor]:
        features = [branch.get_submodule("features")(films) for branch in self.branches.values()]
        return (self.joint(torch.cat(features, dim=1)),)


class ChannelSelectionNet(nn.Module):
    """The channel-selection CNN, for films of 128 px.

    The paper gives three columns of three convolutions, two poolings and a dense layer, and a
    selection layer that standardises each channel's score against all channels'. It does not give
    kernel sizes or strides: its sizes ("64 x 64 cores") are read here as numbers of filters.
    """

    def __init__(self, makers: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(1, 64, 5, 2, 2), nn.ReLU(), nn.MaxPool2d(2))
        self.columns = nn.ModuleList(
            [_column((32, 16), 500), _column((16, 8, 4), 100), _column((32, 16, 8), 100)]
        )
        self.selection = nn.LayerNorm(700, elementwise_affine=False)
        self.makers = nn.Linear(700, makers)

    def forward(self, films: Tensor) -> tuple[Tensor]:
        shared = self.first(films)
        scores = torch.cat([column(shared) for column in self.columns], dim=1)
        return (self.makers(self.selection(scores)),)


def _column(filters: tuple[int, ...], outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index, (before, after) in enumerate(zip((64, *filters), filters, strict=False)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU()]
        if index < len(filters) - 1:
            layers.append(nn.MaxPool2d(2))
    side = 32 >> (len(filters) - 1)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(filters[-1] * side * side, outputs))
