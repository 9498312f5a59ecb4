"""A knee drawn from outlines. It needs no data files, so the demo and the tests use it."""

import numpy as np

from condyle_models.acl.phantom.anatomy import Anatomy, Tissue
from condyle_models.acl.phantom.sketch import Outline, Sketch, girth, scaled, stack_sketches

# Control points as "posterior,inferior" millimetres. A bone has one outline through the notch and
# one through a condyle, point for point, and the sections between are blends of the two.
_OUTLINES = {
    "skin": "-72,-140 -72,-75 -78,-35 -70,5 -58,48 -50,90 -48,140 70,140 76,80 72,30 64,-10 70,-60"
    " 78,-140",
    "femur_notch": "-23,-140 -24,-62 -28,-40 -35,-25 -37,-10 -31,2 -21,8 -12,7 -7,-3 1,-13 8,-21"
    " 13,-28 8,-41 5,-62 5,-140",
    "femur_condyle": "-22,-140 -24,-62 -30,-40 -39,-26 -41,-11 -34,3 -21,10 -4,13 15,10 29,-1"
    " 30,-18 19,-29 10,-39 5,-62 4,-140",
    "tibia_notch": "-27,140 -30,72 -38,48 -36,30 -33,18 -21,16 -9,13 2,9 8,13 15,20 23,26 19,38"
    " 7,52 0,74 -3,140",
    "tibia_condyle": "-26,140 -29,72 -36,48 -35,30 -32,18 -21,17 -9,17 2,17 10,17 19,17 25,22"
    " 20,35 8,49 0,74 -4,140",
    "patella": "-42,-52 -54,-52 -61,-35 -59,-17 -53,-6 -45,-17 -41,-33",
    "fat_pad": "-50,-12 -36,-8 -14,10 -30,20 -38,36",
    "patellar_tendon": "-58,-22 -53,-2 -45,24 -38,50",
    "quadriceps_tendon": "-54,-44 -48,-66 -44,-95 -42,-140",
    "pouch": "-41,-30 -37,-48 -35,-62 -34,-78",
    "capsule": "12,-36 25,-22 27,2 23,26",
    "pcl": "-7,-2 6,-4 16,4 20,25",
    "vessel": "22,-140 22,-60 33,-20 33,20 27,60 20,140",
    "front_horn": "-31,8 -31,16 -17,15",
    "back_horn": "25,7 25,16 7,15",
    "vastus": "-56,-140 -55,-80 -44,-42 -30,-52 -20,-85 -14,-140",
    "hamstring": "24,-140 24,-80 36,-36 48,-22 60,-70 64,-140",
    "gastrocnemius": "14,-42 34,-34 54,0 65,55 62,140 28,140 32,60 31,15 29,-12",
    "popliteus": "24,30 31,44 26,80 24,140 0,140 2,66",
}
_MUSCLES = (  # outline, lateral centre, half width
    ("vastus", -30, 25),
    ("vastus", 28, 22),
    ("hamstring", -18, 26),
    ("hamstring", 32, 20),
    ("gastrocnemius", -18, 30),
    ("gastrocnemius", 24, 24),
    ("popliteus", 6, 34),
)
_NOTCH_MM = (-12.0, 6.5)
_FOOTPRINTS_MM = ((-2.0, 14.0, -13.0), (5.0, -16.0, 12.0))


def parametric_knee(rng: np.random.Generator) -> Anatomy:
    """Draw one person's knee: every control point is moved at random."""
    shapes = {name: _vary(rng, name) for name in _OUTLINES}
    bulk = rng.uniform(0.7, 1.2, len(_MUSCLES))

    def draw(sketch: Sketch, lateral_mm: float) -> None:
        sketch.body(scaled(shapes["skin"], (girth(lateral_mm, 0, 63), 1)))
        for (name, centre_mm, half_width_mm), size in zip(_MUSCLES, bulk, strict=True):
            if width := girth(lateral_mm, centre_mm, half_width_mm * size):
                inside_skin = (girth(lateral_mm, 0, 60), 1)
                muscle = scaled(scaled(shapes[name], (width, 1)), inside_skin, (0, 0))
                sketch.fill(Tissue.MUSCLE, muscle)
        sketch.stroke(Tissue.VESSEL, shapes["vessel"], 7 * girth(lateral_mm, 7, 5))
        sketch.stroke(Tissue.NERVE, shapes["vessel"] + (9, 0), 5 * girth(lateral_mm, 9, 4))
        _draw_extensors(sketch, shapes, lateral_mm)
        _draw_joint(sketch, shapes, lateral_mm)

    return stack_sketches(draw, _FOOTPRINTS_MM)


