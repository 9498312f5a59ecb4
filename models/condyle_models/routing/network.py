"""The router's network: a MobileNetV4 trunk whose first layers stay as they were pretrained."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from condyle_models.routing.router import LABELS

ARCHITECTURE = "mobilenetv4_conv_small"


class RouterNetwork(nn.Module):
    """Gives logits. Out of training they are the mean over a film and its mirror image."""

    def __init__(self, *, pretrained: bool, weights: Path | None = None) -> None:
        super().__init__()
        backbone = timm.create_model(
            f"{ARCHITECTURE}.e2400_r224_in1k",
            pretrained=pretrained or weights is not None,
            pretrained_cfg_overlay={"file": weights} if weights else None,
            in_chans=1,
        )
        stem = [backbone.get_submodule(name) for name in ("conv_stem", "bn1")]
        first, *stages = backbone.get_submodule("blocks").children()
        # The layers at full resolution hold few weights and would take a third of each step.
        self.stem = nn.Sequential(*stem, first).requires_grad_(False)
        self.trunk = nn.Sequential(*stages)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * 960, len(LABELS)))

    def forward(self, views: Tensor) -> Tensor:
        if self.training:
            return self._logits(views)
        return (self._logits(views) + self._logits(views.flip(3))) / 2

    def _logits(self, views: Tensor) -> Tensor:
        # On a CPU, depthwise convolutions are slower in bfloat16 than in float32.
        with torch.autocast("cpu", enabled=False):
            features = self.trunk(self.stem.eval()(views))
            # The maximum finds a small implant in a wide film; the mean sees what surrounds it.
            pooled = torch.cat([features.mean((2, 3)), features.amax((2, 3)) / 4], 1)
            logits: Tensor = self.head(pooled)
        return logits
