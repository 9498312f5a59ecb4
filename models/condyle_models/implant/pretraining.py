"""Teach the describer to read the design of drawn implants: holes, fins, collar, flare and so on.

A few hundred real films are too few to learn what to look at. Drawn ones are without number.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from condyle_models.implant.augmentation import training_view
from condyle_models.implant.finder_samples import backdrop
from condyle_models.implant.networks import Describer
from condyle_models.implant.pose import Film, Pose
from condyle_models.implant.prosthesis import MOST_HOLES, Design
from condyle_models.implant.simulation import Placement, draw_implant
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit

_STEPS, _BATCH, _BACKDROPS = 14000, 16, 2000
_FILM_PX = 160
_PLACEMENT = Placement(neck_px=(74, 46), px_per_mm=1.3, turn_deg=0, mirrored=False)


def train_describer(backgrounds: Sequence[Film], request: TrainingRequest) -> Describer:
    """`request.init_weights`, the `describer.pt` of an earlier run, saves the training."""
    rng = np.random.default_rng(request.seed)
    typical = np.array([Design.random(rng).traits() for _ in range(1000)])
    mean, spread = typical.mean(axis=0), typical.std(axis=0)
    torch.manual_seed(request.seed)
    pretrained = request.pretrained and not request.init_weights
    describer = Describer(MOST_HOLES + 1 + len(mean) + 1, pretrained=pretrained)
    if request.init_weights:
        describer.load_state_dict(torch.load(request.init_weights, "cpu")["network"])
        return describer.eval()
    backdrops = [
        backdrop(rng, backgrounds, _PLACEMENT, _FILM_PX, native=False)
        for _ in range(max(_BATCH, round(_BACKDROPS * min(request.effort, 1))))
    ]

    def draw(rng: np.random.Generator) -> list[Film]:
        lessons = [_lesson(backdrops[i], rng) for i in rng.integers(len(backdrops), size=_BATCH)]
        crops, designs, profiles = zip(*lessons, strict=True)
        traits = (np.array([design.traits() for design in designs]) - mean) / spread
        targets = np.column_stack([traits, profiles]).astype(np.float32)
        return [np.stack(crops), targets, np.array([design.holes for design in designs])]

    task = Task("describer", draw, _loss, fingerprint=f"{len(backgrounds)} {pretrained}")
    steps = max(1, round(_STEPS * request.effort))
    fit(describer, task, Schedule(steps, learning_rate=3e-3, seed=request.seed), request.work)
    return describer


def _lesson(film: Film, rng: np.random.Generator) -> tuple[Film, Design, float]:
    """A crop, its design, and how nearly it is seen in profile."""
    version_deg = rng.normal(0, 35) if rng.random() < 0.6 else rng.uniform(-90, 90)
    opacity, cement = rng.uniform(0.12, 1), max(0, rng.uniform(-0.8, 0.6))
    drawn = draw_implant(
        rng, film, _PLACEMENT, version_deg=version_deg, opacity=opacity, cement=cement
    )
    pose = Pose(drawn.head_px, drawn.design.head_mm * _PLACEMENT.px_per_mm)
    return (
        training_view(drawn.film, pose, rng),
        drawn.design,
        3 * np.cos(np.radians(version_deg)) - 2,
    )


def _loss(describer: Describer, crops: Tensor, traits: Tensor, holes: Tensor) -> Tensor:
    outputs = describer.traits(describer(crops)).float()
    counted, measured = outputs[:, : MOST_HOLES + 1], outputs[:, MOST_HOLES + 1 :]
    return 2 * functional.mse_loss(measured, traits) + 0.4 * functional.cross_entropy(
        counted, holes
    )
