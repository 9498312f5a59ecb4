"""Rough heads, spines and joints that are no knee: what the finder learns to pass over."""

import numpy as np

from condyle_models.acl.phantom.anatomy import Anatomy, Tissue
from condyle_models.acl.phantom.sketch import Outline, Sketch, girth, scaled, stack_sketches


def head(rng: np.random.Generator) -> Anatomy:
    """A skull with a folded brain, above a face and a neck."""
    skull = _blob(rng, (5, -25), (88, 68), 0.03)
    face = _blob(rng, (-15, 55), (78, 75), 0.08)
    sulci = [rng.normal(at, 5, (4, 2)) for at in _blob(rng, (5, -30), (62, 44), 0.2)]
    features = _scatter(rng, 14, (-25, 60), (30, 22))
    ventricle, cerebellum = _blob(rng, (0, -28), (26, 9), 0.2), _blob(rng, (45, 18), (28, 18), 0.1)

    def draw(sketch: Sketch, lateral_mm: float) -> None:
        size = girth(lateral_mm, 0, 70)
        sketch.fill(Tissue.FAT, scaled(face, size))
        for tissue, outline in features:
            sketch.fill(tissue, scaled(outline, size, (0, 50)))
        for tissue, depth in (
            (Tissue.FAT, 1.0),
            (Tissue.CORTEX, 0.94),
            (Tissue.FLUID, 0.87),
            (Tissue.GREY_MATTER, 0.83),
            (Tissue.WHITE_MATTER, 0.68),
        ):
            sketch.fill(tissue, scaled(skull, size * depth))
        for sulcus in sulci:
            path = scaled(sulcus, size, (5, -25))
            sketch.stroke(Tissue.GREY_MATTER, path, 8)
            sketch.stroke(Tissue.FLUID, path, 1.5)
        sketch.fill(Tissue.GREY_MATTER, scaled(cerebellum, size, (5, -25)))
        sketch.fill(Tissue.FLUID, scaled(ventricle, girth(lateral_mm, 0, 25)))
        sketch.stroke(Tissue.WHITE_MATTER, [(8, -10), (14, 40), (24, 120)], 18 - abs(lateral_mm))

    return stack_sketches(draw)


def spine(rng: np.random.Generator) -> Anatomy:
    """A column of vertebrae and discs in front of the canal."""
    pitch_mm, curve = rng.uniform(17, 38), rng.uniform(-0.003, 0.003)
    levels_mm = np.arange(-130, 130, pitch_mm) + rng.uniform(0, pitch_mm)
    axis = np.stack([curve * levels_mm**2 - 10, levels_mm], axis=1)
    square = np.array(
        [(-1, -1), (0, -0.9), (1, -1), (0.9, 0), (1, 1), (0, 0.9), (-1, 1), (-0.9, 0)]
    )
    organs = _scatter(rng, 12, (-70, 0), (15, 60))
    disc = (Tissue.CARTILAGE, Tissue.MENISCUS, Tissue.FLUID)[rng.integers(3)]

    def draw(sketch: Sketch, lateral_mm: float) -> None:
        back = axis + np.array([pitch_mm + 48, 0])
        sketch.body(np.vstack([back, [(-140, 140), (-140, -140)]]))
        for tissue, outline in organs:
            sketch.fill(tissue, outline)
        canal = axis + np.array([0.5 * pitch_mm + 8, 0])
        sketch.stroke(Tissue.MUSCLE, canal + np.array([26, 0]), 30)
        sketch.stroke(Tissue.FLUID, canal, 15 * girth(lateral_mm, 0, 11))
        sketch.stroke(Tissue.WHITE_MATTER, canal, 7 * girth(lateral_mm, 0, 6))
        size = girth(lateral_mm, 0, 0.75 * pitch_mm, power=4)
        sketch.stroke(disc if size else Tissue.MUSCLE, axis, pitch_mm * (size or 1))
        for centre in axis if size else ():
            sketch.bone(Tissue.OTHER_BONE, centre + square * pitch_mm * (0.55 * size, 0.38))
            process = centre + (pitch_mm + 20, 8) + square * (11 * size, 5)
            sketch.bone(Tissue.OTHER_BONE, process)

    return stack_sketches(draw)


def other_joint(rng: np.random.Generator) -> Anatomy:
    """Rounded bones among muscles and tendons, at random: an ankle, a hip or a shoulder."""
    skin = _blob(rng, (0, 0), (rng.uniform(55, 120), 150), 0.15)
    soft = _scatter(rng, 22, (0, 0), (30, 55))
    tendons = [rng.normal(0, 35, (3, 2)) for _ in range(5)]
    bones = [
        (_blob(rng, rng.normal(0, 26, 2), rng.uniform(10, 38, 2), 0.2), rng.normal(0, 15))
        for _ in range(rng.integers(2, 7))
    ]
    shaft = np.array([rng.normal(0, 15, 2), (rng.normal(0, 40), rng.choice([-140, 140]))])

    def draw(sketch: Sketch, lateral_mm: float) -> None:
        size = (girth(lateral_mm, 0, 63), 1)
        sketch.body(scaled(skin, size))
        for tissue, outline in soft:
            sketch.fill(tissue, scaled(outline, size, (0, 0)))
        for path in tendons:
            sketch.stroke(Tissue.TENDON, path, 5 * size[0])
        sketch.stroke(Tissue.CORTEX, shaft, 30 * girth(lateral_mm, 0, 20))
        sketch.stroke(Tissue.OTHER_BONE, shaft, 25 * girth(lateral_mm, 0, 18))
        for outline, centre_mm in bones:
            if width := girth(lateral_mm, centre_mm, 32):
                sketch.stroke(Tissue.CARTILAGE, scaled(outline[:9], width, outline.mean(0)), 5)
                sketch.bone(Tissue.OTHER_BONE, scaled(outline, width))

    return stack_sketches(draw)


def _blob(
    rng: np.random.Generator,
    centre: tuple[float, float] | Outline,
    radii: tuple[float, float] | Outline,
    roughness: float,
) -> Outline:
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False) + rng.uniform(0, 2 * np.pi)
    reach = 1 + roughness * np.convolve(rng.normal(size=18), (0.4, 0.6, 0.4), "valid")
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1) * reach[:, None]
    return np.asarray(np.add(centre, circle * radii), np.float64)


def _scatter(
    rng: np.random.Generator, count: int, centre: tuple[float, float], spread: tuple[float, float]
) -> list[tuple[Tissue, Outline]]:
    tissues = (*[Tissue.MUSCLE] * 4, Tissue.FAT_PAD, Tissue.VESSEL, Tissue.EFFUSION, Tissue.AIR)
    return [
        (
            tissues[rng.integers(len(tissues))],
            _blob(rng, rng.normal(centre, spread), rng.uniform((4, 6), (20, 40)), 0.25),
        )
        for _ in range(count)
    ]
