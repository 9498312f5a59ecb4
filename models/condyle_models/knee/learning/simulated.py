"""Simulated examples from the bone meshes, with the people split between training and test."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from condyle_models.errors import CondyleError
from condyle_models.knee.learning.examples import (
    CLOSE_UP_POSE,
    CLOSE_UP_PX,
    CloseUp,
    Scene,
    to_bytes,
)
from condyle_models.knee.simulation.bones import Beam
from condyle_models.knee.simulation.exposure import expose
from condyle_models.knee.simulation.films import parametric_knee, stamp_marker
from condyle_models.knee.simulation.joint import Joint, Knee, project
from condyle_models.knee.simulation.meshes import list_knees
from condyle_models.knee.views import upright

TEST_SUBJECTS = frozenset({"z009", "z027", "z042", "z056", "ICL_MRI"})
# A child, and a mesh too coarse to have condyles.
_UNUSED_SUBJECTS = frozenset({"JIA_MRI", "MC22"})
_PARAMETRIC_SHARE = 0.07
_EXPOSURES_PER_JOINT = 4
_SCENE_PX = 384
_SCENE_POSE = upright(_SCENE_PX, 0.9)


def mesh_joints(
    folder: Path, count: int, rng: np.random.Generator, *, test: bool
) -> Iterator[tuple[str, Joint]]:
    """Joints at random, each with its femur's subject. All three bones are of one split."""
    knees = [
        (knee.subject, knee.bones())
        for knee in list_knees(folder)
        if knee.subject not in _UNUSED_SUBJECTS and (knee.subject in TEST_SUBJECTS) == test
    ]
    tibias, patellas = ([b[name] for _, b in knees if name in b] for name in ("tibia", "patella"))
    if not tibias or not patellas:
        raise CondyleError(f"{folder} needs a tibia and a patella for training, and for the test")
    for index in range(count):
        subject, bones = knees[index % len(knees)]
        tibia, patella = (bank[rng.integers(len(bank))] for bank in (tibias, patellas))
        yield subject, _at_random(Knee(bones["femur"], tibia, patella), rng)


def simulate(
    folder: Path, count: int, rng: np.random.Generator
) -> tuple[list[CloseUp], list[Scene]]:
    """Training examples from `count` joints."""
    close_ups, scenes = [], []
    for _, meshed in mesh_joints(folder, count, rng, test=False):
        joint = _at_random(parametric_knee(), rng) if rng.random() < _PARAMETRIC_SHARE else meshed
        for _ in range(_EXPOSURES_PER_JOINT):
            pixels = expose(joint, CLOSE_UP_POSE, (CLOSE_UP_PX,) * 2, rng, wear(rng))
            close_ups.append(CloseUp(to_bytes(pixels), joint.outlines_mm, joint.flexion))
        film = expose(joint, _SCENE_POSE, (_SCENE_PX,) * 2, rng, wear(rng))
        stamp_marker(film, _SCENE_POSE.px_per_mm, rng)
        scenes.append(Scene(to_bytes(film), (_SCENE_POSE,)))
    return close_ups, scenes


def wear(rng: np.random.Generator) -> float:
    """A third of knees have some arthritis."""
    return max(rng.uniform(-2, 1), 0.0)


def _at_random(knee: Knee, rng: np.random.Generator) -> Joint:
    """Mostly near misses, as in a department, and a good share of films that are far out."""
    rotation = rng.normal(0, 7) if rng.random() < 0.6 else rng.uniform(-38, 38)
    tilt = rng.normal(0, 4.5) if rng.random() < 0.7 else rng.uniform(-21, 21)
    flexion = rng.uniform(-5, 60) if rng.random() < 0.65 else rng.uniform(60, 120)
    # The cone magnifies by about 0.1% a millimetre; the scatter stands for unequal condyles.
    return project(knee, Beam(rotation, tilt, rng.normal(-0.0004, 0.0008)), flexion, rng)
