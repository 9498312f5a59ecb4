"""Whether two DICOM files hold the same image."""

from pathlib import Path

import numpy as np

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_dicom
from condyle_models.imaging.header import numbers, side, text
from condyle_models.imaging.pixels import decode_frame

_LOSSY_MEAN_ERROR = 0.01


def same_pixels(one: Path, other: Path) -> bool:
    """Equal pixels and side. Where either file is lossy, equal within what compression changes."""
    try:
        files = [read_dicom(path) for path in (one, other)]
        counts = {int(max(numbers(file, "NumberOfFrames"), default=1)) for file in files}
        if len(counts) > 1 or side(files[0]) != side(files[1]):
            return False
        lossy = any(text(file, "LossyImageCompression") == "01" for file in files)
        for index in range(counts.pop()):
            a, b = (decode_frame(file, index).astype(np.float32) for file in files)
            if a.shape != b.shape or np.abs(a - b).mean() > lossy * _LOSSY_MEAN_ERROR * np.ptp(a):
                return False
    except UnreadableImageError:
        return False
    return True
