"""Simulated studies at hospital size, each written afresh with new UIDs."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from condyle.modality.exposure import Examination, expose, new_uid
from condyle.modality.simulated import simulated_knee, simulated_shoulder
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study


@dataclass(frozen=True)
class Study:
    uid: str
    files: list[Path]


def write_study(kind, folder):
    examination, series_uid, files = Examination(), new_uid(), []
    for template in _images(kind):
        image = examination.stamp(deepcopy(template))
        image.SeriesInstanceUID, image.SOPInstanceUID = series_uid, new_uid()
        files.append(folder / f"{image.SOPInstanceUID}.dcm")
        image.save_as(files[-1], enforce_file_format=True)
    return Study(examination.study_uid, files)


@cache
def _images(kind):
    if kind == "acl":
        slices = draw_study(np.random.default_rng(0), grade="complete", plans=[SAGITTAL_PD])
        return [_at_512(image, len(slices)) for image in slices]
    knee = kind == "knee"
    small = simulated_knee(Examination(), 15) if knee else simulated_shoulder(Examination())
    scale = 3000 / small.Rows
    pixels = cv2.resize(small.pixel_array, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    margin = max(0, pixels.shape[1] - 2400) // 2
    mm_per_px = small.ImagerPixelSpacing[0] / scale if knee else None
    film = expose(pixels[:, margin : margin + 2400], Examination(), mm_per_px=mm_per_px)
    film.BodyPartExamined = "KNEE" if knee else "SHOULDER"
    return [film]


def _at_512(image, count):
    scale = 512 / image.Rows
    pixels = cv2.resize(image.pixel_array, None, fx=scale, fy=scale)
    image.PixelData, (image.Rows, image.Columns) = pixels.tobytes(), pixels.shape
    image.PixelSpacing = [round(mm / scale, 5) for mm in image.PixelSpacing]
    image.ImagesInAcquisition = count
    return image
