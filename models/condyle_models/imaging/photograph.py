"""A colour photograph in the one form that every model sees, in training and in service."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging import header
from condyle_models.imaging.files import is_picture, read_dicom, read_picture
from condyle_models.imaging.pixels import decode_frame

Rgb = NDArray[np.uint8]

MIN_SIDE_PX = 128


@dataclass(frozen=True)
class Photograph:
    """Upright pixels, and none of the file's metadata: no place, time or camera.

    Attributes:
        pixels: (row, column, RGB).
        simulated: The file says that it was rendered.
    """

    pixels: Rgb
    simulated: bool = False

    @classmethod
    def read(cls, path: Path) -> "Photograph":
        if is_picture(path):
            pixels = read_picture(path, colour=True)
            with Image.open(path) as image:
                simulated = header.SIMULATED in str(image.info.get("comment"))
        else:
            dataset = read_dicom(path)
            if header.count(dataset, "NumberOfFrames") > 1:
                raise UnreadableImageError("a photograph must have a single frame")
            pixels = decode_frame(dataset, colour=True)
            simulated = header.is_simulated(dataset)
        if min(pixels.shape[:2]) < MIN_SIDE_PX:
            raise UnreadableImageError(f"the photograph is under {MIN_SIDE_PX} pixels on a side")
        return cls(pixels, simulated)

    @property
    def is_grey(self) -> bool:
        return not np.ptp(self.pixels[::8, ::8], axis=2).any()

    def resized(self, width_px: int, height_px: int) -> Rgb:
        size = (width_px, height_px)
        return np.asarray(cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
