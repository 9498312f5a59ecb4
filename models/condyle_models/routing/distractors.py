"""Pictures that are no radiographs: noise, pages, patterns and the statistics of photographs."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from condyle_models.routing.router import Film
from condyle_models.routing.staging import log_uniform

_SIDE_PX = 256


def draw_distractor(rng: Generator) -> Film:
    return (_noise, _page, _rings, _clutter, _clutter)[rng.integers(5)](rng)


def _noise(rng: Generator) -> Film:
    cells = [round(log_uniform(rng, 2, _SIDE_PX))] * 2
    noise = rng.random(cells, np.float32)
    smoothing = (cv2.INTER_NEAREST, cv2.INTER_CUBIC)[rng.integers(2)]
    return np.asarray(cv2.resize(noise, (_SIDE_PX,) * 2, interpolation=smoothing), np.float32)


def _page(rng: Generator) -> Film:
    paper = int(rng.choice([0, 255]))
    page = np.full((_SIDE_PX, _SIDE_PX), paper, np.uint8)
    size, letters = log_uniform(rng, 0.15, 1), list(string.ascii_letters + string.digits + " " * 12)
    for y in range(20, _SIDE_PX, round(size * rng.uniform(32, 80))):
        line = "".join(rng.choice(letters, rng.integers(3, 70)))
        cv2.putText(page, line, (12, y), cv2.FONT_HERSHEY_SIMPLEX, size, (255 - paper,))
    return page.astype(np.float32) / np.float32(255)


def _rings(rng: Generator) -> Film:
    """From a ramp or a single glow to a fine grating."""
    y, x = np.mgrid[:_SIDE_PX, :_SIDE_PX] / _SIDE_PX - rng.normal(0.5, 1, (2, 1, 1))
    return np.asarray(0.5 + np.cos(np.hypot(x, y) * log_uniform(rng, 1, 150)) / 2, np.float32)


def _clutter(rng: Generator) -> Film:
    """Overlapping shapes of all sizes: a few make a phantom, and hundreds resemble a photograph."""
    canvas = np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
    sizes = np.sort(3 * 35 ** rng.random(round(log_uniform(rng, 2, 250))))[::-1]
    for size_px in sizes:
        centre, shade = rng.normal(_SIDE_PX / 2, _SIDE_PX / 4, 2), (int(rng.integers(30, 256)),)
        if rng.random() < 0.5:
            axes = (2 * size_px, 2 * size_px * rng.uniform(0.1, 1))
            cv2.ellipse(canvas, (tuple(centre), axes, rng.uniform(0, 180)), shade, -1)
        else:
            cv2.fillPoly(canvas, [rng.normal(centre, size_px, (4, 2)).astype(np.int32)], shade)
    return np.asarray(canvas / 255 * (1 - _noise(rng) * rng.uniform(0, 0.5)), np.float32)
