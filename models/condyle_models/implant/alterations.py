"""Ways in which one film may arrive differently, none of which may change the answer."""

from collections.abc import Callable

import cv2
import numpy as np

from condyle_models.implant.pose import Film


def enlarge(film: Film) -> Film:
    zoom = 3000 / max(film.shape)
    return np.asarray(cv2.resize(film, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))


def frame_wider(film: Film) -> Film:
    """Off centre in a field twice as long, filled with shading and grain that cannot be trimmed."""
    height, width = film.shape
    side = 2 * max(height, width)
    rng = np.random.default_rng(0)
    shading = cv2.resize(
        rng.random((6, 6), np.float32), (side, side), interpolation=cv2.INTER_CUBIC
    )
    field = 0.1 + 0.5 * shading + 0.01 * rng.standard_normal((side, side), np.float32)
    field[side // 8 : side // 8 + height, side // 3 : side // 3 + width] = film
    return np.asarray(field, np.float32)


def tilt(film: Film) -> Film:
    padded = np.pad(film, max(film.shape) // 3)
    height, width = padded.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 30, 1)
    return np.asarray(cv2.warpAffine(padded, turn, (width, height), flags=cv2.INTER_CUBIC))


ALTERATIONS: dict[str, Callable[[Film], Film]] = {
    "enlarged to 3,000 px": enlarge,
    "framed twice as wide": frame_wider,
    "mirrored": np.fliplr,
    "turned by 90°": np.rot90,
    "turned by 30°": tilt,
    "inverted": lambda film: 1 - film,
}
