"""The slices around the ligament at one size and spacing: all that a grader sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from condyle_models.acl.finder import Location
from condyle_models.acl.volume import Pixels, Volume, resample
from condyle_models.errors import UnreadableImageError


@dataclass(frozen=True)
class View:
    """The size of a slab. A grader's card records it."""

    slices: int
    step_mm: float
    side_px: int
    pixel_mm: float

    @classmethod
    def from_card(cls, values: Mapping[str, float]) -> Self:
        return cls(
            int(values["slices"]), values["step_mm"], int(values["side_px"]), values["pixel_mm"]
        )

    def positions_mm(self, ligament: Location) -> list[float]:
        middle = (self.slices - 1) / 2
        return [ligament.position_mm + (i - middle) * self.step_mm for i in range(self.slices)]


def cut_slab(volume: Volume, ligament: Location, view: View) -> Pixels:
    """Raw values as (slice, row, column). Thin slices are averaged, and thick ones repeated."""
    scale = volume.pixel_mm / view.pixel_mm
    centre = (ligament.spot.column * scale - 0.5, ligament.spot.row * scale - 0.5)
    slab = []
    for position_mm in view.positions_mm(ligament):
        within = np.flatnonzero(np.abs(volume.positions_mm - position_mm) < view.step_mm / 2)
        sections = [volume.section(i) for i in within.tolist() or [volume.nearest(position_mm)]]
        inner = volume.positions_mm[1] < position_mm < volume.positions_mm[-2]
        if inner and not all(np.ptp(section) for section in sections):
            raise UnreadableImageError("a slice through the knee is blank")
        scaled = resample(np.mean(sections, axis=0) if sections[1:] else sections[0], scale)
        slab.append(cv2.getRectSubPix(scaled, (view.side_px, view.side_px), centre))
    return np.asarray(slab, np.float32)
