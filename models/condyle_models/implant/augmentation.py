"""Changes of exposure and sharpness that a film may have met, so that neither tells its maker."""

import cv2
import numpy as np

from condyle_models.implant.crops import crop, crop_input, nudge
from condyle_models.implant.pose import Film, Pose, shrink


def degrade(image: Film, rng: np.random.Generator) -> Film:
    """Random shading, tone curve, clipping, blur or edge enhancement, and grain."""
    image = (image - image.min()) / (np.ptp(image) + 1e-4)
    shading = cv2.resize(rng.standard_normal((3, 3), np.float32), image.shape[::-1])
    image = np.maximum(image * (1 + shading * rng.uniform(0, 0.15)), 0)
    image = np.minimum(image * rng.uniform(0.85, 1.1), 1) ** float(np.exp(rng.normal(0, 0.35)))
    choice = rng.random()
    if choice < 0.3:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1)))
    elif choice < 0.55:
        smooth = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 4))
        image = image + (image - smooth) * rng.uniform(0.3, 1.5)
    grain = rng.standard_normal(image.shape, np.float32) * (0.025 * rng.random() ** 3)
    return np.asarray(image + grain, np.float32)


def _collimate(image: Film, rng: np.random.Generator) -> Film:
    """The edge of the field runs through a corner or a margin of the crop."""
    height, width = image.shape
    down, across = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    turn = rng.uniform(0, 2 * np.pi)
    outside = across * np.cos(turn) + down * np.sin(turn) > rng.uniform(0.7, 1.15)
    return np.where(outside, np.float32(rng.choice([0, rng.random()])), image)


def training_view(film: Film, pose: Pose, rng: np.random.Generator) -> Film:
    """The classifier's input, as if the finder had erred a little and the film were a worse one."""
    across, down = np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.04, 2))
    side = rng.choice([-1, 1])
    shift = (rng.normal(0, 0.08), rng.normal(0, 0.08))
    image = crop(film, pose, nudge(rng.normal(0, 0.08), (side * across, down), shift))
    image = degrade(_collimate(image, rng) if rng.random() < 0.3 else image, rng)
    if rng.random() < 0.35:
        small, _ = shrink(image, round(max(image.shape) * rng.uniform(0.55, 1)))
        grey = cv2.normalize(
            small, np.empty(0), 0, rng.uniform(100, 255), cv2.NORM_MINMAX, cv2.CV_8U
        )
        _, jpeg = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))))
        decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.float32) / 255
        image = np.asarray(cv2.resize(decoded, image.shape[::-1]), np.float32)
    return crop_input(image)
