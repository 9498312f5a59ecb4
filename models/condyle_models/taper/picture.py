"""The evidence: the views of a stem side by side, with what speaks for corrosion marked."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.imaging.photograph import Photograph, Rgb

_TILE_PX = 512
# No oxide film has this colour, so the mark cannot be taken for corrosion.
_HEAT_RGB = (0, 235, 255)
_STRONG_LOG_ODDS = 40


def tile(photograph: Photograph) -> Rgb:
    rows, columns, _ = photograph.pixels.shape
    scale = _TILE_PX / max(rows, columns)
    return photograph.resized(max(1, round(columns * scale)), max(1, round(rows * scale)))


def marked(plain: Rgb, heat: NDArray[np.float32], caption: str) -> Rgb:
    """`heat` averages to the view's log odds. The scale is fixed, so views can be compared."""
    strength = cv2.resize(heat, plain.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    strength = np.clip(strength / _STRONG_LOG_ODDS, 0, 1)
    share = 0.3 * strength[..., None]
    picture = (plain * (1 - share) + share * _HEAT_RGB).astype(np.uint8)
    outlines, _ = cv2.findContours(
        (strength > 0.4).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    cv2.polylines(picture, outlines, True, _HEAT_RGB, 1, cv2.LINE_AA)
    picture[:30] //= 3
    cv2.putText(
        picture, caption, (8, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 1, cv2.LINE_AA
    )
    return picture


def sheet(tiles: Sequence[Rgb]) -> Rgb:
    """Two to a row."""
    height_px, across = max(len(one) for one in tiles), min(2, len(tiles))
    canvas = np.zeros((-(-len(tiles) // 2) * height_px, across * _TILE_PX, 3), np.uint8)
    for index, one in enumerate(tiles):
        top, left = index // 2 * height_px, index % 2 * _TILE_PX
        canvas[top : top + one.shape[0], left : left + one.shape[1]] = one
    return canvas
