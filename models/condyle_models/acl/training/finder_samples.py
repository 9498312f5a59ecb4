"""Phantom slices for the finder: scanned once, then reframed and relit for every batch."""

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.intensity import network_input, relative_brightness
from condyle_models.acl.phantom.anatomy import Anatomy, Floats, Tissue
from condyle_models.acl.phantom.contrast import Weighting
from condyle_models.acl.phantom.other_parts import head, other_joint, spine
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.phantom.scan import (
    AXIAL,
    CORONAL,
    SAGITTAL,
    Plane,
    draw_patient,
    draw_protocol,
    scan,
)

_FIELD_MM = 180.0
_SCANNED_PX = 224
_STORED_PX = 168
_CROP_PX = 112
_SLICES_AN_ANATOMY = 40
_BATCH = 32
_MAPPED = (Tissue.FEMUR, Tissue.TIBIA, Tissue.PCL)


def scan_slices(rng: np.random.Generator, atlas: Anatomy, count: int) -> NDArray[np.uint8]:
    """Slices as (count, row, column, 3): the pixels, the ligament's share, and the tissue."""
    slices = np.zeros((count, _STORED_PX, _STORED_PX, 3), np.uint8)
    sources = (lambda _: atlas, parametric_knee, head, spine, other_joint)
    for index, stored in enumerate(slices):
        if index % _SLICES_AN_ANATOMY == 0:
            anatomy = sources[rng.choice(len(sources), p=(0.44, 0.42, 0.04, 0.04, 0.06))](rng)
        _scan_into(stored, rng, anatomy)
    return slices


def draw_batch(rng: np.random.Generator, slices: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """Inputs, and the maps that the network should answer with."""
    inputs, truths = zip(
        *(_reframe(rng, slices[i]) for i in rng.integers(len(slices), size=_BATCH)), strict=True
    )
    return np.stack(inputs)[:, None], np.stack(truths)


def _scan_into(stored: NDArray[np.uint8], rng: np.random.Generator, anatomy: Anatomy) -> None:
    is_knee = anatomy.footprints_mm is not None
    grade = rng.choice(["normal", "partial", "complete"], p=(0.7, 0.15, 0.15))
    patient = draw_patient(rng, anatomy, grade, variety=rng.uniform(0.7, 1.4))
    weighting = list(Weighting)[rng.choice(6, p=(0.26, 0.14, 0.14, 0.16, 0.14, 0.16))]
    protocol = draw_protocol(
        rng, weighting, variety=rng.choice([0.8, 1.2, 2.0], p=(0.4, 0.45, 0.15))
    )
    axes = (SAGITTAL, CORONAL, AXIAL)[rng.choice(3, p=(0.95, 0.03, 0.02))]
    offset_mm = rng.normal(0.5, 3.0) if is_knee and rng.random() < 0.7 else rng.normal(0, 18)
    centre_mm = offset_mm * axes[0] + (0 if is_knee else rng.normal(0, (0, 20, 20)))
    plane = Plane(centre_mm, axes, _SCANNED_PX, _FIELD_MM / _SCANNED_PX, rng.uniform(1, 4.5))
    section = scan(rng, patient, protocol, plane)

    size = (_STORED_PX, _STORED_PX)
    pixels = relative_brightness(cv2.resize(section.pixels, size, interpolation=cv2.INTER_AREA))
    stored[..., 0] = 215 * np.sqrt(pixels)
    if axes is SAGITTAL:
        stored[..., 1] = 255 * cv2.resize(section.ligament, size, interpolation=cv2.INTER_AREA)
        stored[..., 2] = cv2.resize(section.tissue, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _reframe(rng: np.random.Generator, stored: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    pixel_mm = np.exp(rng.uniform(np.log(0.9), np.log(1.65)))
    zoom = _FIELD_MM / _STORED_PX / pixel_mm
    middle = (_STORED_PX / 2, _STORED_PX / 2)
    matrix = np.asarray(cv2.getRotationMatrix2D(middle, rng.normal(0, 4), zoom), np.float64)
    matrix[:, 2] += (_CROP_PX - _STORED_PX) / 2 + rng.uniform(-0.27, 0.27, 2) * _CROP_PX
    size = (_CROP_PX, _CROP_PX)
    pixels = cv2.warpAffine(stored[..., 0], matrix, size).astype(np.float32) / 215
    _, ligament, tissue = cv2.split(cv2.warpAffine(stored, matrix, size, flags=cv2.INTER_NEAREST))
    maps = np.stack([ligament / np.float32(255), *(tissue == t for t in _MAPPED)], -1)
    truth = cv2.resize(maps, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)

    # A knee that is turned or mirrored is no knee: so the finder can tell which way up a bare
    # picture is.
    if rng.random() < 0.1:
        turn = int(rng.integers(1, 8))
        pixels = np.rot90(pixels.T if turn >= 4 else pixels, turn)
        truth = np.zeros_like(truth)
    return network_input(_relight(rng, np.ascontiguousarray(pixels))), np.asarray(truth, np.float32)


def _relight(rng: np.random.Generator, root: Floats) -> Floats:
    """Vary the tone curve, and add the patches, veins and grain that phantoms have too few of."""

    def field(cells: int) -> Floats:
        coarse = rng.standard_normal((cells, cells), np.float32)
        return np.asarray(cv2.resize(coarse, root.shape, interpolation=cv2.INTER_CUBIC), np.float32)

    knots = np.cumsum(np.r_[0, rng.lognormal(0, 0.3, 5)])
    pixels = np.interp(root, np.linspace(0, 1.2, 6), knots / knots[-1]) ** rng.uniform(1.5, 2.4)
    tissue = root > 0.15
    pixels *= np.exp(
        rng.uniform(0, 0.2) * field(3)
        + rng.uniform(0, 0.15) * field(12)
        + rng.uniform(0, 0.2) * field(45) * np.clip(field(7), 0, 1.5)
    )
    if rng.random() < 0.35:
        patches = np.clip(field(int(rng.integers(8, 30))) - 1.6, 0, 0.5) * 2 * tissue
        pixels += patches * (rng.uniform(0, 0.8) - pixels)
    if rng.random() < 0.5:
        sharpness = rng.uniform(-0.4, 1.5)
        pixels += sharpness * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1))
    pixels += 0.012 * rng.random() ** 2 * rng.standard_normal(root.shape) * (root > 0)
    return np.asarray(np.maximum(pixels, 0), np.float32)
