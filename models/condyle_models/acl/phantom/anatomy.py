"""Label volumes that the simulated scanner images.

Points are in millimetres as (lateral, inferior, posterior), with the origin in the intercondylar
notch. That is also the order of the array axes, so `labels[i]` is a sagittal section with the head
up and the patella on the left.
"""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Point = tuple[float, float, float]


class Tissue(IntEnum):
    """What a voxel is made of."""

    AIR = 0
    # Layers under the skin, outermost first. Each scan takes one for the skin and drops those
    # outside it, so that one anatomy gives thin and stout patients.
    LAYER_1 = auto()
    LAYER_2 = auto()
    LAYER_3 = auto()
    LAYER_4 = auto()
    LAYER_5 = auto()
    FAT = auto()
    FAT_PAD = auto()
    MUSCLE = auto()
    TENDON = auto()
    PCL = auto()
    MENISCUS = auto()
    CARTILAGE = auto()
    FLUID = auto()
    EFFUSION = auto()
    VESSEL = auto()
    NERVE = auto()
    CORTEX = auto()
    FEMUR = auto()
    TIBIA = auto()
    PATELLA = auto()
    OTHER_BONE = auto()
    GREY_MATTER = auto()
    WHITE_MATTER = auto()


LAYERS = (Tissue.LAYER_1, Tissue.LAYER_2, Tissue.LAYER_3, Tissue.LAYER_4, Tissue.LAYER_5)
MARROW = (Tissue.FEMUR, Tissue.TIBIA, Tissue.PATELLA, Tissue.OTHER_BONE)


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A body part as tissue labels. The ACL is not among them: a scan draws it to its grade."""

    labels: NDArray[np.uint8]
    voxel_mm: Point
    corner_mm: Point
    footprints_mm: tuple[Point, Point] | None = None
    """Where the ACL joins the tibia and the femur; None for anything but a knee."""

    def tissue_at(self, points_mm: Floats) -> NDArray[np.uint8]:
        """Look up points of shape (3, ...). The faces of the volume continue outwards."""
        index = [
            ((axis - corner) / size + 0.5).astype(np.int32)
            for axis, corner, size in zip(points_mm, self.corner_mm, self.voxel_mm, strict=True)
        ]
        flat = np.ravel_multi_index(index, self.labels.shape, mode="clip")
        return np.asarray(self.labels.take(flat))
