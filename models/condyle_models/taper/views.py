"""A photograph as the networks take it, in training and in service."""

import numpy as np
from numpy.typing import NDArray

from condyle_models.imaging.photograph import Photograph

DESCRIBED_PX = 192


def view(photograph: Photograph, side_px: int) -> NDArray[np.uint8]:
    """(RGB, row, column). Squeezed, not cropped: Goldberg's scale counts shares of the surface."""
    return photograph.resized(side_px, side_px).transpose(2, 0, 1)


def both_ways(photograph: Photograph) -> NDArray[np.uint8]:
    """The describer's batch: a stem may lie along either side of the picture."""
    small = view(photograph, DESCRIBED_PX)
    return np.stack([small, small.transpose(0, 2, 1)])
