"""The evidence: the film with the region that was read, beside a close-up with its heat map."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.implant.crops import CROP, Implant
from condyle_models.implant.pose import Film, resample

_ZOOM = 4
_FRAME_RGB = (80, 200, 255)
_HEAT_RGB = (255, 110, 0)


def draw_evidence(
    film: NDArray[np.uint8], implant: Implant, heat: Film | None
) -> NDArray[np.uint8]:
    """`heat` is the classifier's map for its likeliest maker, over the crop."""
    width_px, height_px = CROP.width_px * _ZOOM, CROP.height_px * _ZOOM
    to_film = implant.pose.to_film() @ CROP.to_frame()
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (CROP.width_px, CROP.height_px)
    outline = (corners @ to_film[:2, :2].T + to_film[:2, 2]) * len(film) / len(implant.film)
    picture = cv2.cvtColor(film, cv2.COLOR_GRAY2RGB)
    cv2.polylines(picture, [outline.astype(np.int32)], True, _FRAME_RGB, 2, cv2.LINE_AA)

    to_close_up = to_film @ np.diag([1 / _ZOOM, 1 / _ZOOM, 1])
    close_up = resample(implant.film, to_close_up, (width_px, height_px), cv2.BORDER_CONSTANT)
    grey = cv2.convertScaleAbs(close_up, alpha=255 / max(float(close_up.max()), 1e-3))
    plain = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    column = np.vstack([plain] if heat is None else [plain, _tinted(plain, heat)])
    if implant.pose.mirrored:  # As it is, the close-up would show the other shoulder.
        column = cv2.flip(column, 1)
    canvas = np.zeros((max(len(picture), len(column)), picture.shape[1] + width_px, 3), np.uint8)
    top_px = (len(canvas) - len(picture)) // 2
    canvas[top_px : top_px + len(picture), :-width_px] = picture
    canvas[: len(column), -width_px:] = column
    return canvas


def _tinted(panel: NDArray[Any], heat: Film) -> NDArray[Any]:
    """Colour the parts that speak for the maker more than the crop does on average."""
    above = cv2.resize(heat - heat.mean(), panel.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    share = 0.6 * np.maximum(above, 0) / max(above.max(), np.float32(1e-6))
    tint = cv2.merge([np.full(share.shape, level, np.uint8) for level in _HEAT_RGB])
    return cv2.blendLinear(panel, tint, 1 - share, share)
