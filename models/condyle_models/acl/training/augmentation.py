"""Random changes to a training slab, which is (slice, row, column) with values from 0 to 1."""

import cv2
import numpy as np

from condyle_models.acl.volume import Pixels


def jostle(rng: np.random.Generator, slab: Pixels) -> Pixels:
    """The default grader's changes: what differs between knees, scanners and finder's guesses."""
    side = slab.shape[-1]
    affine = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 5), rng.uniform(0.9, 1.12))
    matrix = np.vstack([affine, (0, 0, 1)], dtype=np.float64)
    matrix[:2, 2] += rng.normal(0, 0.025 * side, 2)
    slab = _transform(slab, matrix) ** rng.uniform(0.75, 1.3)
    if rng.random() < 0.5:
        slab = slab[::-1]  # The other knee.
    if rng.random() < 0.5:
        slab = slab + rng.uniform(-0.8, 1.2) * (slab - _blur(slab, 5, 1.0))
    return _add_noise(rng, slab, 0.025 * rng.random() ** 2)


def as_in_paper(rng: np.random.Generator, slab: Pixels, *, shape: float, tone: float) -> Pixels:
    """The paper's eight changes at its magnitudes; `shape` and `tone` are the chance of each."""
    side = slab.shape[-1]
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    moves = (
        rng.uniform(-0.25, 0.25, (4, 2)),  # warp
        rng.uniform(-0.25, 0.25) * (square[:, ::-1] - 0.5) * (1, 0),  # shear
        rng.uniform(-0.25, 0.25) * np.array([(1, 0), (-1, 0), (0, 0), (0, 0)]),  # trapezoid
    )
    for move in moves:
        if rng.random() < shape:
            moved = (square + move).astype(np.float32)
            slab = _transform(slab, cv2.getPerspectiveTransform(square * side, moved * side))
    if rng.random() < shape:
        slab = np.flip(slab, tuple(np.flatnonzero(rng.random(3) < 0.5)))
        slab = slab.swapaxes(1, 2) if rng.random() < 0.5 else slab
    if rng.random() < tone:
        slab = np.clip(slab + rng.choice(np.linspace(-0.3, 0.3, 25)), 0, 1)
    if rng.random() < tone:
        slab = np.clip(slab * rng.choice(np.linspace(0.7, 2.0, 25)), 0, 1)
    if rng.random() < tone:
        slab = _add_noise(rng, slab, rng.uniform(0.01, 0.1))
    if rng.random() < tone:
        slab = _blur(slab, int(rng.choice([5, 7, 9, 11])), 0.5)
    return np.asarray(slab, np.float32)


def _transform(slab: Pixels, matrix: cv2.typing.MatLike) -> Pixels:
    size, border = slab.shape[1:], cv2.BORDER_REPLICATE
    return np.array(
        [cv2.warpPerspective(s, matrix, size, borderMode=border) for s in slab], np.float32
    )


def _blur(slab: Pixels, kernel_px: int, sigma_px: float) -> Pixels:
    return np.array(
        [cv2.GaussianBlur(s, (kernel_px, kernel_px), sigma_px) for s in slab], np.float32
    )


def _add_noise(rng: np.random.Generator, slab: Pixels, deviation: float) -> Pixels:
    return np.asarray(
        np.abs(slab + deviation * rng.standard_normal(slab.shape, np.float32)), np.float32
    )
