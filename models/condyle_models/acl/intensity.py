"""MR has no fixed scale of brightness, so each network's input is scaled by its own bright end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def relative_brightness(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Brightness from 0 at the darkest pixel to 1 at the 99th percentile, capped a little above."""
    lifted = pixels.astype(np.float32) - np.float32(pixels.min())
    sample = lifted[..., ::2, ::2].ravel()
    rank = int(0.99 * (len(sample) - 1))
    bright = np.partition(sample, rank)[rank] or lifted.max() or 1
    return np.asarray(np.minimum(lifted / np.float32(bright), 1.4), np.float32)


def network_input(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """What training and serving feed a network. The root opens up the dark, fibrous tissues."""
    return np.asarray(4 * np.sqrt(relative_brightness(pixels)) - 2.2, np.float32)
