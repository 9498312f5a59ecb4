"""The key image and the slices for the scroller."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.finder import Spot
from condyle_models.acl.volume import Pixels, Volume, resample

Picture = NDArray[np.uint8]

_PANEL_PX = 340
_CLOSE_UP_MM = 75.0
_BOX_MARGIN_MM = 4.0
_GAMMA = np.rint(255 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8)
_SCROLLER_PX = 512
_SCROLLER_BUDGET_PX = 20_000_000
_MARK = (255, 200, 60)


def key_picture(volume: Volume, spot: Spot, captions: dict[int, str]) -> Picture:
    """The first slice of `captions` whole, and the next two close up, each with the box."""
    first, *others = captions
    window = _window([volume.section(first)])
    margin_px = _BOX_MARGIN_MM / volume.pixel_mm
    whole = _panel(volume.section(first), window, 2 * _PANEL_PX, spot, margin_px)
    panels = [_caption(whole, captions[first])]
    side = round(_CLOSE_UP_MM / volume.pixel_mm)
    top, left = spot.row - side / 2, spot.column - side / 2
    moved = Spot(side / 2, side / 2, tuple(np.subtract(spot.box, (top, left, top, left))))
    for index in others[:2]:
        crop = cv2.getRectSubPix(volume.section(index), (side, side), (spot.column, spot.row))
        close_up = _panel(np.asarray(crop, np.float32), window, _PANEL_PX, moved, margin_px)
        panels.append(_caption(close_up, captions[index]))
    return np.hstack([whole, np.vstack(panels[1:])]) if len(panels) == 3 else whole


def slice_picture(pixels: Pixels, caption: str, spot: Spot | None = None) -> Picture:
    return _caption(_panel(pixels, _window([pixels]), 2 * _PANEL_PX, spot, 0), caption)


def scroller(volume: Volume) -> Iterator[Picture]:
    """Every slice under one window, smaller the more of them there are."""
    side_px = min(_SCROLLER_PX, int(np.sqrt(_SCROLLER_BUDGET_PX / len(volume))))
    scale = min(1.0, side_px / max(volume.section(0).shape))
    slices = [resample(volume.section(index), scale) for index in range(len(volume))]
    window = _window(slices)
    return (_grey(pixels, window) for pixels in slices)


def _window(slices: Sequence[Pixels]) -> tuple[float, float]:
    low, high = np.percentile([pixels[::8, ::8] for pixels in slices], (0.5, 99.7))
    return float(low), float(high - low) or 1.0


def _grey(pixels: Pixels, window: tuple[float, float]) -> Picture:
    low, width = window
    levels = cv2.addWeighted(pixels, 255 / width, pixels, 0, -255 * low / width, dtype=cv2.CV_8U)
    return np.asarray(cv2.LUT(levels, _GAMMA), np.uint8)


def _panel(
    pixels: Pixels, window: tuple[float, float], side_px: int, spot: Spot | None, margin_px: float
) -> Picture:
    scale = side_px / max(pixels.shape)
    grey = _grey(resample(pixels, scale), window)
    square = np.pad(grey, [(0, side_px - length) for length in grey.shape])
    panel = np.asarray(cv2.cvtColor(square, cv2.COLOR_GRAY2RGB), np.uint8)
    if spot:
        box = np.add(spot.box, np.multiply(margin_px, (-1, -1, 1, 1))) * scale
        top, left, bottom, right = box.round().astype(int).tolist()
        cv2.rectangle(panel, (left, top), (right, bottom), _MARK, 2)
    return panel


def _caption(panel: Picture, caption: str) -> Picture:
    (width, _), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)
    panel[:28, : width + 16] //= 4
    cv2.putText(panel, caption, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _MARK, 1, cv2.LINE_AA)
    return panel
