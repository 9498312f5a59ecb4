"""The SPL Knee Atlas (Brigham and Women's Hospital) as an anatomy. Needs the `train` extra.

The atlas labels only named structures, so skin, fat, cortex, joint fluid and the quadriceps tendon
are added around them.
"""

import gzip
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from condyle_models.acl.phantom.anatomy import LAYERS, MARROW, Anatomy, Point, Tissue
from condyle_models.errors import CondyleError

ATLAS_FILE = "SPLKneeAtlasLabels.nrrd"

_SHAPE = (119, 512, 512)
_ATLAS_VOXEL_MM = (0.27734, 1.0, 0.27734)
_VOXEL_MM = 0.7
_MARGIN_MM = 18.0
_ACL = 31
_STRUCTURES = {
    Tissue.FAT_PAD: [9],
    Tissue.MUSCLE: range(12, 27),
    Tissue.TENDON: range(33, 49),
    Tissue.PCL: [32],
    Tissue.NERVE: range(61, 65),
    Tissue.VESSEL: range(71, 79),
    Tissue.MENISCUS: [81, 82],
    Tissue.CARTILAGE: range(83, 87),
    Tissue.FEMUR: [95],
    Tissue.TIBIA: [96],
    Tissue.OTHER_BONE: [97],
    Tissue.PATELLA: [98],
}

_Labels = NDArray[np.uint8]


def load_atlas(folder: Path) -> Anatomy:
    """Read the atlas from the folder that holds its label map."""
    source = _read_label_map(folder / ATLAS_FILE)
    tissues = np.zeros(256, np.uint8)
    for tissue, numbers in _STRUCTURES.items():
        tissues[list(numbers)] = tissue
    labels = _smooth(tissues[source])
    _add_quadriceps_tendon(labels)
    _add_joint_fluid(labels)
    _add_skin_and_fat(labels)
    for marrow in MARROW:
        bone = labels == marrow
        labels[bone & ~ndimage.binary_erosion(bone, border_value=1)] = Tissue.CORTEX

    ligament_mm = np.argwhere(source == _ACL) * _VOXEL_MM
    centre_mm = ligament_mm.mean(axis=0)
    by_height = ligament_mm[np.argsort(ligament_mm[:, 1])] - centre_mm
    end = len(by_height) // 12
    footprints_mm = (_point(by_height[-end:].mean(axis=0)), _point(by_height[:end].mean(axis=0)))
    return Anatomy(labels, (_VOXEL_MM,) * 3, _point(-centre_mm), footprints_mm)


def _read_label_map(path: Path) -> _Labels:
    header, _, body = path.read_bytes().partition(b"\n\n")
    for line in (b"type: short", b"sizes: 512 512 119", b"encoding: gzip", b"endian: little"):
        if line not in header:
            raise CondyleError(
                f"{path} is not the SPL Knee Atlas: its header lacks {line.decode()!r}"
            )
    stored = np.frombuffer(gzip.decompress(body), "<i2").reshape(_SHAPE).astype(np.uint8)
    # Stored as (superior, anterior, lateral). Its first and last axial sections are empty.
    turned = stored[2:-2].transpose(2, 0, 1)[:, ::-1, ::-1]
    cubic = ndimage.zoom(turned, np.divide(_ATLAS_VOXEL_MM, _VOXEL_MM), order=0)
    margin = round(_MARGIN_MM / _VOXEL_MM)
    return np.pad(cubic, ((margin, margin), (0, 0), (margin, margin)))


def _smooth(labels: _Labels) -> _Labels:
    """Round off the steps between the axial sections that the atlas was traced on."""
    best = np.zeros(labels.shape, np.float32)
    smoothed = np.zeros_like(labels)
    for tissue in np.unique(labels):
        share = ndimage.uniform_filter((labels == tissue).astype(np.float32), 3)
        smoothed[share > best] = tissue
        np.maximum(best, share, out=best)
    return smoothed


def _add_quadriceps_tendon(labels: _Labels) -> None:
    patella = np.argwhere(labels == Tissue.PATELLA)
    top = int(patella[:, 1].min()) + 8
    lateral, _, posterior = patella[patella[:, 1] < top].mean(axis=0)
    across, rows, back = np.ogrid[: labels.shape[0], : labels.shape[1], : labels.shape[2]]
    section = ((across - lateral) / 24) ** 2 + ((back - posterior - 0.15 * (top - rows)) / 5) ** 2
    labels[(section < 1) & (rows < top) & (labels == Tissue.AIR)] = Tissue.TENDON


def _add_joint_fluid(labels: _Labels) -> None:
    joint = np.isin(labels, (Tissue.CARTILAGE, Tissue.PCL))
    free = labels == Tissue.AIR
    labels[free & ndimage.binary_dilation(joint, iterations=6)] = Tissue.EFFUSION
    labels[free & ndimage.binary_dilation(labels == Tissue.CARTILAGE)] = Tissue.FLUID


def _add_skin_and_fat(labels: _Labels) -> None:
    outside_mm = np.empty(labels.shape, np.float32)
    for row in range(labels.shape[1]):
        air = np.ones(labels[:, row].shape, np.uint8)
        hull = cv2.convexHull(np.argwhere(labels[:, row])[:, ::-1].astype(np.int32))
        cv2.fillConvexPoly(air, hull, (0,))
        outside_mm[:, row] = cv2.distanceTransform(air, cv2.DIST_L2, 5) * _VOXEL_MM
    depth_mm = _MARGIN_MM - 2 - ndimage.uniform_filter1d(outside_mm, 25, axis=1)
    layer = np.clip(np.ceil(depth_mm / 2), 0, len(LAYERS) + 1).astype(np.uint8)
    np.copyto(labels, layer, where=labels == Tissue.AIR)


def _point(values: NDArray[np.float64]) -> Point:
    return (float(values[0]), float(values[1]), float(values[2]))
