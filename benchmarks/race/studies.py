"""Simulated studies at hospital size, each written afresh with new UIDs."""

import os
import tempfile
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import encapsulate

from condyle.modality.exposure import Examination, expose, new_uid
from condyle.modality.simulated import simulated_knee, simulated_shoulder
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study

_ENCODERS = {
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="J2K", reversible=True),
}


@dataclass(frozen=True)
class Study:
    uid: str
    files: list[Path]


def write(kind, folder, rows=3000, syntax=None):
    """`rows` is the height of a radiograph, and `syntax` a compression for it."""
    examination, series_uid, files = Examination(), new_uid(), []
    for template in _images(kind, rows, syntax):
        image = examination.stamp(deepcopy(template))
        image.SeriesInstanceUID, image.SOPInstanceUID = series_uid, new_uid()
        files.append(folder / f"{image.SOPInstanceUID}.dcm")
        image.save_as(files[-1], enforce_file_format=True)
    for file in files:  # Or the first contender to sync would pay for writing the input.
        with file.open("rb") as written:
            os.fsync(written.fileno())
    return Study(examination.study_uid, files)


def touch_memory(folder, megabytes=96):
    """A hypervisor takes back its guest's free memory, and whoever next uses it waits 3 ms a MB."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines([bytes(1 << 20)] * megabytes)


def discard(*studies):
    """Emptied, not deleted: ext4 without a journal is slow to make files after a deletion."""
    for study in studies:
        for file in study.files:
            os.truncate(file, 0)


@cache
def _images(kind, rows, syntax):
    if kind == "acl":
        slices = draw_study(np.random.default_rng(0), grade="complete", plans=[SAGITTAL_PD])
        return [_at_512(image, len(slices)) for image in slices]
    knee = kind == "knee"
    small = simulated_knee(Examination(), 15) if knee else simulated_shoulder(Examination())
    scale = rows / small.Rows
    pixels = cv2.resize(small.pixel_array, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    # A detector's noise, without which an enlarged film would compress unlike any real one.
    pixels = (
        (pixels + np.random.default_rng(0).normal(0, 8, pixels.shape)).clip(0, 4095).astype(int)
    )
    columns = rows * 4 // 5
    margin = max(0, pixels.shape[1] - columns) // 2
    mm_per_px = small.ImagerPixelSpacing[0] / scale if knee else None
    film = expose(pixels[:, margin : margin + columns], Examination(), mm_per_px=mm_per_px)
    film.BodyPartExamined = "KNEE" if knee else "SHOULDER"
    if syntax:
        film.PixelData = encapsulate([_ENCODERS[syntax](film.pixel_array)])
        film["PixelData"].VR, film["PixelData"].is_undefined_length = "OB", True
        film.file_meta.TransferSyntaxUID = syntax
    return [film]


def _at_512(image, count):
    scale = 512 / image.Rows
    pixels = cv2.resize(image.pixel_array, None, fx=scale, fy=scale)
    image.PixelData, (image.Rows, image.Columns) = pixels.tobytes(), pixels.shape
    image.PixelSpacing = [round(mm / scale, 5) for mm in image.PixelSpacing]
    image.ImagesInAcquisition = count
    return image
