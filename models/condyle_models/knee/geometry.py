"""The femur's frame on a film, and the offsets between two condyle outlines drawn in it.

The frame's origin is the middle of the condyles; x points posteriorly and y distally. Its unit is
the *nominal millimetre*: the length that would be a millimetre if the condyles were of average
depth. Networks work in that unit, so they need no pixel size.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Facing = Literal["left", "right"]

NOMINAL_DEPTH_MM = 62.0
"""Front-to-back depth of the average pair of condyles."""
NOMINAL_SEPARATION_MM = 47.0
"""Distance between the crests of the two condyles, on that same femur."""
POSTERIOR_RADIUS_MM = 29.0
DISTAL_RADIUS_MM = 24.0
"""The origin lies this far from the mean posterior and distal tangents of the condyles."""

RAY_STEP_DEG = 9
RAY_ANGLES = np.radians(np.arange(-27, 154, RAY_STEP_DEG))
"""Rays along which outlines are stated: from behind (0), round the distal surface, to the front."""


def direction(angle: Array | float) -> Array:
    """Unit vectors at angles in radians, with x and y on the last axis."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


@dataclass(frozen=True)
class Pose:
    """Where the femur's frame lies on an image, as the 2 x 3 map from the frame to pixels."""

    matrix: Array

    @classmethod
    def of(cls, centre_px: Array, px_per_mm: float, distal: Array, *, mirrored: bool) -> Self:
        """Build a pose from its parts. An upright knee that is not mirrored faces left."""
        down = distal / np.linalg.norm(distal)
        back = np.array([down[1], -down[0]]) * (-1 if mirrored else 1)
        return cls(np.column_stack([back * px_per_mm, down * px_per_mm, centre_px]))

    @property
    def centre_px(self) -> Array:
        return self.matrix[:, 2]

    @property
    def px_per_mm(self) -> float:
        """Pixels to a nominal millimetre."""
        return float(np.sqrt(abs(np.linalg.det(self.matrix[:, :2]))))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:, :2]) < 0)

    def to_pixels(self, points_mm: Array) -> Array:
        return np.asarray(points_mm @ self.matrix[:, :2].T + self.centre_px)

    def heading(self, angle: float) -> Array:
        """The unit vector on the image for an angle in the frame."""
        return np.asarray(self.matrix[:, :2] @ direction(angle) / self.px_per_mm)

    def inverse(self) -> "Pose":
        return Pose(cv2.invertAffineTransform(self.matrix))

    def after(self, inner: "Pose") -> "Pose":
        """The map that applies `inner` first and then this one."""
        return Pose(self.matrix @ np.vstack([inner.matrix, [0, 0, 1]]))


def nudge(shift_mm: Array, scale: float = 1.0, turn: float = 0.0) -> Pose:
    """A small change of frame."""
    return Pose.of(shift_mm, scale, direction(np.pi / 2 + turn), mirrored=False)


def resample(
    image: Array, view: Pose, size_px: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Array:
    """The (width, height) image whose pixel p shows `image` at `view(p)`, without aliasing."""
    while view.px_per_mm > 1.6:
        image = cv2.pyrDown(image)
        view = Pose(view.matrix / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, view.matrix, size_px, flags=flags, borderMode=border)


def outline_points(radii_mm: Array) -> Array:
    """The points of outlines that are given as a radius on each ray."""
    return np.asarray(radii_mm[..., None] * direction(RAY_ANGLES))


def tangents(outlines_mm: Array) -> Array:
    """How far back and how far down each outline reaches: (..., points, 2) to (..., 2)."""
    return np.asarray(outlines_mm.max(axis=-2))


def offsets(outlines_mm: Array) -> Array:
    """The unsigned posterior and distal gaps between the tangents of two outlines."""
    first, second = tangents(outlines_mm)
    return np.asarray(np.abs(first - second))


def middle(outlines_mm: Array) -> Array:
    """Where the frame's origin belongs, given two outlines."""
    return np.asarray(tangents(outlines_mm).mean(axis=0) - (POSTERIOR_RADIUS_MM, DISTAL_RADIUS_MM))


def patella_angle(flexion: float) -> float:
    """The way from the origin to the patella, which slides round the condyles as the knee bends."""
    return float(np.radians(192) - 0.72 * flexion)


def ray_radii(outlines_mm: Array) -> Array:
    """Where each ray meets each outline, whose points run the same way round as the rays."""
    x, y = np.moveaxis(outlines_mm, -1, 0)
    angles = np.maximum.accumulate(np.unwrap(np.arctan2(y, x)), axis=-1)
    pairs = zip(angles, np.hypot(x, y), strict=True)
    return np.stack([np.interp(RAY_ANGLES, *pair) for pair in pairs])


def facing(pose: Pose, flexion: float) -> Facing:
    """The side of the image that the patella is on.

    Where it is nearly straight above or below the condyles, as on a film turned on its side, this
    is the side it would be on with the femur pointing up.
    """
    across = pose.heading(patella_angle(flexion))[0]
    on_right = across > 0 if abs(across) > 0.4 else pose.mirrored
    return "right" if on_right else "left"