def _vary(rng: np.random.Generator, name: str) -> Outline:
    points = np.array([pair.split(",") for pair in _OUTLINES[name].split()], np.float64)
    if name in ("skin", "vessel", *(muscle for muscle, _, _ in _MUSCLES)):
        return points + rng.normal(0, 3, points.shape)
    if name in ("patella", "pouch"):
        points[:, 1] += rng.normal(0, 4)
    return points + rng.normal(0, 0.9, points.shape)


def _draw_extensors(sketch: Sketch, shapes: dict[str, Outline], lateral_mm: float) -> None:
    if width := girth(lateral_mm, 4, 22):
        sketch.fill(Tissue.FAT_PAD, shapes["fat_pad"])
        sketch.stroke(Tissue.EFFUSION, shapes["pouch"], 9 * width)
        sketch.stroke(Tissue.FLUID, shapes["pouch"][:3], 1.5 * width)
        sketch.stroke(Tissue.TENDON, shapes["patellar_tendon"], 4.5 * girth(lateral_mm, 4, 15))
        sketch.stroke(Tissue.TENDON, shapes["quadriceps_tendon"], 7 * girth(lateral_mm, 3, 16))
        patella = scaled(shapes["patella"], width)
        sketch.stroke(Tissue.CARTILAGE, patella[[5, 6, 0]], 7 * width)
        sketch.bone(Tissue.PATELLA, patella)


def _draw_joint(sketch: Sketch, shapes: dict[str, Outline], lateral_mm: float) -> None:
    size = girth(lateral_mm, 0, 41, power=6)
    if not size:
        return
    beyond_notch_mm = max(_NOTCH_MM[0] - lateral_mm, lateral_mm - _NOTCH_MM[1])
    condyle = float(np.clip(beyond_notch_mm / 5 + 0.3, 0, 1))
    shaft_mm = float(np.interp(abs(lateral_mm), (12, 18, 28, 41), (140, 70, 42, 28)))
    femur, tibia = (
        (1 - condyle) * shapes[f"{bone}_notch"] + condyle * shapes[f"{bone}_condyle"]
        for bone in ("femur", "tibia")
    )
    femur, tibia = scaled(femur, size, (0, 4)), scaled(tibia, size, (0, 18))
    femur[:, 1] = np.maximum(femur[:, 1], -shaft_mm)
    tibia[:, 1] = np.minimum(tibia[:, 1], shaft_mm + 8)

    surface = femur[2:12] if condyle > 0.6 else femur[2:8]
    sketch.stroke(Tissue.TENDON, scaled(shapes["capsule"], size, (0, 4)), 1.5)
    sketch.stroke(Tissue.EFFUSION, femur[4:11], 11)
    sketch.stroke(Tissue.FLUID, surface[1:], 7)
    sketch.stroke(Tissue.CARTILAGE, surface, 5)
    sketch.stroke(Tissue.CARTILAGE, tibia[5:10], 5 * condyle)
    if condyle > 0.9:
        for horn in ("front_horn", "back_horn"):
            sketch.fill(Tissue.MENISCUS, scaled(shapes[horn], (size, 1), (0, 0)))
    # The PCL runs from the medial wall of the notch to the midline, so lateral sections keep
    # only its tibial end.
    pcl = shapes["pcl"][int(np.clip((lateral_mm + 7) / 3, 0, 2)) :]
    sketch.stroke(Tissue.PCL, pcl, 7.5 * girth(lateral_mm, -5, 9, power=4))
    sketch.bone(Tissue.FEMUR, femur)
    sketch.bone(Tissue.TIBIA, tibia)
