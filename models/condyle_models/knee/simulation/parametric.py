"""A knee modelled from blended ellipsoids and shafts, for use where no real bones are at hand."""

from functools import cache

import cv2
import numpy as np

from condyle_models.knee.geometry import Array
from condyle_models.knee.simulation.bones import FEMUR_BOX, PATELLA_BOX, TIBIA_BOX, Bone, Box

_Axes = tuple[Array, Array, Array]
_Triple = tuple[float, float, float]

# Distance fields are smooth, so they are worked out coarsely and enlarged.
_COARSE_PITCH_MM = 2.0


@cache
def femur() -> Bone:
    axes = x, y, z = FEMUR_BOX.axes(_COARSE_PITCH_MM)
    body = _shaft(
        axes, np.clip(1 + y / 85, 0, 1) ** 2, x_mm=(-10, -7), depth=(14, 19), width=(15, 38)
    )
    body = -_blend(-body, 6 - y, 8)
    for side, front_mm in ((-1, -11.0), (1, -14.0)):
        behind = _ellipsoid(axes, (9.5, 3.5, 23.5 * side), (19.5, 19.5, 14), squareness=3)
        ahead = _ellipsoid(axes, (front_mm, -3, 14 * side), (19, 21, 19), squareness=2.5)
        below = _ellipsoid(axes, (2, 3, 22 * side), (25, 20.5, 14), squareness=3)
        body = _blend(body, _blend(_blend(behind, below, 2), ahead, 4), 5)
    notch = -_blend(0.68 * x + 0.73 * y - 1, 10 - np.abs(z), 8)
    groove = 19 + 0.035 * z**2 - np.hypot(x + 9, np.maximum(y + 5, 0)) + np.maximum(-y - 12, 0)
    groove = np.maximum(groove, x + 4)
    return _bone(FEMUR_BOX, -_blend(-body, np.minimum(notch, groove), 3))


@cache
def tibia() -> Bone:
    axes = x, y, z = TIBIA_BOX.axes(_COARSE_PITCH_MM)
    flare = np.clip(1 - (y - 8) / 70, 0, 1) ** 2.4
    body = _shaft(axes, flare, x_mm=(-9, 0), depth=(14, 25), width=(12, 37))
    body = _blend(body, _ellipsoid(axes, (-22, 34, 4), (7, 20, 10)), 6)
    plateau = 0.13 * x - 0.004 * x**2 * (z < 0) + 1 - y
    body = _blend(-_blend(-body, -plateau, 3), _ellipsoid(axes, (2, 1, 0), (11, 7, 6)), 4)
    head = np.exp(-(((y - 28) / 14) ** 2))
    fibula = _shaft((x, y, z - 33), head, x_mm=(17, 21), depth=(6, 11), width=(6, 11))
    return _bone(TIBIA_BOX, np.minimum(body, -_blend(-fibula, y - 16, 6)))


@cache
def patella() -> Bone:
    axes = x, y, z = PATELLA_BOX.axes(_COARSE_PITCH_MM)
    body = _ellipsoid(axes, (2, 0, 0), (12, 21, 22))
    facets = -_blend(8 - 0.3 * np.abs(z) - x, 17 - 0.9 * x - 0.75 * y, 2)
    return _bone(PATELLA_BOX, -_blend(-body, -facets, 2))


def _ellipsoid(axes: _Axes, centre: _Triple, radii: _Triple, squareness: float = 2) -> Array:
    """Roughly the signed distance to an ellipsoid; `squareness` flattens it from side to side."""
    x, y, z = ((axis - at) / radius for axis, at, radius in zip(axes, centre, radii, strict=True))
    return np.asarray((np.sqrt(x**2 + y**2 + np.abs(z) ** squareness) - 1) * min(radii))


def _shaft(
    axes: _Axes,
    flare: Array,
    x_mm: tuple[float, float],
    depth: tuple[float, float],
    width: tuple[float, float],
) -> Array:
    """An oval tube along y, whose centre and radii go from their first to their second value."""
    x, _, z = axes
    centre, half_depth, half_width = (a + (b - a) * flare for a, b in (x_mm, depth, width))
    return np.asarray((np.hypot((x - centre) / half_depth, z / half_width) - 1) * half_depth)


def _blend(first: Array, second: Array, fillet_mm: float) -> Array:
    """The union of two distance fields, with a fillet where they meet."""
    overlap = np.maximum(fillet_mm - np.abs(first - second), 0)
    return np.asarray(np.minimum(first, second) - overlap**2 / (4 * fillet_mm))


def _bone(box: Box, distance_mm: Array) -> Bone:
    x, y, _ = box.axes()
    fine = np.stack(
        [
            cv2.resize(layer, (x.size, y.size), interpolation=cv2.INTER_CUBIC)
            for layer in distance_mm.astype(np.float32)
        ]
    )
    return Bone.from_solid(box, np.clip(0.5 - fine / 0.6, 0, 1))
