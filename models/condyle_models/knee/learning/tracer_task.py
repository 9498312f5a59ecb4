"""The tracer's batches and loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from condyle_models.knee import geometry, views
from condyle_models.knee.geometry import RAY_ANGLES, Array, Pose, direction, nudge
from condyle_models.knee.learning import augment
from condyle_models.knee.learning.examples import CLOSE_UP_POSE, CloseUp
from condyle_models.knee.tracer import SUMMARY_UNITS

BATCH = 24
_EDGE_BLUR_MM = 0.4
_METAL_MM2 = 40
_REAL_SHARE = 0.3
_LOST_SHARE = 0.06
_GRID_ANGLES = np.arctan2(views.POLAR_GRID_MM[0, :, 1], views.POLAR_GRID_MM[0, :, 0])


@dataclass(frozen=True)
class TracerBatches:
    """Draws simulated close-ups, and real ones once there are outlines for them."""

    simulated: Sequence[CloseUp]
    textures: Sequence[Array]
    real: Sequence[CloseUp] = ()

    def __call__(self, rng: np.random.Generator) -> list[Array]:
        return [
            np.stack(parts) for parts in zip(*(self._one(rng) for _ in range(BATCH)), strict=True)
        ]

    def _one(self, rng: np.random.Generator) -> tuple[Array, ...]:
        is_real = bool(self.real) and rng.random() < _REAL_SHARE
        pool = self.real if is_real else self.simulated
        example = pool[int(rng.integers(len(pool)))]
        pixels = example.pixels.astype(np.float32) / 255
        if self.real and rng.random() < _LOST_SHARE:
            return _lost(pixels, rng)
        if rng.random() < 0.5:
            pixels = augment.overlay(
                pixels, self.textures[int(rng.integers(len(self.textures)))], rng
            )
        metal_mm2, margin_mm = 0.0, np.inf
        if rng.random() < 0.09:
            pixels, metal_mm2 = augment.implant(pixels, CLOSE_UP_POSE, rng)
        if rng.random() < 0.15:
            normal, margin_mm = direction(rng.uniform(0, 2 * np.pi)), rng.uniform(-18, 30)
            at_mm = (_joint_points(example) @ normal).max() + margin_mm
            pixels = augment.shutter(pixels, CLOSE_UP_POSE, normal, at_mm, rng)
        pixels = augment.degrade(pixels, rng, coarsest=1.6 if is_real else 2.4)

        # The first look starts from the finder's rough pose, and later ones from the tracer's own.
        error = rng.choice([0.35, 1.0], p=[0.65, 0.35])
        shift_mm, zoom, turn = (
            rng.normal(0, 4.5 * error, 2),
            rng.normal(0, 0.11 * error),
            rng.normal(0, 0.2 * error),
        )
        truth = nudge(shift_mm, np.exp(zoom), turn)
        stretch, shear = rng.normal(0, 0.035, 2)
        truth = truth.after(Pose(np.array([[1 + stretch, shear, 0], [0, 1 - stretch, 0]])))
        waves = rng.normal(0, 0.012, (3, 1)), rng.uniform(0, 2 * np.pi, (3, 1))

        def bulge(angles: Array) -> Array:
            """A smooth change of shape: there are few femora to learn from."""
            return np.asarray(
                1 + (waves[0] * np.cos([[2], [3], [5]] * angles + waves[1])).sum(axis=0)
            )

        grid_mm = views.POLAR_GRID_MM * bulge(_GRID_ANGLES)[:, None].astype(np.float32)
        unrolled = views.unroll(pixels, CLOSE_UP_POSE.after(truth.inverse()), grid_mm)
        radii_mm = geometry.ray_radii(truth.to_pixels(example.outlines_mm)) / bulge(RAY_ANGLES)
        gaps_mm = geometry.offsets(example.outlines_mm)
        summary = np.array([*shift_mm, zoom, turn, example.flexion, *gaps_mm]) / SUMMARY_UNITS
        flags = np.clip([metal_mm2 / _METAL_MM2 - 0.5, 0.5 - margin_mm / 8], 0, 1)
        return tuple(
            a.astype(np.float32) for a in (unrolled, np.sort(radii_mm, axis=0), summary, flags)
        )


def tracer_loss(
    network: nn.Module, unrolled: Tensor, radii_mm: Tensor, summary: Tensor, flags: Tensor
) -> Tensor:
    logits, said = network(unrolled)
    bins_mm = torch.as_tensor(views.RADII_MM, dtype=torch.float32, device=logits.device)
    posed = (radii_mm.amax(dim=(1, 2)) > 0).float()
    misses = (bins_mm - radii_mm[..., None]) / _EDGE_BLUR_MM * posed[:, None, None, None]
    wanted = torch.softmax(-0.5 * misses**2, dim=-1)
    edges = -(wanted * logits.log_softmax(dim=-1)).sum(dim=-1).mean(dim=(1, 2))
    errors = functional.smooth_l1_loss(said[:, :-2], summary, reduction="none", beta=0.1)
    errors = errors * posed[:, None]
    visible = 1 - flags.amax(dim=1)
    outlines = (visible * (edges + 0.4 * errors[:, -2:].sum(dim=1))).mean()
    hazards = functional.binary_cross_entropy_with_logits(said[:, -2:], flags)
    total: Tensor = outlines + 1.2 * errors[:, :-2].mean() + 2 * hazards
    return total


def _lost(pixels: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """A view from a hopeless pose. With radii of 0 it asks for no edge, and for no alarm either."""
    way = direction(rng.uniform(0, 2 * np.pi))
    if rng.random() < 0.5:
        wrong = Pose.of(way * rng.uniform(0, 15), 1, direction(rng.uniform(0, 7)), mirrored=True)
    else:
        wrong = nudge(way * rng.uniform(25, 35), 0.6, rng.uniform(0, 2 * np.pi))
    unrolled = views.unroll(augment.degrade(pixels, rng, coarsest=2), CLOSE_UP_POSE.after(wrong))
    blanks = (
        np.zeros(shape, np.float32) for shape in ((2, len(RAY_ANGLES)), len(SUMMARY_UNITS), 2)
    )
    return unrolled.astype(np.float32), *blanks


def _joint_points(example: CloseUp) -> Array:
    """What must be on the film: the condyles, the tibial plateau and the patella's middle."""
    points = example.outlines_mm.reshape(-1, 2)
    ways = direction(
        np.array([np.pi / 2 - example.flexion, geometry.patella_angle(example.flexion)])
    )
    return np.vstack([points, ways * ((points @ ways.T).max(axis=0) + 8)[:, None]])
