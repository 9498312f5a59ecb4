"""What the classifier sees: the head and the top of the stem, upright, head to the right."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from condyle_models.implant.finder import Segmenter, find_implant
from condyle_models.implant.pose import (
    Affine,
    Film,
    Pose,
    Window,
    contrast_channels,
    resample,
    shrink,
)

# About the resolution of the public films. A sharper film is reduced to it, so sharpness says
# nothing about the maker.
CROP = Window(width_px=96, height_px=128, head_px=(53, 38), px_per_radius=32)
WHOLE_FILM_PX = {"imfc-net": 171, "channel-selection": 128}


@dataclass(frozen=True)
class Implant:
    """A film on which metal is bright, and where its implant lies."""

    film: Film
    pose: Pose


def locate(film: Film, finder: Segmenter) -> Implant | None:
    seen = find_implant(film, finder)
    return Implant(1 - film if seen.inverted else film, seen.pose) if seen else None


def nudge(
    turn_rad: float, zoom: tuple[float, float], shift: tuple[float, float] = (0, 0)
) -> Affine:
    """A small change of the implant's frame."""
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    across, down = zoom
    return np.array(
        [[cos * across, -sin * down, shift[0]], [sin * across, cos * down, shift[1]], [0, 0, 1]]
    )


_PLAIN = np.eye(3)
# Seen from the side, a head overhangs neither way, and the finder may choose either. So each view
# is also taken mirrored, and its choice makes no difference.
_NUDGES = tuple(nudge(0, (side * zoom, zoom)) for zoom in (1, 1.08) for side in (1, -1))


def crop(film: Film, pose: Pose, change: Affine = _PLAIN) -> Film:
    to_film = pose.to_film() @ change @ CROP.to_frame()
    return resample(film, to_film, (CROP.width_px, CROP.height_px))


def crop_input(image: Film) -> Film:
    return contrast_channels(image, detail_px=4)


def views(implant: Implant) -> Film:
    """The inputs whose answers are averaged. The first is the plain crop."""
    film, pose = implant.film, implant.pose
    step_px = pose.radius_px / CROP.px_per_radius
    if step_px > 2:  # Reduce a hospital's film once, where each crop would do so again.
        film, to_film = shrink(film, round(max(film.shape) / step_px * 1.15))
        x, y, _ = np.linalg.solve(to_film, (*pose.head_px, 1))
        pose = replace(pose, head_px=(x, y), radius_px=pose.radius_px / to_film[0, 0])
    return np.stack([crop_input(crop(film, pose, change)) for change in _NUDGES])


def whole_film(film: Film, size_px: int, turn_rad: float = 0) -> Film:
    """What the papers' networks see: all of the film on a black square, standardised."""
    height, width = film.shape
    middle = Pose(((width - 1) / 2, (height - 1) / 2), max(height, width) / 2, turn_rad)
    window = Window(size_px, size_px, ((size_px - 1) / 2,) * 2, size_px / 2)
    to_film = middle.to_film() @ window.to_frame()
    return (resample(film, to_film, (size_px, size_px), cv2.BORDER_CONSTANT)[None] - 0.45) / 0.25


def classifier_views(implant: Implant, architecture: str) -> Film:
    if architecture in WHOLE_FILM_PX:
        return whole_film(implant.film, WHOLE_FILM_PX[architecture])[None]
    return views(implant)
