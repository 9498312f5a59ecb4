"""Three bones posed as a joint and projected, with the exact outlines of the two condyles."""

from dataclasses import dataclass

import cv2
import numpy as np

from condyle_models.knee import geometry
from condyle_models.knee.geometry import Array, direction, nudge, patella_angle
from condyle_models.knee.simulation.bones import Beam, Bone, Shadow

# Wider than the rays that networks answer on, so that the frame can be nudged in training.
_TRACE_ANGLES = np.radians(np.arange(-60, 186, 3))
_TRACE_STEP_MM = 0.125
_VISIBLE_PATH_MM = 1.5


@dataclass(frozen=True)
class Knee:
    femur: Bone
    tibia: Bone
    patella: Bone


@dataclass(frozen=True)
class Joint:
    """Shadows whose poses start from the femur's frame, and the outlines in that frame."""

    femur: Shadow
    tibia: Shadow
    patella: Shadow
    outlines_mm: Array
    flexion: float


def project(knee: Knee, beam: Beam, flexion_deg: float, rng: np.random.Generator) -> Joint:
    """Project a knee. The joint space, the patella's height and bone densities vary at random."""
    medial, centre, lateral = knee.femur.slabs(beam)
    outlines = np.stack([_trace(medial), _trace(lateral)])
    middle = geometry.middle(outlines)
    outlines -= middle
    side = float(rng.uniform(-0.3, 0.3))
    paths = medial.paths_mm * (1 + side) + centre.paths_mm + lateral.paths_mm * (1 - side)
    femur = Shadow(paths, medial.pose.after(nudge(middle)))

    def place(bone: Bone, turn: float, at_mm: Array, play_deg: tuple[float, float]) -> Shadow:
        slant = nudge(np.zeros(2), turn=-turn).to_pixels(
            np.array([beam.rotation_deg, beam.tilt_deg])
        )
        rotation, tilt = slant + rng.normal(0, play_deg)
        shadow = bone.shadow(Beam(rotation, tilt, beam.spread))
        placed = nudge(at_mm, rng.uniform(0.92, 1.1), turn)
        return Shadow(shadow.paths_mm, shadow.pose.after(placed.inverse()))

    def reach_mm(angle: float) -> float:
        return float((outlines @ direction(angle)).max(axis=1).mean())

    flexion = np.radians(flexion_deg)
    shin = np.pi / 2 - flexion
    slide = direction(-flexion)
    plateau = direction(shin) * (reach_mm(shin) + rng.uniform(0, 5.5))
    plateau += slide * (slide @ (8, 3) + rng.normal(-4, 3))
    tibia = place(knee.tibia, -flexion, plateau, (7, 3))

    cap = patella_angle(flexion) + rng.normal(0, 0.13)
    at_mm = direction(cap) * (reach_mm(cap) + rng.uniform(7, 13))
    patella = place(knee.patella, cap - np.pi + rng.normal(0, 0.1), at_mm, (6, 4))
    return Joint(femur, tibia, patella, outlines, flexion)


def _trace(condyle: Shadow) -> Array:
    radii = np.arange(0, 60, _TRACE_STEP_MM)
    rays = condyle.pose.to_pixels(direction(_TRACE_ANGLES)[:, None] * radii[:, None])
    path = cv2.remap(condyle.paths_mm, rays.astype(np.float32), None, cv2.INTER_LINEAR)[..., 0]
    edge = np.where(path > _VISIBLE_PATH_MM, radii, 0).max(axis=1)
    return np.asarray(direction(_TRACE_ANGLES) * edge[:, None])
