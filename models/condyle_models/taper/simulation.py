"""Rendered microscope photographs of tapers, scored by Goldberg's criteria.

| Score | Share of the surface |
|---|---|
| 1 | None is corroded |
| 2 | Under 30% is discoloured or dull |
| 3 | Over 30% is discoloured or dull, or under 10% has black debris or pits |
| 4 | Over 10% has black debris or pits |
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from condyle_models.imaging.photograph import Rgb
from condyle_models.taper.statement import MILD, SEVERE, SIDES_OF_A_TAPER

Field = NDArray[np.float32]

# An oxide film turns from straw through brown and purple to blue as it thickens.
_OXIDE_RGB = np.array(
    [(0.95, 0.85, 0.6), (0.78, 0.58, 0.36), (0.58, 0.44, 0.5), (0.46, 0.56, 0.72)]
)
_BACKDROPS_RGB = ((0.04, 0.04, 0.05), (0.2, 0.2, 0.21), (0.75, 0.75, 0.73), (0.1, 0.2, 0.36))


@dataclass(frozen=True)
class Damage:
    """Shares of the surface that one view shows."""

    discoloured: float = 0
    black: float = 0

    @property
    def goldberg(self) -> int:
        if self.black:
            return 4 if self.black > 0.1 else 3
        return 3 if self.discoloured > 0.3 else 2 if self.discoloured else 1

    @property
    def label(self) -> str:
        return SEVERE if self.goldberg > 2 else MILD


@dataclass(frozen=True)
class _Setup:
    """What the views of a stem share. Lengths are in halves of the picture's side."""

    radius: float
    half_length: float
    groove_pitch: float
    groove_depth: float
    metal_rgb: Field
    backdrop_rgb: Field
    glare: float
    quarter_turns: int


def draw_stem(rng: Generator, goldberg: int, size_px: int = 600) -> list[tuple[Rgb, Damage]]:
    """Four views, in no order. One has this score, and the others have it or a lower one."""
    setup = _Setup(
        radius=rng.uniform(0.68, 0.95),
        half_length=rng.uniform(0.68, 0.92),
        groove_pitch=rng.uniform(0.018, 0.04),
        groove_depth=rng.choice([0.01, rng.uniform(0.06, 0.2)]),
        metal_rgb=(rng.uniform(0.6, 0.85) * rng.normal(1, 0.007, 3)).astype(np.float32),
        backdrop_rgb=(rng.choice(_BACKDROPS_RGB) * rng.uniform(0.7, 1.2)).astype(np.float32),
        glare=rng.choice([0.12, rng.uniform(0.3, 0.9)], p=(0.7, 0.3)),
        quarter_turns=int(rng.integers(4)),
    )
    lower = rng.choice(3, SIDES_OF_A_TAPER - 1, p=(0.55, 0.35, 0.1))
    scores = rng.permutation([goldberg, *np.maximum(1, goldberg - lower)])
    damages = [_damage(rng, score) for score in scores]
    return [(_photograph(rng, setup, damage, size_px), damage) for damage in damages]


def _damage(rng: Generator, goldberg: int) -> Damage:
    if goldberg <= 2:
        return Damage(rng.uniform(0.02, 0.3) * (goldberg - 1))
    if goldberg == 4:
        return Damage(rng.uniform(0.3, 0.8), rng.uniform(0.11, 0.4))
    if rng.random() < 0.5:
        return Damage(rng.uniform(0.31, 0.8))
    return Damage(rng.uniform(0.1, 0.6), rng.uniform(0.01, 0.1))


