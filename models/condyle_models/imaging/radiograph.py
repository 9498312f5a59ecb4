"""A radiograph in the one form that every model sees, in training and in service."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging import header
from condyle_models.imaging.files import is_picture, read_dicom, read_picture
from condyle_models.imaging.pixels import decode_frame
from condyle_models.pipeline import Side

MAX_SIDE_PX = 1536
MIN_SIDE_PX = 32
PICTURE_SIDE_PX = 1024
_BORDER_CONTRAST = 0.02
_CLIPPED_PERCENT = 0.1
_PLAUSIBLE_SPACING_MM = (0.001, 10)


@dataclass(frozen=True)
class Radiograph:
    """A film without its blank borders, at most `MAX_SIDE_PX` long.

    Attributes:
        pixels: (row, column), square, from 0 to 1, with bone and metal bright.
        mm_per_px: The size of one of these pixels, where the header gives any.
        calibrated: The size holds at the patient. Otherwise it is the detector's, and magnified.
        order: The header's descriptions of the examination, one a line.
    """

    pixels: NDArray[np.float32]
    mm_per_px: float | None = None
    calibrated: bool = False
    side: Side | None = None
    age_years: float | None = None
    order: str = ""

    @classmethod
    def read(cls, path: Path) -> "Radiograph":
        if is_picture(path):
            return cls.from_array(read_picture(path))
        return cls.from_dataset(read_dicom(path))

    @classmethod
    def from_array(
        cls, values: NDArray[Any], mm_per_px: float | None = None, *, inverted: bool = False
    ) -> "Radiograph":
        """From grey values of any type and range."""
        if min(values.shape) < MIN_SIDE_PX:
            raise UnreadableImageError(f"the image is under {MIN_SIDE_PX} pixels on a side")
        factor = -(-max(values.shape) // MAX_SIDE_PX)
        pixels = _trim(_shrink(values, factor, inverted=inverted))
        return cls(_stretch(pixels), mm_per_px and mm_per_px * factor)

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Radiograph":
        """From DICOM. Windows and VOI LUTs are a viewer's taste, so they are not applied."""
        values = _grey(dataset)
        patient_mm = _spacing_mm(dataset, "PixelSpacing")
        detector_mm = _spacing_mm(dataset, "ImagerPixelSpacing")
        row_mm, *_ = patient_mm or detector_mm or (None,)
        aspect = header.numbers(dataset, "PixelAspectRatio")
        height, width, *_ = patient_mm or detector_mm or (*aspect, 0, 0)
        if min(height, width) > 0 and 0.01 < abs(np.log(height) - np.log(width)) < 1:
            values = cv2.resize(values.astype(np.float32), None, fx=width / height, fy=1)
        descriptions = ("StudyDescription", "RequestedProcedureDescription", "ProtocolName")
        return replace(
            cls.from_array(values, row_mm, inverted=_is_inverted(dataset)),
            # PS3.3 10.7.1.1: a Pixel Spacing equal to the detector's has not been calibrated.
            calibrated=patient_mm is not None and patient_mm != detector_mm,
            side=header.side(dataset),
            age_years=header.age_years(dataset),
            order="\n".join(header.text(dataset, keyword) for keyword in descriptions),
        )

    def picture(self) -> NDArray[np.uint8]:
        """The film in 8-bit grey, `PICTURE_SIDE_PX` long, for people to look at."""
        scale = PICTURE_SIDE_PX / max(self.pixels.shape)
        size = [max(1, round(length * scale)) for length in reversed(self.pixels.shape)]
        grey = cv2.convertScaleAbs(self.pixels, alpha=255)
        return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _grey(dataset: Dataset) -> NDArray[Any]:
    values = decode_frame(dataset)
    try:
        if header.text(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
            return cv2.cvtColor(apply_color_lut(values, dataset), cv2.COLOR_RGB2GRAY)
        return apply_modality_lut(values, dataset) if dataset.get("ModalityLUTSequence") else values
    except Exception as error:  # pydicom raises whatever it meets, and may quote the header.
        raise UnreadableImageError(
            "the palette or the modality look-up table is corrupt"
        ) from error


def _is_inverted(dataset: Dataset) -> bool:
    negated = any(slope < 0 for slope in header.numbers(dataset, "RescaleSlope"))
    return header.white_is_low(dataset) ^ negated ^ _voi_lut_falls(dataset)


def _voi_lut_falls(dataset: Dataset) -> bool:
    """A VOI LUT's curve is taste, but its direction says which end is white."""
    try:
        entries, start, _ = dataset.VOILUTSequence[0].LUTDescriptor
        first, last = apply_voi(np.array([start, start + (entries or 1 << 16) - 1]), dataset)
    except Exception:  # noqa: BLE001  Absent, or so malformed that a viewer would ignore it.
        return False
    return bool(first > last)


def _spacing_mm(dataset: Dataset, keyword: str) -> tuple[float, ...] | None:
    spacing = header.numbers(dataset, keyword)
    least, most = _PLAUSIBLE_SPACING_MM
    return spacing if len(spacing) == 2 and least < min(spacing) <= max(spacing) < most else None


def _shrink(values: NDArray[Any], factor: int, *, inverted: bool) -> NDArray[np.float32]:
    """Average blocks of pixels, in bands that stay in the cache as they become floating point.

    Sums of integers are exact in float32, so polarity and offset leave no rounding behind.
    """
    rows, columns = values.shape[0] // factor, values.shape[1] // factor
    if min(rows, columns) == 0:
        raise UnreadableImageError("the image is too narrow to be a radiograph")
    low, high = float(values.min()), float(values.max())
    if not low < high:
        raise UnreadableImageError("every pixel has the same value")
    small = np.empty((rows, columns), np.float32)
    for top in range(0, rows, 32):
        target = small[top : top + 32]
        source = values[top * factor : (top + len(target)) * factor, : columns * factor]
        band = source.astype(np.float32)
        band = np.subtract(high, band, out=band) if inverted else np.subtract(band, low, out=band)
        cv2.resize(band, target.shape[::-1], target, interpolation=cv2.INTER_AREA)
    small /= high - low
    return small


def _trim(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Cut off blank margins: padding and shutters say where a film is from, not what it shows."""
    # Side bars hide that the top and bottom are blank, and the reverse.
    for turn, axis in enumerate((1, 0, 1, 0)):
        contrast = np.ptp(np.ascontiguousarray(pixels[:, ::2]) if axis else pixels[::2], axis=axis)
        kept = np.flatnonzero(contrast > _BORDER_CONTRAST * contrast.max())
        if len(kept) >= MIN_SIDE_PX and kept[-1] + 1 - kept[0] < len(contrast):
            span = slice(kept[0], kept[-1] + 1)
            pixels = pixels[span] if axis else pixels[:, span]
        elif turn:
            break
    return pixels


def _stretch(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    step = max(1, max(pixels.shape) // 256)
    low, high = np.percentile(pixels[::step, ::step], (_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT))
    if not low < high:
        raise UnreadableImageError("almost every pixel has the same value")
    stretched = pixels - np.float32(low)
    stretched *= np.float32(1 / (high - low))
    np.clip(stretched, 0, 1, out=stretched)
    return stretched
