"""Shows a film as another hospital might have taken it, so that no class is known by its source."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from condyle_models.routing.router import Film

_MARKERS = ("L", "R", "D", "E", "LT", "RT", "LAT", "AP", "STANDING", "PORTABLE", "12")


@dataclass(frozen=True)
class Field:
    """An upright or turned rectangle on a film. `aspect` is its width over its height."""

    centre_px: tuple[float, float]
    length_px: float
    aspect: float
    turn_deg: float


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_field(
    rng: Generator, target_px: tuple[float, float], length_px: float, wander: float
) -> Field:
    """A field whose centre misses the target by up to `wander` times its length."""
    turn_deg = rng.choice([0, rng.normal(0, 15), rng.uniform(-180, 180)], p=(0.3, 0.45, 0.25))
    aspect = float(np.clip(np.exp(rng.normal(-0.2, 0.25)), 0.5, 1.5))
    x, y = target_px + rng.triangular(-1, 0, 1, 2) * wander * length_px * min(aspect, 1 / aspect)
    return Field((x, y), length_px, aspect, turn_deg)


def cut(rng: Generator, film: Film, field: Field, *, reflect: bool = False) -> Film:
    """The field's pixels. Beyond the film they are flat, smeared or, if allowed, reflected."""
    length_px = int(rng.integers(192, 256))
    width, height = round(length_px * min(1, field.aspect)), round(length_px / max(1, field.aspect))
    matrix = cv2.getRotationMatrix2D(field.centre_px, field.turn_deg, length_px / field.length_px)
    matrix[:, 2] += np.array([width, height]) / 2 - field.centre_px
    borders = (cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT)
    border = borders[rng.integers(3 if reflect else 2)]
    level = (float(rng.choice([film[::8, ::8].min(), rng.random()], p=(0.8, 0.2))),)
    pixels = cv2.warpAffine(film, matrix, (width, height), borderMode=border, borderValue=level)
    return np.asarray(pixels, np.float32)


def restage(rng: Generator, film: Film) -> Film:
    """Random processing, collimation, markers, resolution, polarity and orientation."""
    film = _process(rng, film)
    if rng.random() < 0.25:
        film = _collimate(rng, film)
    grey = np.asarray(cv2.convertScaleAbs(np.maximum(film, 0), alpha=255), np.uint8)
    for _ in range(rng.poisson(0.6)):
        corner = (int(rng.integers(grey.shape[1])), int(rng.integers(grey.shape[0])))
        text, font = str(rng.choice(_MARKERS)), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(grey, text, corner, font, log_uniform(rng, 0.2, 0.7), (255,), 1, cv2.LINE_AA)
    if rng.random() < 0.3:
        quality = int(rng.integers(35, 95))
        _, encoded = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, quality))
        grey = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    if rng.random() < 0.1:
        grey = 255 - grey
    if rng.random() < 0.35:
        grey = np.rot90(grey, int(rng.integers(1, 4)))
    return (grey[:, ::-1] if rng.random() < 0.5 else grey).astype(np.float32)


def _process(rng: Generator, film: Film) -> Film:
    """A vendor's tone curve and edge enhancement, and a detector's blur and grain."""
    low, high = np.quantile(film[::5, ::5], (0.01, 1 - 0.12 * rng.random() ** 8)).tolist()
    film = np.clip((film - low) / (high - low + 1e-3), 0, 1)
    if rng.random() < 0.55:
        # Flattening the coarse shades brings skin and bone into one window, as modern units do.
        coarse = cv2.blur(film, (int(rng.integers(7, 40)),) * 2) + 0.03
        flattened = coarse ** float(rng.uniform(0.35, 1))
        film = np.asarray(flattened + (film + 0.03 - coarse) * log_uniform(rng, 0.6, 2))
        film = np.clip((film - film[::5, ::5].min()) / (np.ptp(film[::5, ::5]) + 1e-3), 0, 1)
    shading = cv2.resize(rng.standard_normal((3, 3), np.float32), film.shape[::-1])
    film = film ** log_uniform(rng, 0.6, 1.7) * (1 + shading * rng.uniform(0, 0.15))
    sharpness = rng.random()
    if sharpness < 0.3:
        film = np.asarray(cv2.GaussianBlur(film, (0, 0), rng.uniform(0.5, 1.4)))
    elif sharpness < 0.5:
        film = film + (film - cv2.blur(film, (3, 3))) * rng.uniform(0.3, 2)
    grain = (rng.random(film.shape, np.float32) - 0.5) * log_uniform(rng, 0.002, 0.06)
    return np.asarray(film * 0.9 + 0.04 + grain, np.float32)


def _collimate(rng: Generator, film: Film) -> Film:
    """Margins that are black, white or grey, flat or with scatter."""
    margins = (rng.random(4) ** 2 * 0.3 * max(film.shape)).astype(int)
    level = float(rng.choice([0, 1, rng.random()], p=(0.5, 0.25, 0.25)))
    film = np.pad(film, margins.reshape(2, 2), constant_values=level)
    return film + (rng.random(film.shape, np.float32) - 0.5) * log_uniform(rng, 0.005, 0.06)
