"""Random tissue brightness, scattered widely around the usual musculoskeletal sequences."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from condyle_models.acl.phantom.anatomy import LAYERS, MARROW, Floats, Tissue


class Weighting(StrEnum):
    """A family of sequences with like contrast."""

    PD_FAT_SUPPRESSED = "pd_fs"
    T2_FAT_SUPPRESSED = "t2_fs"
    GRADIENT_ECHO = "gre"
    PD = "pd"
    T2 = "t2"
    T1 = "t1"


FLUID_SENSITIVE = tuple(weighting for weighting in Weighting if weighting is not Weighting.T1)

_BRIGHTNESS = {  # fat, marrow, muscle, cartilage, fluid, ACL
    Weighting.PD_FAT_SUPPRESSED: (0.22, 0.16, 0.38, 0.58, 0.95, 0.17),
    Weighting.T2_FAT_SUPPRESSED: (0.17, 0.12, 0.22, 0.36, 1.00, 0.11),
    Weighting.GRADIENT_ECHO: (0.17, 0.08, 0.50, 0.68, 0.95, 0.30),
    Weighting.PD: (0.88, 0.76, 0.36, 0.48, 0.72, 0.18),
    Weighting.T2: (0.72, 0.60, 0.18, 0.26, 0.95, 0.11),
    Weighting.T1: (0.92, 0.80, 0.28, 0.34, 0.22, 0.20),
}


@dataclass(frozen=True, eq=False)
class Contrast:
    """Look-up tables by `Tissue`: a brightness, and how strongly each texture changes it."""

    brightness: Floats
    streaks: Floats
    septa: Floats
    mottle: Floats
    ligament: float
    between_fibres: float
    oedema: float
    synovium: float
    effusion: float
    """How much of the joint space holds fluid, as a threshold on a standard normal field."""


def draw_contrast(rng: np.random.Generator, weighting: Weighting, spread: float) -> Contrast:
    """Draw tables for one series; `spread` is the standard deviation of each log brightness."""
    levels = np.array(_BRIGHTNESS[weighting]) * rng.lognormal(0, spread, 6)
    fat, marrow, muscle, cartilage, fluid, ligament = levels
    brightness, streaks, septa, mottle = np.zeros((4, len(Tissue)), np.float32)

    skin = int(rng.integers(len(LAYERS)))
    fatty = [*LAYERS[skin + 1 :], Tissue.FAT, Tissue.FAT_PAD]
    brightness[Tissue.EFFUSION] = fluid * rng.uniform(0.7, 1)
    brightness[fatty] = fat
    brightness[LAYERS[skin]] = rng.uniform(*sorted((fat, muscle * 1.3)))
    brightness[Tissue.FAT_PAD] *= rng.uniform(0.8, 1.15)
    brightness[list(MARROW)] = marrow * rng.uniform(0.9, 1.1, len(MARROW))
    brightness[[Tissue.TENDON, Tissue.PCL, Tissue.MENISCUS]] = ligament * rng.uniform(0.15, 0.9, 3)
    brightness[Tissue.CORTEX] = marrow * rng.uniform(0, 0.4)
    brightness[[Tissue.MUSCLE, Tissue.NERVE]] = muscle, muscle * rng.uniform(0.9, 1.4)
    brightness[Tissue.CARTILAGE] = cartilage
    brightness[Tissue.FLUID] = fluid if rng.random() < 0.6 else cartilage
    brightness[[Tissue.VESSEL, Tissue.GREY_MATTER, Tissue.WHITE_MATTER]] = rng.uniform(0.1, 0.8, 3)

    streaks[[Tissue.MUSCLE, Tissue.NERVE]] = (fat - muscle) * rng.uniform(0.2, 0.9)
    streaks[[Tissue.TENDON, Tissue.VESSEL]] = rng.uniform(0, 0.15)
    septa[fatty] = (rng.uniform(muscle, max(muscle, cartilage)) - fat) * rng.uniform(0.3, 1.1)
    septa[list(MARROW)] = (muscle - marrow) * rng.uniform(0, 0.25)
    mottle[:] = brightness * rng.uniform(0.02, 0.12)
    mottle[Tissue.EFFUSION] *= 2.5
    return Contrast(
        brightness,
        streaks,
        septa,
        mottle,
        ligament=ligament * rng.uniform(0.7, 1.5),
        between_fibres=rng.uniform(muscle, max(fat, cartilage, muscle)),
        oedema=fluid * rng.uniform(0.65, 1),
        synovium=fat + (cartilage - fat) * rng.uniform(0, 1.1),
        effusion=rng.normal(-0.8, 1.3),
    )
