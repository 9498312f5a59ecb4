"""Changes of exposure and sharpness that a film may have met, so that neither tells its maker."""

import cv2
import numpy as np

from condyle_models.implant.pose import Film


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
