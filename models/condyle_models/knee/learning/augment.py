"""What hospitals, detectors and surgeons do to a film. Applied alike to real and simulated ones."""

import cv2
import numpy as np

from condyle_models.knee.geometry import Array, Pose, direction
from condyle_models.knee.learning.examples import to_bytes

_CONDYLES_RADIUS_MM = 26


def degrade(pixels: Array, rng: np.random.Generator, coarsest: float) -> Array:
    """Change tone, sharpness, noise and compression, with pixels up to `coarsest` times larger."""
    size = pixels.shape[::-1]
    shrink = 1 / rng.uniform(1, coarsest) if rng.random() < 0.6 else 1.0
    image = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 0.9))
    if rng.random() < 0.4:
        image = image + (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 3))) * rng.uniform(
            0, 1.5
        )
    if rng.random() < 0.5:
        image = image + rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 0.015)
    shading = cv2.resize(rng.standard_normal((3, 3), np.float32), image.shape[::-1])
    image = to_bytes(np.maximum(image * (1 + 0.08 * shading), 0))
    if rng.random() < 0.15:
        image = cv2.createCLAHE(rng.uniform(1, 4), (3, 3)).apply(image)
    knots = np.append(0, np.exp(rng.normal(0, 0.35, 5)).cumsum())
    curve = np.interp(np.linspace(0, 5, 256), range(6), knots / knots[-1]) ** np.exp(
        rng.normal(0, 0.25)
    )
    image = cv2.LUT(image, to_bytes(curve * rng.uniform(0.6, 1.1)))
    if rng.random() < 0.35:
        packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))))[
            1
        ]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return cv2.resize(image.astype(np.float32) / 255, size)


def overlay(pixels: Array, other: Array, rng: np.random.Generator) -> Array:
    """Add the fine detail of part of a real film: the grain and clutter that no simulator has."""
    side = int(min(other.shape) * rng.uniform(0.35, 0.7))
    top, left = (int((length - side) * rng.uniform(0.25, 0.75)) for length in other.shape)
    part = np.rot90(other[top : top + side, left : left + side], int(rng.integers(4)))
    part = cv2.resize(part.astype(np.float32), pixels.shape[::-1])
    detail, own = (image - cv2.blur(image, (15, 15)) for image in (part, pixels))
    share = np.abs(own).mean() / (np.abs(detail).mean() + 0.3) * rng.uniform(0.1, 0.55)
    return np.asarray(pixels + np.tanh(detail / 12) * 12 * share, np.float32)


def shutter(
    pixels: Array, pose: Pose, normal: Array, at_mm: float, rng: np.random.Generator
) -> Array:
    """Blank what lies more than `at_mm` along a direction of the femur's frame."""
    a, b, c = (normal @ pose.inverse().matrix).tolist()
    rows, columns = (np.arange(n, dtype=np.float32) for n in pixels.shape)
    beyond_mm = a * columns + (b * rows + c - at_mm)[:, None]
    edge = np.clip(beyond_mm / rng.uniform(0.3, 3) + 0.5, 0, 1)
    tone = float(rng.choice([0, 0, rng.uniform(0, 0.3), rng.uniform(0.7, 1)]))
    return np.asarray(pixels + (tone - pixels) * edge, np.float32)


def implant(pixels: Array, pose: Pose, rng: np.random.Generator) -> tuple[Array, float]:
    """Draw a prosthesis or fixation. Also returns how many mm² of the condyles it covers."""
    stencil = np.zeros(pixels.shape, np.uint8)

    def fill(corners_mm: Array) -> None:
        corners = (pose.to_pixels(corners_mm) * 16).astype(np.int32)
        cv2.fillPoly(stencil, [corners], 255, cv2.LINE_AA, shift=4)

    def bar(at_mm: Array, angle: float, length_mm: float, width_mm: float) -> None:
        along, across = (
            direction(angle) * length_mm / 2,
            direction(angle + np.pi / 2) * width_mm / 2,
        )
        fill(at_mm + np.array([along + across, along - across, -along - across, across - along]))

    if rng.random() < 0.4:
        # A femoral component, total or of one condyle, over its tibial tray.
        arc = np.radians(np.linspace(-35, rng.choice([215, 215, 120]), 24))
        outer = direction(arc) * rng.normal((32, 27), 2) + (-1, -1)
        facets = outer[[-1, 18, 14, 9, 5, 0]] * rng.uniform(0.3, 0.85)
        fill(np.vstack([outer, facets]))
        bar(np.array([0, 5]), np.pi / 2, rng.uniform(15, 40), rng.uniform(5, 22))
        shin = rng.uniform(0.3, 1.6)
        bar(direction(shin) * 39, shin + np.pi / 2, 50, rng.uniform(3, 7))
        bar(direction(shin) * 58, shin, 38, rng.uniform(10, 20))
    else:
        site_mm = (
            rng.normal((-3, -5), 9) if rng.random() < 0.5 else direction(rng.uniform(0, 7)) * 52
        )
        if rng.random() < 0.4:
            bar(site_mm - (0, 55), rng.normal(np.pi / 2, 0.08), 130, rng.uniform(9, 18))
        for _ in range(rng.integers(1, 5)):
            bar(
                site_mm + rng.normal(0, 6, 2),
                rng.uniform(0, np.pi),
                rng.uniform(8, 40),
                rng.uniform(2, 8),
            )

    metal = stencil.astype(np.float32) / 255
    rows, columns = np.nonzero(stencil > 127)
    radii_mm = np.linalg.norm(pose.inverse().to_pixels(np.column_stack([columns, rows])), axis=1)
    covered_mm2 = np.count_nonzero(radii_mm < _CONDYLES_RADIUS_MM) / pose.px_per_mm**2
    dimmed = pixels * rng.uniform(0.55, 0.9)
    bright = rng.uniform(0.85, 1) + (pixels - 1) * rng.uniform(0, 0.25)
    return np.asarray(dimmed + np.maximum(bright - dimmed, 0.1) * metal, np.float32), covered_mm2
