"""The two kinds of training example. Pixels are 8-bit, so that thousands fit in memory."""

from dataclasses import dataclass

import cv2

from condyle_models.knee.geometry import Array, Pose
from condyle_models.knee.views import CLOSE_UP_PX_PER_MM, upright

CLOSE_UP_PX = 272
CLOSE_UP_POSE = upright(CLOSE_UP_PX, CLOSE_UP_PX_PER_MM)


@dataclass(frozen=True)
class CloseUp:
    """A joint at `CLOSE_UP_POSE`, for the tracer."""

    pixels: Array
    outlines_mm: Array
    flexion: float


@dataclass(frozen=True)
class Scene:
    """A whole film with its knees, for the finder."""

    pixels: Array
    laterals: tuple[Pose, ...] = ()
    frontals_px: tuple[Array, ...] = ()


def to_bytes(pixels: Array) -> Array:
    return cv2.convertScaleAbs(pixels, alpha=255)
