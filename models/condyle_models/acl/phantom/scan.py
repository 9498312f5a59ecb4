"""A simulated scanner: deforms an anatomy and images any plane through it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.phantom.anatomy import MARROW, Anatomy, Floats, Tissue
from condyle_models.acl.phantom.contrast import Contrast, Weighting, draw_contrast
from condyle_models.acl.phantom.ligament import Ligament, draw_ligament

SAGITTAL = np.eye(3, dtype=np.float32)
CORONAL = np.array([(0, 0, 1), (0, 1, 0), (1, 0, 0)], np.float32)
AXIAL = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0)], np.float32)

_WARP_GRID = 25
_LIGAMENT_REACH_MM = 32.0
_NOTCH_MM = np.array((0, 0, 6), np.float32).reshape(3, 1, 1)
_SOLID = np.isin(np.arange(len(Tissue)), (*MARROW, Tissue.CORTEX))


@dataclass(frozen=True, eq=False)
class Plane:
    """One square slice, in the axes of `anatomy`."""

    centre_mm: Floats
    axes: Floats
    """Rows: the slice normal, then the directions down and across the image."""
    size_px: int
    pixel_mm: float
    thickness_mm: float


@dataclass(frozen=True, eq=False)
class Section:
    """An image and the truth about it."""

    pixels: Floats
    tissue: NDArray[np.uint8]
    ligament: Floats
    """The share of each pixel that lies in the ligament's course."""


@dataclass(frozen=True, eq=False)
class _Waves:
    """A smooth random field: a sum of plane waves, the same from whichever slice it is seen."""

    frequencies: Floats
    phases: Floats
    amplitudes: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, *bands: tuple[float, float]) -> "_Waves":
        """Draw a three-valued field from bands of (wavelength in mm, standard deviation)."""
        wavelength_mm, deviation = np.repeat(np.array(bands), 8, axis=0).T
        count = len(deviation)
        return cls(
            (rng.normal(0, 3.6, (count, 3)) / wavelength_mm[:, None]).astype(np.float32),
            rng.uniform(0, 2 * np.pi, (count, 1)).astype(np.float32),
            (rng.normal(0, 0.5, (3, count)) * deviation).astype(np.float32),
        )

    def at(self, points_mm: Floats) -> Floats:
        return self.amplitudes @ np.sin(self.frequencies @ points_mm + self.phases)


@dataclass(frozen=True, eq=False)
class Patient:
    """One anatomy in one size, pose and state of injury."""

    anatomy: Anatomy
    ligament: Ligament | None
    pose: Floats
    flexion_rad: float
    drawer_mm: float
    warp: _Waves

    def locate(self, points_mm: Floats) -> Floats:
        """Map scanner points of shape (3, n) into the anatomy."""
        lateral, inferior, posterior = self.pose @ points_mm
        lower_leg = 0.5 + 0.5 * np.tanh((inferior - 10) / 14)
        angle = self.flexion_rad * (lower_leg - 0.4)
        bent = (
            lateral,
            inferior * np.cos(angle) + posterior * np.sin(angle),
            posterior * np.cos(angle) - inferior * np.sin(angle) + self.drawer_mm * lower_leg,
        )
        warp = self.warp.at(points_mm) - self.warp.at(np.zeros((3, 1), np.float32))
        return np.asarray(np.stack(bent) + warp, np.float32)


@dataclass(frozen=True, eq=False)
class Protocol:
    """What one series looks like."""

    contrast: Contrast
    bias: _Waves
    noise: float
    blur_mm: float


def draw_patient(
    rng: np.random.Generator, anatomy: Anatomy, grade: str, *, variety: float = 1.0
) -> Patient:
    """Draw a patient; `variety` scales every departure from the anatomy as given."""
    turn = cv2.Rodrigues(rng.normal(0, (0.12, 0.12, 0.05)) * variety)[0]
    stretch = np.exp(variety * (rng.normal(0, 0.07) + rng.normal(0, 0.06, 3)))
    footprints_mm = anatomy.footprints_mm
    return Patient(
        anatomy=anatomy,
        ligament=None if footprints_mm is None else draw_ligament(rng, footprints_mm, grade),
        pose=(stretch[:, None] * turn).astype(np.float32),
        flexion_rad=rng.uniform(-0.08, 0.4) * variety,
        drawer_mm=rng.normal(0, 2.5) * variety,
        warp=_Waves.draw(rng, (150, 3.0 * variety), (55, 1.2 * variety), (25, 0.4 * variety)),
    )


