"""Find the implant: segment head and stem on the whole film, then again on a close, upright cut."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.implant.pose import Affine, Film, Pose, Window, contrast_channels, shrink

Segmenter = Callable[[Film], list[Film]]
"""Takes `finder_input`s (n, 2, h, w) to one output, the masks of head and stem (n, 2, h, w)."""

CLOSE_UP = Window(width_px=64, height_px=112, head_px=(31.5, 26), px_per_radius=12)
# The network knows heads of 4 to 20 px radius. These sizes cover a tight crop up to a whole chest.
_SEARCH_SIZES_PX = (48, 96, 192)
_STRIDE_PX = 16
_CANDIDATES = 4


@dataclass(frozen=True)
class Sighting:
    """An implant found. `masks` (2, h, w) are its head and stem, placed by `masks_to_film`."""

    pose: Pose
    certainty: float
    inverted: bool
    masks: Film
    masks_to_film: Affine


def finder_input(image: Film) -> Film:
    return contrast_channels(image, detail_px=3)


def find_implant(film: Film, segment: Segmenter) -> Sighting | None:
    """The most certain implant on a film of any size, turn and polarity."""
    film, to_film = shrink(film, min(max(film.shape), 512))
    candidates = []
    for size_px in _SEARCH_SIZES_PX:
        small, small_to_film = shrink(film, size_px)
        padding = [(0, -side % _STRIDE_PX) for side in small.shape]
        channels = finder_input(np.pad(small, padding, mode="edge"))
        for inverted, masks in enumerate(segment(np.stack([channels, -channels]))[0]):
            candidates.append(_measure(masks, small_to_film, bool(inverted)))
    likeliest = sorted(filter(None, candidates), key=lambda c: -c.certainty)[:_CANDIDATES]
    closer = [_look_closer(film, candidate, segment) for candidate in likeliest]
    best = max(filter(None, closer), key=lambda c: c.certainty, default=None)
    if best is None or (best := _look_closer(film, best, segment)) is None:
        return None
    return _measure(best.masks, to_film @ best.masks_to_film, best.inverted)


def _look_closer(film: Film, seen: Sighting, segment: Segmenter) -> Sighting | None:
    channels = finder_input(CLOSE_UP.cut(film, seen.pose)) * (-1 if seen.inverted else 1)
    plain, flipped = segment(np.stack([channels, channels[..., ::-1]]))[0]
    to_film = seen.pose.to_film() @ CLOSE_UP.to_frame()
    return _measure((plain + flipped[..., ::-1]) / 2, to_film, seen.inverted)


def _measure(masks: Film, to_film: Affine, inverted: bool) -> Sighting | None:
    """The pose of the strongest head and the stem that is joined to it."""
    head = _strongest_region(masks[0], masks[0])
    if head is None:
        return None
    implant = _strongest_region(masks.sum(axis=0), head)
    if implant is None:
        return None
    stem = masks[1] * (implant > 0)
    centre, spread = _moments(*_points(head, to_film))
    # A dome's longest axis is the same from every side; its area is not.
    radius = 2 * float(np.sqrt(np.linalg.eigvalsh(spread)[-1]))

    points, weights = _points(stem, to_film)
    reach = np.linalg.norm(points - centre, axis=1) / radius
    # The shaft gives the axis: near the head the body flares to one side.
    weights = weights * np.clip(reach - 1.1, 0.02, 0.6) * (reach < 6)
    if np.count_nonzero(weights) < 4:
        return None
    middle, spread = _moments(points, weights)
    variances, axes = np.linalg.eigh(spread)
    down = axes[:, 1] if variances[1] > 3 * variances[0] else middle - centre
    down = down * np.sign(down @ (middle - centre))
    pose = Pose(
        head_px=(float(centre[0]), float(centre[1])),
        radius_px=radius,
        turn_rad=float(np.arctan2(-down[0], down[1])),
        mirrored=bool((centre - middle) @ (down[1], -down[0]) < 0),
    )
    # Both parts must be crisp, and the stem about as large as a stem is beside its head.
    certainty = _crispness(head) * _crispness(stem) * min(1.0, float(2.5 * stem.sum() / head.sum()))
    return Sighting(pose, certainty, inverted, np.stack([head, stem]), to_film)


def _strongest_region(mask: Film, votes: Film) -> Film | None:
    """The mask, kept only around the connected region that holds the most votes."""
    count, regions = cv2.connectedComponents((mask > 0.3).astype(np.uint8))
    if count < 2:
        return None
    inside = regions > 0
    strongest = 1 + np.bincount(regions[inside] - 1, votes[inside] ** 3).argmax()
    near = cv2.dilate((regions == strongest).astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.asarray(mask * near, np.float32)


def _points(mask: Film, to_film: Affine) -> tuple[Affine, Film]:
    rows, columns = np.nonzero(mask > 0)
    on_film = np.column_stack([columns, rows]) @ to_film[:2, :2].T + to_film[:2, 2]
    return on_film, mask[rows, columns]


def _moments(points: Affine, weights: NDArray[Any]) -> tuple[Affine, Affine]:
    """The weighted mean and covariance."""
    shares = weights / weights.sum(dtype=np.float64)
    mean = shares @ points
    offsets = points - mean
    return mean, (offsets.T * shares) @ offsets


def _crispness(mask: Film) -> float:
    return float((mask * mask).sum() / mask.sum())
