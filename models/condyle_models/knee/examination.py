"""Tells a knee examination from one of the femur or tibia, which shows the knee at its end."""

import re

import numpy as np

from condyle_models.knee.geometry import Array, Pose

LONG_BONE = "a femur or tibia examination: the knee at its end is not judged"

_KNEE = re.compile(r"kne|knie|knä|knæ|genou|joelho|rodilla|ginocchi|kolan|patell", re.IGNORECASE)
_LONG_BONE = re.compile(
    r"f[eéê]mur|femore|thigh|tibia|tíbia|fibula|tib\W*fib|lower\W*leg|schenkel|"
    r"\b(cuisse|jambe|coxa|perna|muslo|pierna|gamba|bovenbeen|onderbeen)\b",
    re.IGNORECASE,
)
# Nearly a whole bone on one side of the joint, and little of the other. The tibia's rule is the
# stricter, since a knee taken on a large plate often shows most of the shin.
_WHOLE_BONE_MM = 300
_FEMUR_TO_TIBIA = 2
_BONE_END_MM = 110
_PAST_THE_FOOT_MM = 480


def orders_long_bone(order: str) -> bool:
    """Whether the header's descriptions name the thigh or the lower leg, and not the knee."""
    return bool(_LONG_BONE.search(order)) and not _KNEE.search(order)


def frames_long_bone(shape: tuple[int, ...], pose: Pose, flexion: float) -> bool:
    """Whether a film of this (rows, columns) shape is laid out along one bone."""
    thigh_mm, shin_mm = (
        _reach_px(pose.centre_px, pose.heading(angle), np.array(shape[::-1])) / pose.px_per_mm
        for angle in (-np.pi / 2, np.pi / 2 - flexion)
    )
    femur = thigh_mm > max(_WHOLE_BONE_MM, _FEMUR_TO_TIBIA * shin_mm)
    tibia = shin_mm > _WHOLE_BONE_MM and (thigh_mm < _BONE_END_MM or shin_mm > _PAST_THE_FOOT_MM)
    return femur or tibia


def _reach_px(start: Array, heading: Array, size: Array) -> float:
    """How far it is to the film's edge."""
    room = np.where(heading > 0, size - 1 - start, start)
    return float((room / np.maximum(np.abs(heading), 1e-6)).min())
