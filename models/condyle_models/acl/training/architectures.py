"""What `--arch` chooses between: a network, the slab that it sees, and its stages of training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from condyle_models.acl.slab import View
from condyle_models.acl.training.augmentation import as_in_paper, jostle
from condyle_models.acl.training.grader_networks import AttentionGrader, GraderNetwork, VolumeGrader
from condyle_models.acl.volume import Pixels


@dataclass(frozen=True)
class Stage:
    """One cycle of the learning rate.

    Attributes:
        body_rate: The share of the learning rate that the backbone gets; 0 freezes it.
        scale: The size of the slices, against the view's.
        least_slabs: A small data set is passed through until this many slabs have been drawn.
    """

    name: str
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float
    augment: Callable[[np.random.Generator, Pixels], Pixels]
    body_rate: float = 1.0
    scale: float = 1.0
    least_slabs: int = 0


@dataclass(frozen=True)
class Architecture:
    """A grader and how it is trained.

    Attributes:
        build: Takes the number of classes, and whether to fetch pretrained weights.
        margin_px: Kept on each side of a training slab, for augmentation to move into view.
        metric: Chooses the checkpoint of each stage, on the validation patients.
    """

    description: str
    build: Callable[[int, bool], GraderNetwork]
    view: View
    margin_px: int
    stages: tuple[Stage, ...]
    metric: Literal["loss", "accuracy"]

    @property
    def stored_view(self) -> View:
        return replace(self.view, side_px=self.view.side_px + 2 * self.margin_px)


ATTENTION = Architecture(
    description="ResNet-18 to its second stage on 7 slices around the ligament, attention pooling",
    build=AttentionGrader,
    view=View(slices=7, step_mm=2.5, side_px=96, pixel_mm=0.65),
    margin_px=8,
    stages=(Stage("whole", 3, 16, 2e-3, 0.05, jostle, body_rate=0.5, least_slabs=13_500),),
    metric="loss",
)

_OFTEN = partial(as_in_paper, shape=0.1, tone=0.2)
_SELDOM = partial(as_in_paper, shape=0.02, tone=0.05)

# The paper gives neither its learning rates nor how many of the 50 epochs freeze the body.
PAPER = Architecture(
    description="3D ResNet-101 on 20 × 224 × 224",
    build=VolumeGrader,
    view=View(slices=20, step_mm=3.0, side_px=224, pixel_mm=0.7),
    margin_px=0,
    stages=(
        Stage("coarse", 30, 60, 1e-3, 0.0, _OFTEN, scale=0.5),
        Stage("head", 5, 8, 1e-3, 1e-4, _SELDOM, body_rate=0.0),
        Stage("fine", 45, 8, 1e-4, 1e-4, _SELDOM, body_rate=0.1),
    ),
    metric="accuracy",
)

ARCHITECTURES = {"attention": ATTENTION, "resnet3d-101": PAPER}