def _photograph(rng: Generator, setup: _Setup, damage: Damage, size_px: int) -> Rgb:
    y, x = np.mgrid[-1 : 1 : size_px * 1j, -1 : 1 : size_px * 1j].astype(np.float32)
    tilt, (right, down) = float(rng.normal(0, 0.03)), rng.normal(0, 0.03, 2).tolist()
    x, y = x + tilt * y + right, y - tilt * x + down
    chamfer = np.maximum(0, 0.05 - setup.half_length - y)
    on_neck = y > setup.half_length
    # A 12/14 taper widens by a twentieth of its length on each side.
    radius = np.where(on_neck, 0.84 * setup.radius, setup.radius + 0.05 * y - chamfer)
    across = np.clip(x / radius, -1, 1)
    metal = (np.abs(x) < radius) & (y > -setup.half_length)
    facing = np.sqrt(1 - across**2)

    grooves = np.sin((y - 0.03 * facing) * (2 * np.pi / setup.groove_pitch))
    finish = 1 + setup.groove_depth * grooves * ~on_neck + 0.035 * _noise(rng, size_px, 12, 200)
    finish += _scratches(rng, size_px) - 0.3 * (chamfer > 0)
    shadow = 1 - 0.6 * on_neck * np.exp(-12 * np.abs(y - setup.half_length))
    lamp = float(rng.normal(0, 0.2))
    diffuse = 0.3 + 0.6 * facing + 0.06 * np.cos(across * rng.uniform(5, 11) + rng.uniform(0, 6))
    shine = setup.glare * np.exp(-(((across - lamp) / rng.uniform(0.06, 0.18)) ** 2))

    tint, gloss = _corrosion(rng, damage, metal & ~on_neck, y)
    lit = ((diffuse + shine * gloss) * finish * shadow).astype(np.float32)
    backdrop = (1 + 0.05 * _noise(rng, size_px, 4, 4))[..., None] * setup.backdrop_rgb
    scene = np.where(metal[..., None], lit[..., None] * setup.metal_rgb * tint, backdrop)
    blur_px = rng.uniform(0.5, 1.2) * size_px / 600
    scene = np.asarray(cv2.GaussianBlur(scene, (0, 0), blur_px), np.float32)
    scene *= (rng.uniform(0.85, 1.15) * rng.normal((1.01, 1, 0.99), 0.012)).astype(np.float32)
    scene += 0.008 * rng.standard_normal(scene.shape, np.float32)
    return np.ascontiguousarray(np.rot90(255 * scene.clip(0, 1), setup.quarter_turns), np.uint8)


def _corrosion(
    rng: Generator, damage: Damage, surface: NDArray[np.bool_], y: Field
) -> tuple[Field, Field]:
    """What the surface's colour (row, column, RGB) and its gloss are multiplied by."""
    size_px = len(y)

    def covering(field: Field, share: float, sharpness: float) -> Field:
        if not share:
            return np.zeros_like(field)
        level = float(np.quantile(field[surface][::7], 1 - share))
        return np.asarray(np.clip(0.5 + sharpness * (field - level), 0, 1) * surface)

    # Fluid enters at the mouth of the junction, and creeps around it along the grooves.
    attack = (
        _noise(rng, size_px, 4, 7) + 0.45 * _noise(rng, size_px, 10, 24) + rng.uniform(0, 2) * y
    )
    attack += 0.2 * _noise(rng, size_px, 40, 110)
    stained = covering(attack, damage.discoloured, 1.6)[..., None]
    black = covering(attack + 0.55 * _noise(rng, size_px, 70, 90), damage.black, 3)[..., None]

    thickness = rng.uniform(0.3, 2) + 0.5 * _noise(rng, size_px, 6, 12)
    shades = [np.interp(thickness, range(len(_OXIDE_RGB)), channel) for channel in _OXIDE_RGB.T]
    dullness = rng.uniform(0, 0.7)
    film = np.dstack(shades).astype(np.float32) * (1 - dullness) + 0.66 * dullness
    tint = (1 + stained * (film - 1)) * (1 - rng.uniform(0.75, 0.92) * black)
    return tint, (1 - 0.8 * stained[..., 0]) * (1 - black[..., 0])


def _scratches(rng: Generator, size_px: int) -> Field:
    """Taking the head off leaves marks, which are no corrosion."""
    marks = np.zeros((size_px, size_px), np.float32)
    for _ in range(rng.integers(12)):
        start = rng.uniform(0, size_px, 2)
        ends = np.array([start, start + rng.normal(0, (0.03, 0.12)) * size_px], np.int32)
        cv2.polylines(marks, [ends], False, (rng.normal(0.05, 0.2),), max(1, size_px // 400))
    return marks


def _noise(rng: Generator, size_px: int, across: int, along: int) -> Field:
    cells = rng.standard_normal((along, across), np.float32)
    return np.asarray(cv2.resize(cells, (size_px,) * 2, interpolation=cv2.INTER_CUBIC), np.float32)
