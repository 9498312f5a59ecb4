"""What the finder learns from: drawn implants, and real ones that it has outlined itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.implant.augmentation import degrade
from condyle_models.implant.finder import Sighting, finder_input
from condyle_models.implant.pose import Film, Pose, resample, shrink
from condyle_models.implant.simulation import Placement, draw_anatomy, draw_implant

SAMPLE_PX = 96
_SCENE_PX = 192


@dataclass(frozen=True)
class Scene:
    """`layers` (h, w, 3) are the film, the head's mask and the stem's mask."""

    layers: Film
    head_px: tuple[float, float]
    radius_px: float


def drawn_scene(rng: np.random.Generator, backgrounds: Sequence[Film]) -> Scene:
    """A drawn shoulder, a real film without metal, or a blend; mostly with a drawn implant."""
    x, y = rng.uniform(0.3, 0.7) * _SCENE_PX, rng.uniform(0.15, 0.45) * _SCENE_PX
    placement = Placement((x, y), rng.uniform(0.55, 0.9), rng.uniform(-5, 70), rng.random() < 0.5)
    native = rng.random() < 0.12
    film = backdrop(rng, backgrounds, placement, _SCENE_PX, native=native)
    masks = [np.zeros_like(film)] * 2
    if not native:
        opacity, cement = rng.uniform(0.12, 1), max(0, rng.uniform(-0.6, 0.7))
        drawn = draw_implant(rng, film, placement, opacity=opacity, cement=cement)
        film, masks = drawn.film, [drawn.head_mask, drawn.stem_mask]
    return Scene(np.dstack([film, *masks]), (x, y), 23 * placement.px_per_mm)


def backdrop(
    rng: np.random.Generator,
    backgrounds: Sequence[Film],
    placement: Placement,
    size_px: int,
    *,
    native: bool,
) -> Film:
    """A square film to draw an implant into."""
    film = draw_anatomy(rng, placement, size_px, with_head=native)
    if backgrounds:
        real = cv2.resize(backgrounds[int(rng.integers(len(backgrounds)))], (size_px, size_px))
        share = rng.choice([1, rng.uniform(0, 0.7)], p=[0.7, 0.3] if native else [0.35, 0.65])
        film = share * real + (1 - share) * film
    # Unprocessed films fade from a burnt-out chest to a black arm, and the metal fades with them.
    thickness = cv2.resize(rng.random((3, 3)), film.shape, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return np.asarray(film + (1 - film) * thickness**2 * rng.uniform(0, 0.9), np.float32)


def outlined_scene(film: Film, seen: Sighting) -> Scene:
    """A real film, labelled by the finder's own close look at it."""
    small, to_film = shrink(film, min(max(film.shape), 256))
    to_masks = np.linalg.inv(seen.masks_to_film) @ to_film
    size_px = (small.shape[1], small.shape[0])
    masks = [resample(mask, to_masks, size_px, cv2.BORDER_CONSTANT) for mask in seen.masks]
    x, y, _ = np.linalg.solve(to_film, (*seen.pose.head_px, 1))
    layers = np.dstack(
        [1 - small if seen.inverted else small, *np.clip(np.array(masks) * 2 - 0.5, 0, 1)]
    )
    return Scene(layers, (x, y), seen.pose.radius_px / to_film[0, 0])


def sample(scene: Scene, rng: np.random.Generator) -> tuple[Film, Film]:
    """A randomly framed and degraded input, and its masks. Dark metal counts as no implant."""
    radius_px = np.exp(rng.uniform(np.log(4), np.log(20))) if rng.random() < 0.7 else 12
    view = Pose(
        scene.head_px, scene.radius_px / radius_px, rng.uniform(0, 2 * np.pi), rng.random() < 0.5
    )
    to_view = np.eye(3)
    to_view[:2, 2] = -rng.uniform(0.2, 0.8, 2) * SAMPLE_PX
    to_scene, size_px = view.to_film() @ to_view, (SAMPLE_PX, SAMPLE_PX)
    padded = rng.random() < 0.55
    layers = resample(
        scene.layers, to_scene, size_px, cv2.BORDER_CONSTANT if padded else cv2.BORDER_REPLICATE
    )
    image, masks = layers[..., 0].copy(), layers[..., 1:].transpose(2, 0, 1).copy()
    if padded:
        shading = cv2.resize(rng.random((4, 4), np.float32), size_px, interpolation=cv2.INTER_CUBIC)
        surround = (0, 1, rng.random(), shading.clip(0, 1) * rng.random())[rng.integers(4)]
        image = np.where(image == 0, surround, image).astype(np.float32)
    if rng.random() < 0.3:
        corner = rng.integers(0, SAMPLE_PX, 2).tolist()
        letter = chr(rng.integers(ord("A"), ord("Z") + 1))
        marker = cv2.putText(np.zeros(size_px, np.uint8), letter, corner, 0, radius_px / 25, (255,))
        image = np.maximum(image, marker / np.float32(255))
    channels = finder_input(degrade(image, rng))
    return (-channels, masks * 0) if rng.random() < 0.12 else (channels, masks)
