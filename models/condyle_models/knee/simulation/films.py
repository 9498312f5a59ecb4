"""Whole films of the parametric knee, made to order for the demo and the tests."""

from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.knee import geometry
from condyle_models.knee.geometry import Array, Facing, Pose, direction
from condyle_models.knee.simulation import parametric
from condyle_models.knee.simulation.bones import Beam
from condyle_models.knee.simulation.exposure import expose
from condyle_models.knee.simulation.joint import Joint, Knee, project

_FIELD_MM = np.array([240, 300])


@dataclass(frozen=True)
class SimulatedKnee:
    film: Array
    """float32 from 0 to 1, with bone bright."""
    mm_per_px: float
    pose: Pose
    posterior_offset_mm: float
    """As drawn, which is within about half a millimetre of what was asked for."""
    distal_offset_mm: float


def parametric_knee() -> Knee:
    return Knee(parametric.femur(), parametric.tibia(), parametric.patella())


def draw_knee(
    rng: np.random.Generator,
    *,
    posterior_offset_mm: float = 0.0,
    distal_offset_mm: float = 0.0,
    facing: Facing = "left",
    flexion_deg: float | None = None,
    mm_per_px: float = 0.3,
) -> SimulatedKnee:
    """Draw a 24 x 30 cm lateral knee whose condyles miss each other by the given offsets."""
    size = rng.uniform(1.0, 1.15)
    flexion_deg = rng.uniform(15, 45) if flexion_deg is None else flexion_deg
    wanted_mm = np.array([posterior_offset_mm, distal_offset_mm]) * rng.choice([-1, 1], 2)
    joint = _joint_with(wanted_mm / size, flexion_deg, rng)

    lean = joint.flexion * rng.uniform(0.2, 0.6) * (1 if facing == "left" else -1)
    centre_px = (_FIELD_MM / 2 + rng.uniform(-15, 15, 2)) / mm_per_px
    pose = Pose.of(
        centre_px, size / mm_per_px, direction(np.pi / 2 + lean), mirrored=facing == "right"
    )
    width, height = (_FIELD_MM / mm_per_px).round().astype(int).tolist()
    film = expose(joint, pose, (width, height), rng)
    stamp_marker(film, 1 / mm_per_px, rng)
    posterior, distal = (geometry.offsets(joint.outlines_mm) * size).tolist()
    return SimulatedKnee(film, mm_per_px, pose, posterior, distal)


def stamp_marker(film: Array, px_per_mm: float, rng: np.random.Generator) -> None:
    """Lay a lead marker near a corner. It names no side: a drawn knee has none."""
    corner = np.array(film.shape[::-1]) * rng.choice([0.07, 0.88], 2)
    stencil = np.zeros(film.shape, np.uint8)
    x, y = corner.astype(int).tolist()
    cv2.putText(stencil, "X", (x, y), 0, 0.45 * px_per_mm, 255, max(round(px_per_mm), 1))
    np.maximum(film, stencil * np.float32(rng.uniform(0.7, 1) / 255), out=film)


def _joint_with(signed_offsets_mm: Array, flexion_deg: float, rng: np.random.Generator) -> Joint:
    """Turn the beam until the outlines are as far apart as asked."""
    aim_mm = signed_offsets_mm
    for _ in range(3):
        sines = np.clip(aim_mm / geometry.NOMINAL_SEPARATION_MM, -0.75, 0.75)
        joint = project(parametric_knee(), Beam(*np.degrees(np.arcsin(sines))), flexion_deg, rng)
        medial, lateral = geometry.tangents(joint.outlines_mm)
        aim_mm = aim_mm + signed_offsets_mm - (lateral - medial)
    return joint
