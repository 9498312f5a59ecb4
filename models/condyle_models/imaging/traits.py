"""Three numbers that move when a detector, a protocol or its image processing is changed."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

_SAMPLES = 64


@dataclass(frozen=True)
class Traits:
    """Of an image as the models see it. `grain` is the log of its finest detail's strength."""

    brightness: float
    contrast: float
    grain: float

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> Self:
        """From a few thousand pixels, since a patient may be waiting for the result."""
        rows, columns = pixels.shape[:2]
        sample = pixels[:: -(-rows // _SAMPLES), :: -(-columns // _SAMPLES)]
        top, left = (max(0, side // 2 - _SAMPLES) for side in (rows, columns))
        middle = pixels[top : top + 2 * _SAMPLES, left : left + 2 * _SAMPLES].astype(np.float32)
        detail = np.abs(cv2.Laplacian(middle, -1)).mean()
        return cls(float(sample.mean()), float(sample.std()), float(np.log(detail + 1e-4)))
