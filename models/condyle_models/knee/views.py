"""What the two networks are shown, in training and in service."""

from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.knee.geometry import RAY_ANGLES, RAY_STEP_DEG, Array, Pose, direction, resample

SURVEY_PX = 160
SURVEY_STRIDE = 8

CLOSE_UP_PX_PER_MM = 2.0
RADII_MM = np.arange(3, 59, 0.5)
COLUMNS_PER_RAY = 4
# A full turn, with its seam in the shaft, where there is no outline to follow.
ANGLES = np.radians(np.arange(-117, 243, RAY_STEP_DEG / COLUMNS_PER_RAY))
FIRST_RAY = int(np.abs(ANGLES - RAY_ANGLES[0]).argmin()) // COLUMNS_PER_RAY
_HALF_COLUMNS = (ANGLES[:, None] + np.array([-0.25, 0.25]) * (ANGLES[1] - ANGLES[0])).ravel()
POLAR_GRID_MM = (RADII_MM[:, None, None] * direction(_HALF_COLUMNS)).astype(np.float32)


@dataclass(frozen=True)
class View:
    """An image, and the map onto its pixels from the coordinates it was made from."""

    pixels: Array
    pose: Pose


def survey(film: Array) -> View:
    """The whole film, centred in a small square."""
    scale = SURVEY_PX / max(film.shape)
    # Even sides leave equal margins, so that a mirrored film gives the mirrored survey.
    size = np.maximum(2 * np.round(np.array(film.shape[::-1]) * scale / 2), 2).astype(int)
    small = cv2.resize(film, size.tolist(), interpolation=cv2.INTER_AREA)
    margin = (SURVEY_PX - size) // 2
    pixels = np.pad((small - small.mean()) / (small.std() + 0.01), margin[::-1, None])
    zoom = size / film.shape[::-1]
    return View(pixels, Pose(np.column_stack([np.diag(zoom), margin + (zoom - 1) / 2])))


def upright(side_px: int, px_per_mm: float) -> Pose:
    """The pose of a knee that faces left in the middle of a square."""
    return Pose.of(np.full(2, (side_px - 1) / 2), px_per_mm, np.array([0.0, 1.0]), mirrored=False)


def close_up(film: Array, pose: Pose, side_px: int = 320) -> View:
    """The joint, turned upright, flipped to face left and brought to one size."""
    target = upright(side_px, CLOSE_UP_PX_PER_MM)
    return View(resample(film, pose.after(target.inverse()), (side_px, side_px)), target)


def unroll(pixels: Array, pose: Pose, grid_mm: Array = POLAR_GRID_MM) -> Array:
    """The condyles in polar form, as (channel, radius, angle).

    Their outlines become nearly level lines, sampled finely across and coarsely along, so a
    network needs a third of the pixels that a square crop would. One channel keeps the tones, for
    metal and shutters; the other evens out local contrast, which vendors treat so differently.
    """
    at_px = cv2.transform(grid_mm, pose.matrix)
    fine = cv2.remap(pixels, at_px[..., 0], at_px[..., 1], cv2.INTER_LINEAR)
    polar = (fine[:, ::2] + fine[:, 1::2]) / 2
    detail = polar - cv2.blur(cv2.blur(polar, (7, 13)), (7, 13))
    strength = np.abs(detail)
    strength = cv2.blur(strength, (21, 33)) + 0.5 * strength.mean() + 1e-4
    tones = (polar - polar[:48].mean()) / (polar.std() + 0.01)
    return np.stack([tones, np.tanh(detail / (4 * strength)) * 4])
