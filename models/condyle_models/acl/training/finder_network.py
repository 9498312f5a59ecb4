"""The finder's network: half a ResNet-18 that maps the ligament and the bones around it."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "resnet18.a1_in1k"
MAPS = 4
"""The ligament, the femur and the tibia, then the PCL, which only teaches what the ACL is not."""

_WIDTH = 64


class FinderNetwork(nn.Module):
    """From (batch, 1, rows, columns) to logits at half that resolution."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            BACKBONE, pretrained, in_chans=1, features_only=True, out_indices=(2, 3)
        )
        # The first layers keep the filters that photographs taught them: tuned on phantoms,
        # they would learn the phantoms' textures.
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad = not (
                pretrained and name.startswith(("conv1", "bn1", "layer1"))
            )
        self.near = convolution(128, _WIDTH, 1)
        self.far = convolution(256, _WIDTH, 1)
        self.head = nn.Sequential(
            convolution(_WIDTH, _WIDTH, 3),
            convolution(_WIDTH, _WIDTH, 3),
            nn.Conv2d(_WIDTH, 16 * MAPS, 1),
            nn.PixelShuffle(4),
        )
        self.prior = nn.Parameter(torch.tensor([-4.0, -2.0, -2.0, -4.0]).view(1, MAPS, 1, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, slices: Tensor) -> Tensor:
        near, far = self.encoder(slices)
        context = functional.interpolate(self.far(far), near.shape[2:], mode="bilinear")
        logits: Tensor = self.head(self.near(near) + context) + self.prior
        return logits


def finder_loss(network: nn.Module, slices: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy on every map, and Dice on the ligament, which covers under 1% of a slice."""
    logits = network(slices).float()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    found, ligament = logits[:, 0].sigmoid(), truth[:, 0]
    dice = (2 * (found * ligament).sum() + 1) / (found.sum() + ligament.sum() + 1)
    weights = logits.new_tensor([12.0, 2.0, 2.0, 4.0])
    loss: Tensor = (entropy.mean((0, 2, 3)) * weights).sum() + 0.5 * (1 - dice)
    return loss


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
