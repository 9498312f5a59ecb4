"""A stemmed humeral prosthesis of random design, built in three dimensions and projected.

The designs are drawn at random and stand for no maker. Coordinates are millimetres from the middle
of the neck cut: x is medial, y runs down the stem and z is anterior.
"""

from dataclasses import astuple, dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
Solids = tuple[Points, ...]
"""Point clouds, each standing for its convex hull."""

MOST_HOLES = 4

_RING = np.linspace(0, 2 * np.pi, 28, endpoint=False)[:, None]
_COS, _SIN = np.cos(_RING), np.sin(_RING)
_MEDIAL, _DISTAL, _ANTERIOR = np.eye(3)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Design:
    """The things in which real implants differ. A size or count of zero leaves the part out."""

    inclination_rad: float
    head_mm: float
    dome_rad: float
    eccentricity_mm: float
    gap_mm: float
    collar_mm: float
    body_mm: float
    body_depth_mm: float
    flare_mm: float
    offset_mm: float
    shaft_mm: float
    taper: float
    length_mm: float
    fin_width_mm: float
    fin_length_mm: float
    fin_slope: float
    fin_tail_mm: float
    holes: int
    hole_mm: float
    stagger_mm: float
    medial_hole_mm: float
    side_fin_mm: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        def sometimes(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < chance else 0.0

        shaft_mm, holes = (
            rng.uniform(3.8, 7.5),
            int(rng.choice([0, 1, 2, 2, 2, 3, 3, MOST_HOLES, MOST_HOLES])),
        )
        fin_length_mm = rng.uniform(9 + 2 * holes, 24)
        return cls(
            inclination_rad=np.radians(rng.uniform(36, 52)),
            head_mm=rng.uniform(21, 26),
            dome_rad=np.radians(rng.uniform(66, 98)),
            eccentricity_mm=rng.uniform(-3, 3),
            gap_mm=sometimes(0.6, 1, 5),
            collar_mm=sometimes(0.55, 14, 21),
            body_mm=rng.uniform(shaft_mm + 2, 17),
            body_depth_mm=rng.uniform(0, 6),
            flare_mm=float(np.exp(rng.uniform(np.log(4), np.log(36)))),
            offset_mm=rng.uniform(2, 9),
            shaft_mm=shaft_mm,
            taper=min(1, rng.uniform(0.6, 1.25)),
            length_mm=sometimes(0.1, 170, 210) or rng.uniform(85, 150),
            fin_width_mm=sometimes(0.85 if holes == 0 else 1, 3.5, 8),
            fin_length_mm=fin_length_mm,
            fin_slope=sometimes(0.4, 0.05, 0.3),
            fin_tail_mm=rng.uniform(1, 7) + sometimes(0.5, 0, 25),
            holes=holes,
            hole_mm=min(rng.uniform(1, 1.9), fin_length_mm / max(holes, 1) / 3.3),
            stagger_mm=sometimes(0.25, 1.5, 3.5) * (holes > 2),
            medial_hole_mm=sometimes(0.4, 1, 1.7),
            side_fin_mm=sometimes(0.45, 3, 7),
        )

    def traits(self) -> Points:
        return np.array(astuple(self), np.float64)

    @property
    def tip(self) -> Points:
        return np.array([-self.offset_mm, self.length_mm, 0])

    def head(self) -> Solids:
        sphere_mm = self.head_mm / np.sin(min(self.dome_rad, np.pi / 2))
        base_mm = self.gap_mm - sphere_mm * np.cos(self.dome_rad)
        rings = [
            self._disc(base_mm + sphere_mm * np.cos(t), sphere_mm * np.sin(t), self.eccentricity_mm)
            for t in np.linspace(0, self.dome_rad, 12)
        ]
        return (np.vstack(rings),)

    def stem(self) -> Solids:
        """Neck, collar, and a body that narrows from the neck cut to the shaft."""
        top = self._disc(0, self.body_mm)
        top[:, 2] *= (self.shaft_mm + self.body_depth_mm) / self.body_mm
        round_shaft = _ellipse(np.zeros(3), _MEDIAL * self.shaft_mm, _ANTERIOR * self.shaft_mm)
        sections = []
        for y_mm in (0, 3, 6, 10, 15, 21, 28, 36, 46, 60, self.length_mm - 4):
            flare = np.exp(-y_mm / self.flare_mm)
            shaft = round_shaft * (1 - (1 - self.taper) * y_mm / self.length_mm)
            shaft = shaft - _MEDIAL * self.offset_mm
            section = flare * top + (1 - flare) * shaft
            section[:, 1] = top[:, 1] * (1 - y_mm / self.length_mm) + y_mm
            sections.append(section)
        last = sections[-1] - self.tip
        sections += [self.tip + last * scale for scale in ((0.8, 0.4, 0.8), (0.35, 0, 0.35))]
        neck = (self._disc(-1, 6), self._disc(self.gap_mm + 1, 6))
        collar = (self._disc(-2, self.collar_mm), self._disc(0.2, self.collar_mm))
        return tuple(np.vstack(ends) for ends in (neck, collar, *pairwise(sections)))

    def fins(self) -> list[tuple[Points, Solids]]:
        """Each fin with its suture holes."""
        axis = -self.offset_mm * _MEDIAL
        rim = self.body_mm * self._cut
        lateral_mm = max(self.shaft_mm, (self.shaft_mm + rim[0] - self.offset_mm) / 2)
        fins = [self._fin(axis - _DISTAL * rim[1], -_MEDIAL, lateral_mm + self.fin_width_mm)]
        if self.side_fin_mm:
            reach_mm = self.shaft_mm + self.side_fin_mm
            fins += [self._fin(axis - 3 * _DISTAL, side * _ANTERIOR, reach_mm) for side in (1, -1)]
        if self.medial_hole_mm:
            middle = rim + np.array([-0.5, 4.5, 0])
            web = np.array(
                [axis, rim + 4 * self._cut, middle + np.array([1.5, 2.5, 0]), axis + 28 * _DISTAL]
            )
            size_mm = self.medial_hole_mm
            fins.append((web, (_ellipse(middle, _MEDIAL * size_mm, _DISTAL * size_mm),)))
        return fins

    def glenoid(self) -> Solids:
        """A metal-backed socket with three pegs."""
        socket = np.array([self.head_mm + self.gap_mm + 1, -4 - self.gap_mm, 0])
        plate = _ellipse(socket, _DISTAL * 16, _ANTERIOR * 11)
        pegs = [_ellipse(socket + _DISTAL * y, _DISTAL * 2, _ANTERIOR * 2) for y in (-9, 0, 9)]
        parts = zip((plate, *pegs), (4, 15, 21, 15), strict=True)
        return tuple(np.vstack([part, part + _MEDIAL * depth_mm]) for part, depth_mm in parts)

    @property
    def _cut(self) -> Points:
        return np.array([np.cos(self.inclination_rad), np.sin(self.inclination_rad), 0])

    def _disc(self, height_mm: float, radius_mm: float, shift_mm: float = 0) -> Points:
        """A circle parallel to the neck cut."""
        cut = self._cut
        middle = np.array([cut[1], -cut[0], 0]) * height_mm + cut * shift_mm
        return _ellipse(middle, cut * radius_mm, _ANTERIOR * radius_mm)

    def _fin(self, top: Points, outward: Points, reach_mm: float) -> tuple[Points, Solids]:
        def on_edge(down_mm: float, inset_mm: float = 0) -> Points:
            return (
                top + outward * (reach_mm - self.fin_slope * down_mm - inset_mm) + _DISTAL * down_mm
            )

        end_mm = self.fin_length_mm
        tail = top + outward * self.shaft_mm * 0.7 + _DISTAL * (end_mm + self.fin_tail_mm)
        outline = np.array(
            [top, on_edge(0, 3), on_edge(3), on_edge(end_mm), tail, top + _DISTAL * end_mm]
        )
        holes = []
        for index in range(self.holes):
            inset_mm = self.hole_mm + 1.1 + self.stagger_mm * (index % 2)
            middle = on_edge(2 + (index + 0.5) * (end_mm - 2) / self.holes, inset_mm)
            holes.append(_ellipse(middle, outward * self.hole_mm, _DISTAL * self.hole_mm))
        return outline, tuple(holes)


def silhouette(
    solids: Solids, camera: Points, shape: tuple[int, ...], holes: Solids = ()
) -> NDArray[np.float32]:
    """The share of each pixel that the solids cover; `camera` (2 x 4) takes mm to (x, y) px."""
    # OpenCV fills every pixel that an outline touches, which would distort the holes of a small
    # drawing, so those are drawn large and shrunk.
    zoom = 2 if max(shape) <= 512 else 1
    canvas = np.zeros((shape[0] * zoom, shape[1] * zoom), np.uint8)
    for parts, colour in ((solids, 255), (holes, 0)):
        for part in parts:
            outline_px = (project(part, camera) + 0.5) * zoom - 0.5
            hull = cv2.convexHull((outline_px * 2**_SUBPIXEL_BITS).astype(np.int32))
            cv2.fillConvexPoly(canvas, hull, (colour,), cv2.LINE_8, _SUBPIXEL_BITS)
    cover = cv2.resize(canvas, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)
    return cover.astype(np.float32) / np.float32(255)


def project(points: Points, camera: Points) -> Points:
    """Pixel positions (x, y) of points given in millimetres."""
    return points @ camera[:, :3].T + camera[:, 3]


def _ellipse(middle: Points, first_axis: Points, second_axis: Points) -> Points:
    return np.asarray(middle + _COS * first_axis + _SIN * second_axis)
