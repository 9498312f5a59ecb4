"""The finder's batches and loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.knee import views
from condyle_models.knee.finder import CELLS_PX
from condyle_models.knee.geometry import Array, Pose, direction, resample
from condyle_models.knee.learning import augment
from condyle_models.knee.learning.examples import Scene

BATCH = 32
_FIELD_PX = 1.5 * views.SURVEY_PX
_HEAT_SIGMA_PX = 7.0


@dataclass(frozen=True)
class FinderBatches:
    """Draws from each pool of scenes with its share, and frames the scene anew."""

    pools: Sequence[Sequence[Scene]]
    shares: Sequence[float]

    def __call__(self, rng: np.random.Generator) -> list[Array]:
        pools = [self.pools[i] for i in rng.choice(len(self.pools), BATCH, p=self.shares)]
        examples = [_example(pool[int(rng.integers(len(pool)))], rng) for pool in pools]
        return [np.stack(parts).astype(np.float32) for parts in zip(*examples, strict=True)]


def finder_loss(network: nn.Module, surveys: Tensor, wanted: Tensor) -> Tensor:
    maps = network(surveys)
    heat = wanted[:, :2]
    # Quality focal loss: the many cells that are already right count for little.
    surprise = functional.binary_cross_entropy_with_logits(maps[:, :2], heat, reduction="none")
    found: Tensor = (surprise * (maps[:, :2].sigmoid() - heat) ** 2).sum() / len(maps)
    weights = heat[:, :1] ** 2
    errors = functional.smooth_l1_loss(maps[:, 2:], wanted[:, 2:], reduction="none", beta=0.05)
    emphasis = torch.tensor([0.7, 0.7, 2, 1, 1, 0.5, 0.5], device=maps.device)[:, None, None]
    posed: Tensor = (errors * emphasis * weights).sum() / (weights.sum() + 1)
    return found + posed


def _example(scene: Scene, rng: np.random.Generator) -> tuple[Array, Array]:
    field, size_px = _frame(scene, rng)
    pixels = resample(scene.pixels, field, size_px).astype(np.float32) / 255
    laterals = [field.inverse().after(pose) for pose in scene.laterals]
    if laterals and rng.random() < 0.08:
        pixels, _ = augment.implant(pixels, laterals[0], rng)
    centred = Pose.of(np.array(size_px) / 2, 1, direction(np.pi / 2), mirrored=False)
    for _ in range(rng.poisson(0.6)):
        normal = direction(rng.integers(4) * np.pi / 2 + rng.normal(0, 0.12))
        knees = [pose.centre_px for pose in laterals]
        knees += [field.inverse().to_pixels(point) for point in scene.frontals_px]
        clear = max([(knee - centred.centre_px) @ normal + 14 for knee in knees] + [30])
        pixels = augment.shutter(pixels, centred, normal, clear + rng.uniform(0, 70), rng)
    view = views.survey(augment.degrade(pixels, rng, coarsest=1.5))
    onto_survey = view.pose.after(field.inverse())

    def heat(point_px: Array) -> tuple[Array, Array]:
        inside = field.inverse().to_pixels(point_px)
        away_px = onto_survey.to_pixels(point_px)[:, None, None] - CELLS_PX
        bell = np.exp(-0.5 * (away_px**2).sum(axis=0) / _HEAT_SIGMA_PX**2)
        return bell / max(bell.max(), 0.5) * ((inside > 0) & (inside < size_px)).all(), away_px

    wanted = np.zeros((9, *CELLS_PX.shape[1:]))
    for point in scene.frontals_px:
        wanted[1] = np.maximum(wanted[1], heat(point)[0])
    for lateral in scene.laterals:
        bell, away_px = heat(lateral.centre_px)
        pose, own = onto_survey.after(lateral), bell > wanted[0]
        wanted[0, own] = bell[own]
        wanted[2:4, own] = away_px[:, own] / views.SURVEY_STRIDE
        wanted[4:, own] = np.c_[
            [np.log(pose.px_per_mm), *pose.heading(np.pi / 2), *pose.heading(0)]
        ]
    return view.pixels[None], wanted


def _frame(scene: Scene, rng: np.random.Generator) -> tuple[Pose, tuple[int, int]]:
    """A field at random: the map from its pixels to the scene's, and its size."""
    longest = max(scene.pixels.shape)
    side = longest * np.exp(rng.uniform(np.log(0.33), np.log(1.1)))
    shape = rng.permutation([1, rng.uniform(0.5, 1)])
    knees = [pose.centre_px for pose in scene.laterals] + list(scene.frontals_px)
    centre = np.array(scene.pixels.shape[::-1]) / 2
    if knees and (side < 0.8 * longest or rng.random() < 0.5):
        centre = knees[rng.integers(len(knees))]
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.2 else rng.normal(0, 0.25)
    turn += rng.choice(4, p=[0.61, 0.15, 0.09, 0.15]) * np.pi / 2
    size_px = (shape * _FIELD_PX).round()
    field = Pose.of(
        centre, side / _FIELD_PX, direction(np.pi / 2 + turn), mirrored=rng.random() < 0.5
    )
    anchor_px = size_px * (0.5 + np.clip(rng.normal(0, 0.17, 2), -0.46, 0.46))
    return field.after(Pose(np.column_stack([np.eye(2), -anchor_px]))), (
        int(size_px[0]),
        int(size_px[1]),
    )
