"""The finder and the tracer."""

from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.knee import views
from condyle_models.knee.geometry import RAY_ANGLES

FINDER_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
FINDER_CHANNELS = 9
SUMMARY_VALUES = 9


def _conv(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, kernel: int = 3
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            _conv(width, width), nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class _Rise(nn.Module):
    """One step up a feature pyramid."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.merge = _conv(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged: Tensor = self.merge(
            fine + functional.interpolate(self.narrow(coarse), scale_factor=2)
        )
        return merged


class FinderNetwork(nn.Module):
    """From a survey to the maps that `finder.Finder` reads."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            FINDER_BACKBONE, pretrained, features_only=True, out_indices=(2, 3, 4), in_chans=1
        )
        self.middle, self.fine = _Rise(960, 96), _Rise(96, 64)
        self.head = nn.Conv2d(64, FINDER_CHANNELS, 1)

    def forward(self, surveys: Tensor) -> Tensor:
        fine, middle, coarse = self.backbone(surveys)
        maps: Tensor = self.head(self.fine(self.middle(coarse, middle), fine))
        return maps.float()


class TracerNetwork(nn.Module):
    """From unrolled condyles to edge logits (edge, ray, radius) and the summary of the joint.

    The two edges of a ray are the inner and the outer, not the medial and the lateral: which
    condyle is which is often more than a film shows.
    """

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 64, 96, 128)
        self.stem = _conv(2, widths[0], (1, 2), kernel=5)
        self.place = nn.Parameter(
            torch.zeros(1, widths[2], len(views.RADII_MM) // 4, len(views.ANGLES) // 8)
        )
        self.falls = nn.ModuleList(
            nn.Sequential(_conv(a, b, 2), _Residual(b)) for a, b in pairwise(widths)
        )
        cells = len(views.RADII_MM) // 16 * (len(views.ANGLES) // 32)
        self.whole = nn.Sequential(
            _conv(widths[-1], 48, kernel=1), nn.Flatten(), nn.Linear(48 * cells, 192), nn.ReLU()
        )
        self.summary = nn.Linear(192, SUMMARY_VALUES)
        self.advice = nn.Linear(192, widths[-1])
        self.rises = nn.ModuleList(_Rise(widths[i], widths[i - 1]) for i in (4, 3, 2))
        self.edges = nn.Conv2d(widths[1], 4, 3, padding=1)

    def forward(self, unrolled: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.stem(unrolled)]
        for depth, fall in enumerate(self.falls):
            features = levels[-1]
            levels.append(
                fall(features + self.place.to(features.dtype) if depth == 2 else features)
            )
        whole = self.whole(levels[-1])
        features = levels.pop() + self.advice(whole)[..., None, None]
        for rise in self.rises:
            features = rise(features, levels.pop())
        rays = self.edges(features)[..., views.FIRST_RAY : views.FIRST_RAY + len(RAY_ANGLES)]
        # Each cell answers for two radii, which restores the input's half millimetre.
        logits = rays.unflatten(1, (2, 2)).permute(0, 1, 4, 3, 2).flatten(3)
        return logits.float(), self.summary(whole).float()
