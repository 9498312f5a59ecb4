"""The two graders: slices pooled with attention, and a 3D ResNet-101."""

import pickle
from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from condyle_models.acl.training.finder_network import BACKBONE, convolution
from condyle_models.errors import CondyleError


class GraderNetwork(nn.Module):
    """From (batch, slice, row, column) to logits, each slice's weight, and strangeness.

    Strangeness is the Mahalanobis distance of a slab's features from those of the training slabs.
    """

    body: nn.Module
    centre: Tensor
    whitening: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("whitening", torch.eye(features))

    def read(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, each slice's weight in them, and features that describe the slab."""
        raise NotImplementedError

    def forward(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, weights, features = self.read(slabs)
        strangeness = ((features - self.centre) @ self.whitening).square().mean(1).sqrt()
        return logits, weights, strangeness

    def load_body(self, path: Path) -> None:
        """Start from a checkpoint with a ResNet's usual names, in colour or grey."""
        try:
            saved = torch.load(path, "cpu", weights_only=True)
            named = {
                k.removeprefix("module."): v for k, v in saved.get("state_dict", saved).items()
            }
            named["conv1.weight"] = named["conv1.weight"].sum(1, keepdim=True)
            wanted = self.body.state_dict().keys()
            self.body.load_state_dict({name: named[name] for name in named if name in wanted})
        except (
            OSError,
            pickle.UnpicklingError,
            EOFError,
            RuntimeError,
            LookupError,
            AttributeError,
        ) as error:
            raise CondyleError(f"{path} does not hold this network's weights: {error}") from error


class AttentionGrader(GraderNetwork):
    """The first half of a ResNet-18 reads each slice, and attention weighs the slices."""

    def __init__(self, classes: int, pretrained: bool) -> None:
        super().__init__(128)
        self.body = timm.create_model(
            BACKBONE, pretrained, in_chans=1, features_only=True, out_indices=(2,)
        )
        self.neck = nn.Sequential(convolution(128, 128, 3, stride=2), convolution(128, 128, 3))
        self.attend = nn.Sequential(nn.Linear(128, 32), nn.Tanh(), nn.Linear(32, 1))
        self.classify = nn.Sequential(nn.Dropout(0.1), nn.Linear(128, classes))
        self.to(memory_format=torch.channels_last)

    def read(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _, slices, rows, columns = slabs.shape
        maps = self.body(slabs.reshape(-1, 1, rows, columns))[0]
        features = self.neck(maps).mean((2, 3)).reshape(-1, slices, 128)
        weights = self.attend(features).softmax(1)
        # The last features keep little but the grade. The backbone's still hold noise and texture.
        textures = maps.mean((2, 3)).reshape(-1, slices, 128).mean(1)
        return self.classify((weights * features).sum(1)), weights[..., 0], textures


class VolumeGrader(GraderNetwork):
    """A ResNet-101 with 3D convolutions, and a head that brings it to the paper's size."""

    def __init__(self, classes: int, pretrained: bool, width: int = 64) -> None:
        super().__init__(512)
        channels = tuple(width * 2**stage for stage in range(4))
        self.body = inflate(
            timm.create_model(
                "resnet101.a1_in1k",
                pretrained,
                in_chans=1,
                num_classes=0,
                global_pool="",
                channels=channels,
            )
        )
        pooled = 2 * 4 * channels[-1]
        self.neck = nn.Sequential(
            nn.BatchNorm1d(pooled),
            nn.Dropout(0.25),
            nn.Linear(pooled, 512, bias=False),
            nn.ReLU(),
            nn.BatchNorm1d(512),
        )
        self.classify = nn.Sequential(nn.Dropout(0.5), nn.Linear(512, classes, bias=False))

    def read(self, slabs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # On the CPU, bfloat16 3D convolutions give NaN gradients for maps smaller than the kernel.
        with torch.autocast("cpu", enabled=False):
            maps = self.body(slabs[:, None]).flatten(2)
        features = self.neck(torch.cat([maps.amax(2), maps.mean(2)], 1))
        return (
            self.classify(features),
            torch.ones_like(slabs[:, :, 0, 0]) / slabs.shape[1],
            features,
        )


def inflate(module: nn.Module) -> nn.Module:
    """Make a 2D ResNet 3D. Each kernel is spread evenly through its new depth, so that a stack
    of equal slices gives what one slice gave. The stem keeps every slice, as video ResNets do."""
    if isinstance(module, nn.Conv2d):
        size, stride = module.kernel_size[0], module.stride[0]
        strides = (1 if module.in_channels == 1 else stride, stride, stride)
        deep = nn.Conv3d(
            module.in_channels, module.out_channels, size, strides, size // 2, bias=False
        )
        deep.weight.data = module.weight.data[:, :, None].repeat(1, 1, size, 1, 1) / size
        return deep
    if isinstance(module, nn.BatchNorm2d):
        norm = nn.BatchNorm3d(module.num_features)
        norm.load_state_dict(module.state_dict())
        return norm
    if isinstance(module, nn.MaxPool2d):
        return nn.MaxPool3d(3, 2, 1)
    for name, child in module.named_children():
        setattr(module, name, inflate(child))
    return module
