"""A radiograph of a projected joint: texture, soft tissue, scatter, noise and processing."""

from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.knee.geometry import Array, Pose, direction, patella_angle, resample
from condyle_models.knee.simulation.bones import Shadow
from condyle_models.knee.simulation.joint import Joint

_SOFT_TISSUE_PER_MM = 0.021


@dataclass(frozen=True)
class _Canvas:
    """The film's pixels as points in the femur's frame, and random patterns to paint on them."""

    x: Array
    y: Array
    px_per_mm: float
    rng: np.random.Generator

    def noise(self, grain_mm: float, stretch: float = 1.0) -> Array:
        """A smooth random field of about unit strength, fading where pixels are too coarse."""
        grain_px = grain_mm * self.px_per_mm
        height, width = self.x.shape
        step = max(grain_px, 1.0)
        cells = int(height / step / stretch) + 2, int(width / step) + 2
        coarse = self.rng.standard_normal(cells, np.float32) * min(grain_px, 1.0)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    def along(self, angle: float, origin_mm: Array | tuple[float, float]) -> tuple[Array, Array]:
        """Coordinates along and across a line."""
        cos, sin = direction(angle).tolist()
        x, y = self.x - float(origin_mm[0]), self.y - float(origin_mm[1])
        return x * cos + y * sin, y * cos - x * sin

    def lump(self, at_mm: Array, length_mm: float, width_mm: float, angle: float) -> Array:
        """The thickness of an ellipsoid, as a share of its greatest."""
        u, v = self.along(angle, at_mm)
        return np.asarray(np.sqrt(np.maximum(1 - (u / length_mm) ** 2 - (v / width_mm) ** 2, 0)))


def expose(
    joint: Joint, pose: Pose, size_px: tuple[int, int], rng: np.random.Generator, wear: float = 0.0
) -> Array:
    """Draw a film of (width, height) pixels, 0 to 1 with bone bright.

    `wear`, from 0 to 1, adds osteophytes and loose bodies.
    """
    to_frame = pose.inverse()
    columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size_px))
    x, y = (a * columns + b * rows + c for a, b, c in to_frame.matrix.tolist())
    canvas = _Canvas(x, y, pose.px_per_mm, rng)
    bone = _bone_mm(joint, to_frame, canvas) + _ossicles_mm(joint, canvas, wear)
    attenuation = _soft_tissue_mm(joint, canvas) * _SOFT_TISSUE_PER_MM
    attenuation += bone * rng.uniform(0.008, 0.02)
    return _process(_detect(attenuation, canvas), canvas)


def _bone_mm(joint: Joint, to_frame: Pose, canvas: _Canvas) -> Array:
    rng = canvas.rng
    weights = np.array([[1.0, rng.uniform(0.1, 1.6), rng.uniform(0.8, 3.0)]])

    def lay(shadow: Shadow) -> Array:
        flat = cv2.transform(shadow.paths_mm, weights * rng.uniform(0.8, 1.2, 3))
        size = canvas.x.shape[::-1]
        return resample(flat, shadow.pose.after(to_frame), size, border=cv2.BORDER_REPLICATE)

    femur = lay(joint.femur)
    # Ludloff's lucent triangle, and above it the scar of the growth plate.
    hollow = canvas.lump(rng.normal((-8, -4), 2), rng.uniform(14, 24), rng.uniform(14, 24), 0)
    scar_mm = canvas.y + rng.uniform(4, 14) + canvas.noise(12) * 2 + canvas.x * rng.normal(0, 0.1)
    femur *= 1 - rng.uniform(0.05, 0.4) * hollow**3 + rng.uniform(-0.04, 0.1) / (1 + scar_mm**2)
    bone = femur + lay(joint.tibia) + lay(joint.patella) * rng.uniform(0.9, 1.5)
    trabeculae = canvas.noise(rng.uniform(0.5, 1.1), rng.uniform(1, 2.5)) * rng.uniform(0.05, 0.35)
    trabeculae += canvas.noise(rng.uniform(1.5, 4)) * rng.uniform(0, 0.16)
    return np.asarray(bone * (1 + 0.06 * canvas.noise(14)) + np.sqrt(np.abs(bone)) * trabeculae)


