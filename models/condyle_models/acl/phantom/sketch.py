"""Drawing of sagittal label sections from outlines given in millimetres."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from condyle_models.acl.phantom.anatomy import LAYERS, Anatomy, Point, Tissue

Outline = NDArray[np.float64]
"""Control points as rows of (posterior, inferior) millimetres."""

_PIXEL_MM = 0.5
_SLAB_MM = 1.5
_HALF_FIELD_MM = 110.0
_HALF_WIDTH_MM = 63.0
_LAYER_MM = 2.0


class Sketch:
    """One sagittal section. Later shapes cover earlier ones."""

    def __init__(self, labels: NDArray[np.uint8]) -> None:
        self._labels = labels

    def fill(self, tissue: Tissue, outline: ArrayLike) -> None:
        """Fill a closed outline, with its corners rounded."""
        cv2.fillPoly(self._labels, [_pixels(outline, closed=True)], (int(tissue),))

    def stroke(
        self, tissue: Tissue, path: ArrayLike, width_mm: float, *, closed: bool = False
    ) -> None:
        """Draw a band along a path; one thinner than a pixel is left out."""
        if width_mm >= _PIXEL_MM:
            pixels = [_pixels(path, closed=closed)]
            cv2.polylines(self._labels, pixels, closed, (int(tissue),), round(width_mm / _PIXEL_MM))

    def bone(self, marrow: Tissue, outline: ArrayLike) -> None:
        """Draw marrow inside a line of cortex."""
        self.fill(marrow, outline)
        self.stroke(Tissue.CORTEX, outline, 1.0, closed=True)

    def body(self, outline: ArrayLike) -> None:
        """Draw fat inside the layers that a scan chooses its skin from."""
        self.fill(Tissue.FAT, outline)
        inside = (self._labels > 0).astype(np.uint8)
        depth_mm = cv2.distanceTransform(inside, cv2.DIST_L2, 3) * _PIXEL_MM
        self._labels[:] = np.minimum(np.ceil(depth_mm / _LAYER_MM), len(LAYERS) + 1)


def stack_sketches(
    draw: Callable[[Sketch, float], None], footprints_mm: tuple[Point, Point] | None = None
) -> Anatomy:
    """Build a volume by calling `draw(sketch, lateral_mm)` for each sagittal section."""
    laterals_mm = np.arange(-_HALF_WIDTH_MM, _HALF_WIDTH_MM + _SLAB_MM, _SLAB_MM)
    side = round(2 * _HALF_FIELD_MM / _PIXEL_MM)
    labels = np.zeros((len(laterals_mm), side, side), np.uint8)
    for section, lateral_mm in zip(labels[1:-1], laterals_mm[1:-1], strict=True):
        draw(Sketch(section), float(lateral_mm))
    corner_mm = (-_HALF_WIDTH_MM, -_HALF_FIELD_MM, -_HALF_FIELD_MM)
    return Anatomy(labels, (_SLAB_MM, _PIXEL_MM, _PIXEL_MM), corner_mm, footprints_mm)


def girth(lateral_mm: float, centre_mm: float, half_width_mm: float, power: int = 2) -> float:
    """Relative size of a rounded body's section: 1 at its centre, 0 beyond its width."""
    return float(np.sqrt(max(0.0, 1 - abs((lateral_mm - centre_mm) / half_width_mm) ** power)))


def scaled(outline: ArrayLike, factor: ArrayLike, about: ArrayLike | None = None) -> Outline:
    """Scale an outline about a point, by default its own middle."""
    points = np.asarray(outline, np.float64)
    centre = points.mean(axis=0) if about is None else np.asarray(about, np.float64)
    return np.asarray(centre + (points - centre) * np.asarray(factor), np.float64)


def _pixels(outline: ArrayLike, *, closed: bool) -> NDArray[np.int32]:
    points = np.asarray(outline, np.float64)
    for _ in range(2):  # Chaikin's corner cutting
        start, end = (points, np.roll(points, -1, axis=0)) if closed else (points[:-1], points[1:])
        cut = np.stack([0.75 * start + 0.25 * end, 0.25 * start + 0.75 * end], 1).reshape(-1, 2)
        points = cut if closed else np.vstack([points[:1], cut, points[-1:]])
    return np.asarray(np.round((points + _HALF_FIELD_MM) / _PIXEL_MM), np.int32)
