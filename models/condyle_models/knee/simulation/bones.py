"""Bones as volumes, and their shadows along a beam.

Volumes are indexed (z, y, x) in nominal millimetres: x posterior, y distal, z lateral. Each holds
three tissues on its last axis, so that a cached shadow can still be given any bone quality.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from condyle_models.knee.geometry import Array, Pose

PITCH_MM = 0.5
SLICE_MM = 1.0
_MARGIN_MM = 14
# Shafts are carried on past their box, so that no slanted beam sees them end.
_RUN_ON_MM = 70
_NOTCH_HALF_WIDTH_MM = 6


@dataclass(frozen=True)
class Box:
    """The extent of a volume, which is centred on z = 0."""

    x_mm: tuple[int, int]
    y_mm: tuple[int, int]
    half_width_mm: int

    def axes(self, pitch_mm: float = PITCH_MM) -> tuple[Array, Array, Array]:
        """The voxel centres' x, y and z, shaped to broadcast over the volume."""
        x = np.arange(*self.x_mm, pitch_mm, dtype=np.float32) + (pitch_mm - PITCH_MM) / 2
        y = np.arange(*self.y_mm, pitch_mm, dtype=np.float32) + (pitch_mm - PITCH_MM) / 2
        z = np.arange(-self.half_width_mm, self.half_width_mm + 1, SLICE_MM, dtype=np.float32)
        return x[None, None], y[None, :, None], z[:, None, None]


FEMUR_BOX = Box((-44, 40), (-104, 36), 46)
"""About the middle of the condyles."""
TIBIA_BOX = Box((-40, 52), (-16, 112), 54)
"""About the middle of the plateau; it holds the fibula too."""
PATELLA_BOX = Box((-18, 18), (-28, 28), 28)


@dataclass(frozen=True)
class Shadow:
    """Path lengths in mm through spongy bone, subchondral plate and cortex, on the last axis."""

    paths_mm: Array
    pose: Pose


@dataclass(frozen=True)
class Beam:
    """The direction of the X-rays through a bone. `spread` is the cone's magnification per mm."""

    rotation_deg: float = 0.0
    tilt_deg: float = 0.0
    spread: float = 0.0

    def matrix(self) -> Array:
        about_y = cv2.Rodrigues(np.radians([0.0, self.rotation_deg, 0.0]))[0]
        about_x = cv2.Rodrigues(np.radians([-self.tilt_deg, 0.0, 0.0]))[0]
        return np.asarray(about_x @ about_y)


@dataclass(frozen=True)
class Bone:
    box: Box
    tissues: Array

    @classmethod
    def from_solid(cls, box: Box, solid: Array) -> Self:
        """Give an inside to a solid, whose voxels run from 0 (outside) to 1.

        Surface models have no cortex, so it is grown inwards: thin under the cartilage, thick
        along the shaft, and thick in hollows. The hollows draw the roof of the notch (Blumensaat's
        line) and the floor of the trochlea, as they do on a real film.
        """
        _, y, _ = box.axes()
        shaft = np.clip((np.abs(y) - 18) / 62, 0, 1)
        near, mid = _blur(solid, 0.6), _blur(solid, 1.6)
        wide = _blur(mid, 3.0)
        hollow = np.clip((wide - mid * 0.55 - 0.17) * 9, 0, 1)
        skin = np.clip((1 - near) * 3, 0, 1)
        cortex = skin * np.maximum(hollow, np.clip((np.abs(y) - 10) / 20, 0, 1) * 0.6)
        cortex += np.clip((0.42 + 0.42 * shaft - wide) * 9, 0, 1) * np.sqrt(shaft)
        spongy = (1 - 0.65 * shaft) * (1 - 0.5 * wide**3)
        layers = [solid * 255 * layer for layer in (spongy, skin, np.minimum(cortex, 1))]
        tissues = np.stack([layer.astype(np.uint8) for layer in layers], axis=-1)
        rows = round(_RUN_ON_MM / PITCH_MM)
        return cls(box, np.pad(tissues, ((0, 0), (rows, rows), (0, 0), (0, 0)), mode="edge"))

    def slabs(self, beam: Beam) -> tuple[Shadow, Shadow, Shadow]:
        """The shadows of the medial, middle and lateral parts, by summing warped slices."""
        (left, right), (top, bottom) = self.box.x_mm, self.box.y_mm
        origin_px = (_MARGIN_MM - np.array([left, top])) / PITCH_MM
        width, height = (
            round((n + 2 * _MARGIN_MM) / PITCH_MM) for n in (right - left, bottom - top)
        )
        sums = np.zeros((3, height, width, 3), np.uint16)
        turn = beam.matrix()
        for z, layer in zip(self.box.axes()[2].ravel(), self.tissues, strict=True):
            part = (1 + beam.spread * z) * turn[:2]
            shift_px = (part[:, :2] @ (left, top - _RUN_ON_MM) + part[:, 2] * z) / PITCH_MM
            onto_film = np.column_stack([part[:, :2], shift_px + origin_px])
            slab = int(z > -_NOTCH_HALF_WIDTH_MM) + int(z >= _NOTCH_HALF_WIDTH_MM)
            sums[slab] += cv2.warpAffine(layer, onto_film, (width, height))
        pose = Pose(np.column_stack([np.eye(2) / PITCH_MM, origin_px]))
        medial, centre, lateral = sums * np.float32(SLICE_MM / 255 / turn[2, 2])
        return Shadow(medial, pose), Shadow(centre, pose), Shadow(lateral, pose)

    def shadow(self, beam: Beam) -> Shadow:
        medial, centre, lateral = self.slabs(beam)
        return Shadow(medial.paths_mm + centre.paths_mm + lateral.paths_mm, medial.pose)


def _blur(volume: Array, sigma_mm: float) -> Array:
    edge = cv2.BORDER_REPLICATE
    flat = np.stack(
        [cv2.GaussianBlur(layer, (0, 0), sigma_mm / PITCH_MM, borderType=edge) for layer in volume]
    ).reshape(len(volume), -1)
    kernel = cv2.getGaussianKernel(2 * round(2.5 * sigma_mm / SLICE_MM) + 1, sigma_mm / SLICE_MM)
    return cv2.sepFilter2D(flat, -1, np.ones(1), kernel, borderType=edge).reshape(volume.shape)
