"""Pictures as they are stored and shown."""

import imagecodecs
import numpy as np
from numpy.typing import NDArray


def encode_jpeg(picture: NDArray[np.uint8]) -> bytes:
    """From 8-bit grey or RGB."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(picture), level=90))
