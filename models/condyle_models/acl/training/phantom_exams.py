"""Phantoms as graded exams, half from the atlas and half parametric."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from condyle_models.acl.finder import Finder, Location, Spot
from condyle_models.acl.frames import Vector
from condyle_models.acl.grader import GRADES
from condyle_models.acl.phantom.anatomy import Anatomy
from condyle_models.acl.phantom.contrast import FLUID_SENSITIVE
from condyle_models.acl.phantom.parametric import parametric_knee
from condyle_models.acl.phantom.scan import SAGITTAL, Plane, draw_patient, draw_protocol, scan
from condyle_models.acl.slab import View
from condyle_models.acl.training.exams import Exam, find_slab, stored_slab
from condyle_models.acl.volume import Pixels, Volume
from condyle_models.runtime.card import DataSource

PHANTOMS = DataSource(
    name="Phantoms: the SPL Knee Atlas, deformed, and parametric knees",
    licence="Apache-2.0",
    credit="SPL Knee Atlas, Brigham and Women's Hospital",
)
ATLAS_FOLDER = "knee-atlas"

_WIDTH_MM = 96.0
_FIELD_MM = 160.0
_OFF_CENTRE_MM = (5, 8, 8)


def training_phantoms(
    rng: np.random.Generator, atlas: Anatomy, view: View, count: int
) -> list[Exam]:
    """Only the slab is scanned, around a point as far from the truth as the finder's may be."""
    exams = []
    for index, anatomy in enumerate(_anatomies(rng, atlas, count, reuse=12)):
        grade = GRADES[index % len(GRADES)]
        middle_mm = np.mean(anatomy.footprints_mm or 0, axis=0) + rng.normal(0, (1.2, 1.5, 1.5))
        volume = phantom_volume(rng, anatomy, grade, middle_mm, view.side_px * view.pixel_mm)
        centre = volume.section(len(volume) // 2).shape[0] / 2
        ligament = Location(len(volume) // 2, middle_mm[0], Spot(centre, centre, (0, 0, 0, 0)))
        exams.append(Exam(grade, f"training {index}", stored_slab(volume, ligament, view)))
    return exams


def whole_phantoms(
    rng: np.random.Generator, atlas: Anatomy, finder: Finder, view: View, count: int
) -> list[Exam]:
    """Whole series, off-centre, in which the finder must find the ligament."""
    exams = []
    for index, anatomy in enumerate(_anatomies(rng, atlas, count, reuse=1)):
        grade = GRADES[index % len(GRADES)]
        volume = whole_volume(rng, anatomy, grade)
        exams.append(Exam(grade, f"whole {index}", find_slab(finder, volume, view)))
    return exams


def whole_volume(rng: np.random.Generator, anatomy: Anatomy, grade: str) -> Volume:
    return phantom_volume(rng, anatomy, grade, rng.normal(0, _OFF_CENTRE_MM), _FIELD_MM)


def phantom_volume(
    rng: np.random.Generator, anatomy: Anatomy, grade: str, middle_mm: Vector, field_mm: float
) -> Volume:
    """A series under a random protocol. Each slice is scanned when it is first asked for."""
    patient = draw_patient(rng, anatomy, grade, variety=rng.uniform(0.4, 1.2))
    weighting = FLUID_SENSITIVE[rng.integers(len(FLUID_SENSITIVE))]
    protocol = draw_protocol(rng, weighting, variety=rng.uniform(0.4, 1.2))
    pixel_mm, step_mm = rng.uniform(0.5, 0.75), rng.uniform(1.5, 4.4)
    positions_mm = middle_mm[0] + np.arange(-_WIDTH_MM / 2, _WIDTH_MM / 2, step_mm)
    seed = int(rng.integers(2**32))

    @cache
    def section(index: int) -> Pixels:
        centre_mm = np.array([positions_mm[index], *middle_mm[1:]], np.float32)
        plane = Plane(centre_mm, SAGITTAL, round(field_mm / pixel_mm), pixel_mm, step_mm / 1.1)
        return scan(np.random.default_rng([seed, index]), patient, protocol, plane).pixels

    return Volume(positions_mm, pixel_mm, section)


def _anatomies(
    rng: np.random.Generator, atlas: Anatomy, count: int, reuse: int
) -> Iterator[Anatomy]:
    for index in range(count):
        if index % (2 * reuse) == 0:
            drawn = parametric_knee(rng)
        yield atlas if index % 2 else drawn
