"""Metal that is no shoulder implant, drawn into films so that metal alone routes nothing.

Shapes are strokes in millimetres from a joint's centre: x is lateral and y runs down the limb.
"""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from condyle_models.routing.router import Film

Point = tuple[float, float]
Stroke = tuple[Point, Point, float]  # Its ends and its width; a negative width cuts a hole.
Device = Callable[[Generator], list[Stroke]]


def plate(rng: Generator) -> list[Stroke]:
    x, top, length = rng.uniform(4, 18), rng.uniform(-12, 25), rng.uniform(70, 170)
    strokes: list[Stroke] = [((x, top), (x - 4, top + length), rng.uniform(4, 13))]
    if rng.random() < 0.7:
        strokes.append(((x + 4, top), (x, top + 30), rng.uniform(6, 20)))
        for y in top + rng.uniform(0, 28, rng.integers(4, 10)):
            strokes.append(((x, y), (x - rng.uniform(25, 45), y - rng.uniform(-5, 25)), 3))
    for y in np.arange(top + 35, top + length, rng.uniform(12, 24)):
        screw: Stroke = ((x, y), (x - 28, y + rng.normal(0, 2)), 3)
        strokes.append(screw if rng.random() < 0.7 else ((x - 2, y), (x - 2, y + 2), -3))
    return strokes


def nail(rng: Generator) -> list[Stroke]:
    top, length, width = rng.uniform(-18, 10), rng.uniform(140, 280), rng.uniform(7, 12)
    strokes: list[Stroke] = [((7, top), (5, top + 50), width + 2), ((5, top), (3, length), width)]
    for y in (*(top + rng.uniform(8, 45, rng.integers(1, 5))), length - 15, length - 32):
        reach, rise = rng.uniform(10, 24), rng.normal(0, 7)
        strokes.append(((5 + reach, y + rise), (5 - reach, y - rise), rng.uniform(3, 5)))
    return strokes


def screws(rng: Generator) -> list[Stroke]:
    starts, reach = rng.normal(0, 12, (rng.integers(1, 5), 2)), rng.normal(0, 30, 2)
    width = rng.uniform(2, 6)
    return [((x, y), (x + reach[0], y + reach[1] + rng.normal(0, 6)), width) for x, y in starts]


def pacemaker(rng: Generator) -> list[Stroke]:
    x, y = rng.uniform(-110, -60), rng.uniform(20, 70)
    lead = np.array([x, y - 25]) + np.cumsum(rng.normal((-14, 8), 14, (7, 2)), axis=0)
    strokes: list[Stroke] = [((x, y), (x + rng.uniform(0, 14), y + 5), rng.uniform(38, 55))]
    return strokes + [(tuple(a), tuple(b), 2) for a, b in pairwise(lead)]


def hip_prosthesis(rng: Generator) -> list[Stroke]:
    """A ball, mostly in a cup, on the long neck that sets a hip's stem apart from a shoulder's."""
    strokes: list[Stroke] = []
    if cupped := rng.random() < 0.82:
        cup_mm = rng.uniform(48, 60)
        strokes += [((-2, -2), (-2, -2), cup_mm), ((-20, 70), (70, -15), -rng.uniform(45, 65))]
    x, y, length = rng.uniform(22, 42), rng.uniform(28, 42), rng.uniform(100, 150)
    strokes.append(((0, 0), (0, 0), rng.uniform(28, 38) if cupped else rng.uniform(42, 54)))
    strokes.append(((0, 0), (x, y), rng.uniform(10, 15)))
    body_mm, tip_mm = rng.uniform(22, 34), rng.uniform(7, 13)
    for down in np.linspace(0, 1, 14):
        width = tip_mm + (body_mm - tip_mm) * (1 - down) ** 2
        across = x + (body_mm - width) / 3 - 14 * down
        strokes.append(((across, y + down * length), (across, y + down * length + 8), width))
    return strokes


def knee_prosthesis(rng: Generator) -> list[Stroke]:
    half, tray = rng.uniform(16, 24), rng.uniform(16, 26)
    strokes: list[Stroke] = [((side, -14), (side, -6), 26) for side in (-half, half)]
    strokes.append(((-8, -26), (8, -26), rng.uniform(15, 40)))
    strokes.append(((-half - 12, tray), (half + 12, tray), rng.uniform(4, 8)))
    strokes.append(((0, tray + 6), (0, tray + rng.uniform(25, 110)), rng.uniform(11, 17)))
    return strokes + [((side, tray), (0, tray + 25), 8) for side in (-half, half)]


def draw_metal(
    rng: Generator,
    film: Film,
    device: Device,
    joint_px: Point,
    px_per_mm: float,
    shaft_deg: float,
) -> Film:
    """A copy of the film with the device in it. A limb is taken to slope away from the body."""
    down = np.array([np.cos(np.radians(shaft_deg)), np.sin(np.radians(shaft_deg))])
    lateral = np.array([down[1], -down[0]]) * (1 if down[0] > 0 else -1)
    canvas = np.zeros(film.shape, np.uint8)
    for *ends_mm, width_mm in device(rng):
        ends_px = joint_px + np.array(ends_mm) @ np.array([lateral, down]) * px_per_mm
        start, end = ends_px.round().astype(int).tolist()
        width_px = max(1, round(abs(width_mm) * px_per_mm))
        cv2.line(canvas, start, end, (255 if width_mm > 0 else 0,), width_px, cv2.LINE_AA)
    cover = canvas.astype(np.float32) * (rng.uniform(0.4, 1) / 255)
    return np.asarray(film + (1 - film) * cover, np.float32)