def draw_protocol(
    rng: np.random.Generator, weighting: Weighting, *, variety: float = 1.0
) -> Protocol:
    """Draw a protocol; `variety` scales every departure from a clean textbook image."""
    return Protocol(
        contrast=draw_contrast(rng, weighting, 0.22 * variety),
        bias=_Waves.draw(rng, (260, 0.2 * variety)),
        noise=0.004 + 0.03 * rng.random() ** 2 * variety,
        blur_mm=0.25 + rng.uniform(0, 0.25) * variety,
    )


def scan(rng: np.random.Generator, patient: Patient, protocol: Protocol, plane: Plane) -> Section:
    """Image one slice, averaging three planes through its thickness."""
    size = plane.size_px
    steps = ((np.arange(_WARP_GRID) + 0.5) / _WARP_GRID - 0.5) * size * plane.pixel_mm
    in_plane = np.stack(np.meshgrid(steps, steps, indexing="ij")).reshape(2, -1)
    grid_mm = (plane.centre_mm[:, None] + plane.axes[1:].T @ in_plane).astype(np.float32)
    points_mm = np.stack([_enlarge(axis, size) for axis in patient.locate(grid_mm)])
    bias = np.exp(_enlarge(protocol.bias.at(grid_mm)[0], size))

    def texture(height_mm: float, width_mm: float) -> Floats:
        shape = np.ceil(size * plane.pixel_mm / np.array([height_mm, width_mm])).astype(int)
        coarse = rng.standard_normal(shape, np.float32)
        return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))

    ragged = texture(3, 3)
    points_mm[1:] += 0.25 * np.stack([ragged, ragged.T])
    streaks = np.clip(texture(16, 1.8) + 0.5 * ragged - 0.9, 0, 1)
    septa = np.clip(1 - 3.5 * np.abs(texture(9, 4.5)), 0, 1) * np.clip(
        texture(12, 12) + 0.6, 0, 1.3
    )
    mottle = 0.7 * (texture(1.5, 1.5) + texture(10, 10))

    contrast = protocol.contrast
    through_mm = (patient.pose @ plane.axes[0] * plane.thickness_mm / 3)[:, None, None]
    slab_mm = np.stack([points_mm - through_mm, points_mm, points_mm + through_mm], axis=1)
    tissue = patient.anatomy.tissue_at(slab_mm)
    patches = texture(11, 11)
    tissue[(tissue == Tissue.EFFUSION) & (patches > contrast.effusion)] = Tissue.FAT
    signal = (
        contrast.brightness.take(tissue)
        + contrast.streaks.take(tissue) * streaks
        + contrast.septa.take(tissue) * septa
        + contrast.mottle.take(tissue) * mottle
    )
    # Synovium and small vessels make the fat of a real notch blotchy.
    notch = np.exp(-((np.linalg.norm(points_mm - _NOTCH_MM, axis=0) / 26) ** 4))
    synovium = notch * np.clip(0.55 + 0.3 * texture(5, 4) + 0.2 * ragged, 0, 1)
    signal += (tissue == Tissue.FAT) * synovium * (contrast.synovium - signal)
    course = np.zeros(signal.shape, np.float32)
    if patient.ligament is not None:
        near = (np.abs(slab_mm).max(axis=0) < _LIGAMENT_REACH_MM) & ~_SOLID.take(tissue)
        found = patient.ligament.section(slab_mm[:, near])
        fibres = contrast.ligament + (contrast.between_fibres - contrast.ligament) * found.striation
        grain = 1 + 0.12 * np.broadcast_to(ragged, near.shape)[near]
        fibres, oedema = fibres * grain, contrast.oedema * grain
        signal[near] = np.select([found.fibres, found.oedema], [fibres, oedema], signal[near])
        course[near] = found.course

    clean = cv2.GaussianBlur(signal.mean(axis=0) * bias, (0, 0), protocol.blur_mm / plane.pixel_mm)
    real, imaginary = protocol.noise * rng.standard_normal((2, size, size), np.float32)
    return Section(np.hypot(clean + real, imaginary), tissue[1], course.mean(axis=0))


def _enlarge(grid: Floats, size: int) -> Floats:
    """Interpolate a coarse grid, continuing its slope to the edges."""
    square = np.pad(grid.reshape(_WARP_GRID, _WARP_GRID), 1, "reflect", reflect_type="odd")
    scale = _WARP_GRID / size
    to_grid = np.array([(scale, 0, 0.5 + scale / 2), (0, scale, 0.5 + scale / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(square, to_grid, (size, size), flags=flags), np.float32)
