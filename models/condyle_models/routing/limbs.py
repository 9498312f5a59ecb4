"""The thigh and shin of a lateral knee film, found and moved to make other examinations of it."""

import cv2
import numpy as np

from condyle_models.routing.router import Film

_RIGID_DEG = 28


def find_limbs(film: Film, knee_px: tuple[float, float]) -> tuple[float, float]:
    """The ways that the two shafts leave the knee (0 right, 90 down), the upper one first."""
    reach_px = 0.3 * max(film.shape)
    rays = cv2.warpPolar(film, (32, 360), knee_px, reach_px, cv2.WARP_FILL_OUTLIERS)
    brightness = np.median(rays[:, 10:], axis=1)
    first = int(brightness.argmax())
    apart_deg = np.abs((np.arange(360) - first + 180) % 360 - 180)
    second = int(np.where(apart_deg > 2 * _RIGID_DEG, brightness, -1).argmax())
    thigh_deg, shin_deg = sorted((first, second), key=lambda way: np.sin(np.radians(way)))
    return thigh_deg, shin_deg


def straighten(film: Film, knee_px: tuple[float, float], flexion_deg: float) -> Film:
    """Swing the shin about the knee. Each shaft keeps its shape; the tissue between them gives."""
    thigh_deg, shin_deg = find_limbs(film, knee_px)
    bend_deg = (shin_deg - thigh_deg + 180) % 360 - 180
    if abs(bend_deg) >= 180 - flexion_deg:
        return film
    rigid = np.array([-_RIGID_DEG, _RIGID_DEG])
    swing_deg = np.copysign(180 - flexion_deg, bend_deg) - bend_deg
    y, x = np.indices(film.shape, np.float32) - np.array(knee_px[::-1], np.float32).reshape(2, 1, 1)
    radius, way_deg = cv2.cartToPolar(x, y, angleInDegrees=True)
    knots = np.concatenate([thigh_deg + rigid, shin_deg + swing_deg + rigid])
    swings = np.interp(np.arange(361), knots, [0, 0, swing_deg, swing_deg], period=360)
    way_deg -= swings.astype(np.float32)[way_deg.astype(np.intp)]
    x, y = cv2.polarToCart(radius, way_deg, angleInDegrees=True)
    x, y = x + float(knee_px[0]), y + float(knee_px[1])
    return np.asarray(cv2.remap(film, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
