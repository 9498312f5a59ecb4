"""Real bones: surface meshes in any scanner's frame, turned to a true lateral and filled."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from condyle_models.knee import geometry
from condyle_models.knee.geometry import Array
from condyle_models.knee.simulation.bones import (
    FEMUR_BOX,
    PATELLA_BOX,
    PITCH_MM,
    TIBIA_BOX,
    Beam,
    Bone,
    Box,
)

# A bone that comes no nearer than this to the condyles was saved in a frame of its own.
_JOINT_REACH_MM = 45


@dataclass(frozen=True)
class MeshKnee:
    """One knee's file. Most hold the femur alone."""

    path: Path
    subject: str
    left: bool

    def bones(self) -> dict[str, Bone]:
        """Its bones by name, as a right knee of nominal size."""
        with np.load(self.path) as file:
            meshes = {name: file[name] for name in file}
        points = {
            name.removesuffix("_v"): vertices * (-1.0 if self.left else 1.0, 1, 1)
            for name, vertices in meshes.items()
            if name.endswith("_v")
        }
        axes, origin = femur_frame(points["femur"])

        def fill(box: Box, axes: Array, origin: Array, *names: str) -> Bone:
            parts = [
                voxelise(box, (points[name] - origin) @ axes.T, meshes[f"{name}_f"])
                for name in names
                if name in points
            ]
            return Bone.from_solid(box, np.max(parts, axis=0))

        bones = {"femur": fill(FEMUR_BOX, axes, origin, "femur")}
        joined = {
            name
            for name, vertices in points.items()
            if np.linalg.norm(vertices - origin, axis=1).min() < _JOINT_REACH_MM
        }
        if "tibia" in joined:
            turn, plateau = _tibia_frame(points["tibia"], lateral=axes[2])
            scale = np.linalg.norm(axes[0])
            bones["tibia"] = fill(TIBIA_BOX, turn * scale, plateau, "tibia", "fibula")
        if "patella" in joined:
            bones["patella"] = fill(PATELLA_BOX, axes, points["patella"].mean(axis=0), "patella")
        return bones


def list_knees(folder: Path) -> Iterator[MeshKnee]:
    """The knees of every set under a folder; each set has a `labels.csv` of file, subject, side."""
    for table in sorted(folder.glob("*/labels.csv")):
        with table.open(encoding="utf-8-sig", newline="") as rows:
            for row in csv.DictReader(rows):
                yield MeshKnee(table.parent / row["file"], row["subject"], row["side"] == "L")


def voxelise(box: Box, vertices_mm: Array, faces: Array) -> Array:
    """How much of each voxel lies inside a closed mesh, from the crossings of rays along x."""
    x, y, z = (axis.ravel() for axis in box.axes())
    rows_per_voxel = 2
    shape = np.array([y.size * rows_per_voxel, z.size])
    # The odd fractions keep rays off the edges that two triangles share.
    start = (x[0], y[0] - PITCH_MM / 4 + 1.3e-4, z[0] + 1.7e-4)
    corners = ((vertices_mm - start) / (PITCH_MM, PITCH_MM / rows_per_voxel, z[1] - z[0]))[faces]
    low = np.ceil(corners[..., 1:].min(axis=1)).clip(0, shape).astype(int)
    span = np.ceil(corners[..., 1:].max(axis=1)).clip(0, shape).astype(int) - low
    counts = span.prod(axis=1)
    face = np.repeat(np.arange(len(faces)), counts)
    nth = np.arange(len(face)) - np.repeat(counts.cumsum() - counts, counts)
    rays = low[face] + np.column_stack(np.divmod(nth, span[face, 1]))

    seen = corners[face, :, 1:] - rays[:, None]
    ahead, behind = np.roll(seen, -1, axis=1), np.roll(seen, 1, axis=1)
    weights = ahead[..., 0] * behind[..., 1] - ahead[..., 1] * behind[..., 0]
    hit = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
    weights, rays, area = weights[hit], rays[hit], weights[hit].sum(axis=1)
    depth = ((weights * corners[face[hit], :, 0]).sum(axis=1) / area + 0.5).clip(0, x.size)

    steps = np.zeros((z.size, shape[0], x.size + 2), np.float32)
    for column, share in ((0, 1 - depth % 1), (1, depth % 1)):
        np.add.at(
            steps, (rays[:, 1], rays[:, 0], depth.astype(int) + column), np.sign(area) * share
        )
    inside = np.abs(steps.cumsum(axis=2)[..., :-2]).clip(0, 1)
    return np.asarray(inside.reshape(z.size, y.size, rows_per_voxel, x.size).mean(axis=2))


