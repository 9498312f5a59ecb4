"""A random stemmed humeral prosthesis, built in three dimensions and projected to a silhouette.

The shapes copy no maker's design. Coordinates are millimetres from the middle of the neck cut:
x is medial, y runs down the stem and z is anterior.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_RING = np.linspace(0, 2 * np.pi, 28, endpoint=False)[:, None]
_MEDIAL, _DISTAL, _ANTERIOR = np.eye(3)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Prosthesis:
    """Point clouds, each standing for its convex hull."""

    head: Points
    stem: tuple[Points, ...]
    fins: tuple[Points, ...]
    holes: tuple[Points, ...]
    glenoid: tuple[Points, ...]
    tip: Points


def random_prosthesis(rng: np.random.Generator) -> Prosthesis:
    """Draw the sizes of head, collar, fins, holes and stem from the ranges of real implants."""
    inclination = np.radians(rng.uniform(38, 52))
    neck = np.array([np.sin(inclination), -np.cos(inclination), 0])
    cut = np.array([np.cos(inclination), np.sin(inclination), 0])

    def disc(height_mm: float, radius_mm: float, shift_mm: float = 0) -> Points:
        return _ellipse(neck * height_mm + cut * shift_mm, cut * radius_mm, _ANTERIOR * radius_mm)

    radius_mm, gap_mm, shift_mm = rng.uniform(21, 26), rng.uniform(0.5, 5), rng.uniform(-3, 2)
    dome = np.radians(rng.uniform(66, 88))
    sphere_mm = radius_mm / np.sin(dome)
    head = [
        disc(gap_mm + sphere_mm * (np.cos(t) - np.cos(dome)), sphere_mm * np.sin(t), shift_mm)
        for t in np.linspace(0, dome, 12)
    ]
    stem = [np.vstack([disc(-1, 6), disc(gap_mm + 1, 6)])]
    if rng.random() < 0.6:
        collar_mm = rng.uniform(14, 20)
        stem.append(np.vstack([disc(-1.5, collar_mm), disc(0.5, collar_mm)]))

    axis_mm, shaft_mm = -rng.uniform(3, 8), rng.uniform(3.8, 7.5)
    length_mm = rng.uniform(170, 210) if rng.random() < 0.1 else rng.uniform(85, 150)
    flare_mm, taper, body_mm = rng.uniform(12, 40), rng.uniform(0.65, 1), rng.uniform(10, 16)
    sections = [_ellipse(np.zeros(3), cut * body_mm, _ANTERIOR * (shaft_mm + 2.5))]
    for y_mm in (*np.linspace(14, 70, 9), length_mm - 4):
        flare = np.exp(-(y_mm - 6) / flare_mm * 1.6)
        round_mm = shaft_mm * (1 - (1 - taper) * y_mm / length_mm)
        wide_mm = round_mm + (body_mm * 0.85 - shaft_mm) * flare
        middle = np.array([axis_mm * (1 - flare * 0.7), y_mm, 0])
        sections.append(_ellipse(middle, _MEDIAL * wide_mm, _ANTERIOR * (round_mm + 2 * flare)))
    tip = np.array([axis_mm, length_mm, 0])
    sections += [tip + (sections[-1] - tip) * [s, 1 - t, s] for s, t in ((0.8, 0.6), (0.35, 1))]
    stem += [np.vstack(pair) for pair in zip(sections, sections[1:], strict=False)]

    fins, holes = [], []
    edge_mm = min(axis_mm - shaft_mm, -body_mm * cut[0]) - rng.uniform(3, 7)
    top_mm, fin_mm = -body_mm * cut[1], rng.uniform(14, 28)
    if rng.random() < 0.9:
        outline = [(axis_mm, -2), (edge_mm + 3, -1), (edge_mm, 3), (edge_mm, fin_mm - 3)]
        outline.append((axis_mm, fin_mm + rng.uniform(6, 30)))
        fins.append(np.array([(x, top_mm + y, 0) for x, y in outline]))
        count = int(rng.integers(1, 5))
        hole_mm = min(rng.uniform(1.1, 1.8), fin_mm / count / 3.2)
        for y_mm in top_mm + 2 + (np.arange(count) + 0.5) * (fin_mm - 3) / count:
            middle = np.array([edge_mm + hole_mm + 1.1, y_mm, 0])
            holes.append(_ellipse(middle, _MEDIAL * hole_mm, _DISTAL * hole_mm))
    if rng.random() < 0.4:
        reach_mm = shaft_mm + rng.uniform(4, 7)
        fins.append(np.array([(axis_mm, y, z * side) for side in (1, -1)
                              for y, z in ((0, reach_mm), (16, reach_mm), (34, 0))]))  # fmt: skip

    glenoid = []
    if rng.random() < 0.12:
        socket = neck * gap_mm + _MEDIAL * (sphere_mm + rng.uniform(-2, 3)) - _DISTAL * 4
        plate = _ellipse(socket, _DISTAL * 16, _ANTERIOR * 11)
        glenoid.append(np.vstack([plate, plate + _MEDIAL * 4]))
        for y_mm in (-9, 0, 9):
            peg = _ellipse(socket + _DISTAL * y_mm, _DISTAL * 2, _ANTERIOR * 2)
            glenoid.append(np.vstack([peg, peg + _MEDIAL * rng.uniform(12, 24)]))
    return Prosthesis(np.vstack(head), tuple(stem), tuple(fins), tuple(holes), tuple(glenoid), tip)


def silhouette(
    solids: tuple[Points, ...], camera: Points, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """The share of each pixel that the solids cover; `camera` (2 x 4) takes mm to (x, y) px."""
    # OpenCV fills every pixel that an outline touches, which would close the holes of a small
    # drawing, so those are drawn large and shrunk.
    zoom = 3 if max(shape) <= 320 else 1
    canvas = np.zeros((shape[0] * zoom, shape[1] * zoom), np.uint8)
    for solid in solids:
        outline_px = (project(solid, camera) + 0.5) * zoom - 0.5
        hull = cv2.convexHull((outline_px * 2**_SUBPIXEL_BITS).astype(np.int32))
        cv2.fillConvexPoly(canvas, hull, (255,), cv2.LINE_8, _SUBPIXEL_BITS)
    cover = cv2.resize(canvas, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)
    return cover.astype(np.float32) / np.float32(255)


def project(points: Points, camera: Points) -> Points:
    """Pixel positions (x, y) of points given in millimetres."""
    return points @ camera[:, :3].T + camera[:, 3]


def _ellipse(middle: Points, first_axis: Points, second_axis: Points) -> Points:
    return np.asarray(middle + np.cos(_RING) * first_axis + np.sin(_RING) * second_axis)
