"""The describer, which knows how implants can differ, and the classifier that grows from it."""

from copy import deepcopy

import timm
import torch
from torch import Tensor, nn

BACKBONE = "resnet18.a1_in1k"
_FEATURES = 256


class Describer(nn.Module):
    """A ResNet-18 without its last stage. Its output is a description of the implant's shape."""

    def __init__(self, outputs: int, *, pretrained: bool) -> None:
        super().__init__()
        resnet = dict(timm.create_model(BACKBONE, pretrained, in_chans=2).named_children())
        layers = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3")
        self.body = nn.Sequential(*(resnet[name] for name in layers))
        self.traits = nn.Linear(_FEATURES, outputs)
        self.to(memory_format=torch.channels_last)

    def forward(self, crops: Tensor) -> Tensor:
        features: Tensor = self.body(crops)
        return features.mean((2, 3))


class Classifier(nn.Module):
    """Gives the makers' logits, and the maps (n, maker, h, w) that they are the means of."""

    def __init__(self, describer: Describer, makers: int) -> None:
        super().__init__()
        self.body = deepcopy(describer.body)
        self.evidence = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(_FEATURES, makers, 1))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.evidence(self.body(crops))
        return maps.mean((2, 3)), maps
