"""A sagittal stack as upright pixels: head up, patella left."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.frames import Frame, Vector
from condyle_models.acl.stack import Stack
from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.header import white_is_low
from condyle_models.imaging.pixels import decode_frame, is_compressed
from condyle_models.runtime.cpus import default_threads

Pixels = NDArray[np.float32]

_MOST_RESCALE = 1e20  # Leaves room for 32 bits, and for sums of them, in a float32.


@dataclass(frozen=True, eq=False)
class Volume:
    """Slices with square pixels, on one scale of brightness.

    Attributes:
        positions_mm: Each slice's place along the normal, increasing.
        section: Gives a slice, by its index, as (row, column).
    """

    positions_mm: Vector
    pixel_mm: float
    section: Callable[[int], Pixels]

    @classmethod
    def from_array(cls, slices: NDArray[Any], pixel_mm: float, step_mm: float) -> Self:
        """From upright (slice, row, column) values."""
        return cls(
            np.arange(len(slices), dtype=np.float64) * step_mm,
            pixel_mm,
            lambda i: slices[i].astype(np.float32),
        )

    @classmethod
    def from_stack(cls, stack: Stack) -> Self:
        """Turn by quarters only: a field of view that is tilted was tilted to follow the leg."""
        first = stack.frames[0]
        transposed = abs(first.across[2]) > abs(first.down[2])
        down, across = (first.across, first.down) if transposed else (first.down, first.across)
        flips = (
            slice(None, None, -1 if down[2] > 0 else 1),
            slice(None, None, 1 if across[1] > 0 else -1),
        )
        pixel_mm = min(first.spacing_mm)
        stretch = np.divide(first.spacing_mm, pixel_mm)
        stored, rescales = _decode(stack.frames), [*map(_rescale, stack.frames)]

        @cache
        def section(index: int) -> Pixels:
            slope, intercept = rescales[index]
            values = np.multiply(stored[index], slope, dtype=np.float32)
            if intercept:
                values += intercept
            if stretch.max() > 1:
                values = cv2.resize(values, None, fx=stretch[1], fy=stretch[0])
            return np.ascontiguousarray((values.T if transposed else values)[flips], np.float32)

        return cls(stack.positions_mm, pixel_mm, section)

    def __len__(self) -> int:
        return len(self.positions_mm)

    def nearest(self, position_mm: float) -> int:
        # Rounded, so that noise in the last digits cannot decide between two slices equally near.
        return int(np.abs(self.positions_mm - position_mm).round(3).argmin())


def _decode(frames: Sequence[Frame]) -> list[NDArray[Any]]:
    """Every slice, though few are looked at: a series with a broken one is not graded."""

    def decode(frame: Frame) -> NDArray[Any]:
        return decode_frame(frame.header, frame.index)

    if not is_compressed(frames[0].header):
        return [*map(decode, frames)]
    with ThreadPoolExecutor(default_threads()) as pool:
        return [decode(frames[0]), *pool.map(decode, frames[1:])]  # The first may load them all.


def _rescale(frame: Frame) -> tuple[float, float]:
    """The slope and intercept that make white high."""
    slope, intercept = frame.value("RescaleSlope") or 1, frame.value("RescaleIntercept") or 0
    if max(abs(slope), abs(intercept)) > _MOST_RESCALE:
        raise UnreadableImageError("the rescale slope or intercept is out of range")
    return (-slope, -intercept) if white_is_low(frame.header) else (slope, intercept)


def resample(pixels: Pixels, scale: float) -> Pixels:
    """Scale a slice, averaging over each new pixel where they grow."""
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(
        cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method), np.float32
    )