def femur_frame(points: Array) -> tuple[Array, Array]:
    """The scaled axes and origin in which the two condyles are superimposed."""
    down, height = _shaft_axis(points)
    end = points[height < 30]
    back = _front_to_back(end, down)
    # Seen from below, the notch leaves the middle of the back empty, and not that of the front.
    x, z = ((end - end.mean(axis=0)) @ _axes(back, down).T).T[[0, 2]]
    midline = x[np.abs(z - (z.min() + z.max()) / 2) < 4]
    if x.max() - midline.max() < midline.min() - x.min():
        back = -back
    axes = _axes(back, down)
    for _ in range(6):
        local = end @ axes.T
        middle_z = (local[:, 2].min() + local[:, 2].max()) / 2
        halves = local[local[:, 2] < middle_z - 8], local[local[:, 2] > middle_z + 8]
        reach = np.array([half[:, :2].max(axis=0) for half in halves])
        rotation, tilt = np.degrees((reach[0] - reach[1]) / geometry.NOMINAL_SEPARATION_MM)
        axes = Beam(rotation, tilt).matrix() @ axes
    depth_mm = reach[:, 0].mean() - np.mean([half[:, 0].min() for half in halves])
    scale = geometry.NOMINAL_DEPTH_MM / depth_mm
    centre = geometry.middle(reach[:, None] * scale) / scale
    return axes * scale, np.append(centre, middle_z) @ axes


def _tibia_frame(points: Array, lateral: Array) -> tuple[Array, Array]:
    up, depth = _shaft_axis(points)
    plateau = points[(depth > 6) & (depth < 18)]
    back = np.cross(lateral, up)
    axes = _axes(back / np.linalg.norm(back), -up)
    local = plateau @ axes.T
    centre = (local.min(axis=0) + local.max(axis=0)) / 2
    centre[1] = local[:, 1].min() + 1
    return axes, centre @ axes


def _shaft_axis(points: Array) -> tuple[Array, Array]:
    """The shaft's direction towards the knee, and each point's distance from that end."""
    axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
    local = (points @ axes.T).astype(np.float32)
    ends = local[local[:, 0] > local[:, 0].max() - 22], local[local[:, 0] < local[:, 0].min() + 22]
    areas = [cv2.contourArea(cv2.convexHull(np.ascontiguousarray(end[:, 1:]))) for end in ends]
    axis = axes[0] if areas[0] > areas[1] else -axes[0]
    height = (points @ axis).max() - points @ axis
    rings = [points[np.abs(height - level) < 8] @ axes.T for level in (75, 135)]
    near, far = ((ring.min(axis=0) + ring.max(axis=0)) / 2 @ axes for ring in rings)
    axis = (near - far) / np.linalg.norm(near - far)
    return axis, (points @ axis).max() - points @ axis


def _front_to_back(slab: Array, axis: Array) -> Array:
    """The narrower way across a bone's end, up to its sign."""
    centred = slab - slab.mean(axis=0)
    flat = centred - np.outer(centred @ axis, axis)
    return np.asarray(np.linalg.svd(flat, full_matrices=False)[2][1])


def _axes(back: Array, down: Array) -> Array:
    return np.stack([back, down, np.cross(back, down)])