def _ossicles_mm(joint: Joint, canvas: _Canvas, wear: float) -> Array:
    rng = canvas.rng
    total = np.zeros_like(canvas.x)
    if rng.random() < 0.25:
        fabella = joint.outlines_mm[1, rng.integers(14, 28)]
        fabella = fabella * (1 + rng.uniform(4, 8) / np.linalg.norm(fabella))
        total += canvas.lump(fabella, rng.uniform(3, 6), rng.uniform(2, 4), 1.4) * rng.uniform(
            8, 25
        )
    for _ in range(rng.poisson(4 * wear)):
        # Osteophytes grow where the cartilage ends: at the top of each condyle and the trochlea.
        rim = joint.outlines_mm[rng.integers(2), rng.choice([4, 7, 10, 13, -1, -3])]
        at_mm = rim + rng.normal(0, 2, 2) if rng.random() < 0.75 else rng.normal((8, 22), 16)
        lump = canvas.lump(at_mm, rng.uniform(4, 11), rng.uniform(2, 6), rng.normal(1.4, 0.5))
        total += np.sqrt(lump) * (1 + 0.25 * canvas.noise(2.5)) * rng.uniform(5, 18)
    return total


def _soft_tissue_mm(joint: Joint, canvas: _Canvas) -> Array:
    rng = canvas.rng
    girth = rng.uniform(47, 72)
    shin = np.pi / 2 - joint.flexion
    limbs = []
    for angle, swell in ((-np.pi / 2, rng.uniform(15, 35)), (shin, rng.uniform(-6, 14))):
        u, v = canvas.along(angle, (-2, 4))
        bulge = np.clip(u / 150, 0, 1)
        behind_mm = 18 * bulge * (1 if angle != shin else -1)
        radius = girth + swell * bulge
        limbs.append(
            np.sqrt(np.maximum(radius**2 - (v - behind_mm) ** 2 - np.minimum(u, 0) ** 2, 0))
        )
    cap = patella_angle(joint.flexion)
    limbs.append(canvas.lump(direction(cap) * 22, 40, 58, cap) * 34)
    body = 2 * np.cbrt(
        sum(limb * limb * limb for limb in limbs) - 0.8 * np.minimum(*limbs[:2]) ** 3
    )

    detail = canvas.noise(22) * rng.uniform(1, 4) + canvas.noise(4, 6) * rng.uniform(0, 1.1)
    fat_pad = (cap + shin) / 2
    detail -= canvas.lump(direction(fat_pad) * 36, 16, 24, fat_pad) ** 2 * rng.uniform(0, 12)
    # Muscle bellies, skin folds and clothes draw edges that are not bone.
    for _ in range(rng.poisson(1.6)):
        at_mm = rng.normal((55, 10), 35)
        fold = canvas.lump(at_mm, rng.uniform(40, 120), rng.uniform(12, 60), rng.uniform(0, np.pi))
        detail += fold * rng.uniform(-6, 16)
    return np.asarray(body + detail * np.minimum(body / 50, 1))


def _detect(attenuation: Array, canvas: _Canvas) -> Array:
    """The log signal of a detector, with scatter, unsharpness and quantum noise."""
    rng = canvas.rng
    primary = np.exp(-attenuation)
    signal: Array = primary + _haze(primary, 25 * canvas.px_per_mm) * rng.uniform(0, 0.15)
    signal = cv2.GaussianBlur(signal, (0, 0), max(rng.uniform(0.1, 0.4) * canvas.px_per_mm, 0.3))
    grain = rng.standard_normal(signal.shape, np.float32) * rng.uniform(0.0003, 0.0022)
    return np.asarray(
        -np.log(np.maximum(signal + grain * np.sqrt(signal) * canvas.px_per_mm, 1e-4))
    )


def _process(signal: Array, canvas: _Canvas) -> Array:
    """A vendor's look: compress the range, lift detail, and apply a tone curve."""
    rng = canvas.rng
    signal = signal - _haze(signal, rng.uniform(8, 25) * canvas.px_per_mm) * rng.uniform(0.1, 0.65)
    fine = signal - cv2.GaussianBlur(signal, (0, 0), rng.uniform(0.8, 2.5) * canvas.px_per_mm)
    signal += fine * rng.uniform(0, 1.3)
    low, high = np.percentile(signal[::4, ::4], (1, 99.9)).tolist()
    level = np.clip((signal - low) / (high - low) * rng.uniform(0.85, 1), 0, 1)
    floor = rng.uniform(0, 0.12)
    return np.asarray(floor + (1 - floor) * level ** rng.uniform(1, 2), np.float32)


def _haze(image: Array, sigma_px: float) -> Array:
    shrink = min(3 / sigma_px, 1.0)
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma_px * shrink), image.shape[::-1])
