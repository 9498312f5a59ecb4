"""The ACL of a phantom: a fan of fibres between two footprints, intact, thinned or interrupted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.phantom.anatomy import Floats, Point


@dataclass(frozen=True)
class LigamentSection:
    """Where a set of points falls in the ligament."""

    course: NDArray[np.bool_]
    """Where an intact ligament would run. The finder's target, whatever the grade."""
    fibres: NDArray[np.bool_]
    oedema: NDArray[np.bool_]
    striation: Floats
    """From 0 to 1: how much fat or fluid lies between the fibres."""


@dataclass(frozen=True, eq=False)
class Ligament:
    """Shape and injury of one ACL. Places along it run from 0 at the tibia to 1 at the femur."""

    tibial_mm: Floats
    femoral_mm: Floats
    half_depths_mm: tuple[float, float]
    half_width_mm: float
    sag_mm: float
    stripes: Floats
    tear_at: float
    tear_half_length: float
    torn_share: float
    """The share of the depth that is lost at the tear: 0 intact, 1 interrupted."""
    torn_side: float

    def section(self, points_mm: Floats) -> LigamentSection:
        """Evaluate the ligament at points of shape (3, ...)."""
        run = self.femoral_mm - self.tibial_mm
        lateral, inferior, posterior = (
            p - o for p, o in zip(points_mm, self.tibial_mm, strict=True)
        )
        length_mm = np.hypot(run[1], run[2])
        along = (inferior * run[1] + posterior * run[2]) / length_mm**2
        behind_mm = (inferior * run[2] - posterior * run[1]) / length_mm
        half_depth_mm = np.interp(along, (0.0, 0.6), self.half_depths_mm).astype(np.float32)
        sideways = ((lateral - along * run[0]) / self.half_width_mm) ** 2
        within = np.abs(along - 0.5) < 0.62
        course = within & ((behind_mm / half_depth_mm) ** 2 + sideways < 1)

        from_tear = np.abs(along - self.tear_at) / self.tear_half_length
        slack_mm = self.sag_mm * np.clip(1 - np.abs(along - self.tear_at) / 0.55, 0, 1)
        depth = (behind_mm - slack_mm) / half_depth_mm
        radius = depth**2 + sideways
        lost = self.torn_share * np.clip(2 - from_tear, 0, 1)
        fibres = within & (radius < 1) & (self.torn_side * depth > 2 * lost - 1)
        oedema = within & ~fibres & (radius < 1 + 0.6 * lost) & (lost > 0)
        striation = np.interp(depth, np.linspace(-1, 1, len(self.stripes)), self.stripes)
        striation *= np.clip(1.1 - along, 0.3, 1)
        return LigamentSection(course, fibres, oedema, striation.astype(np.float32))


def draw_ligament(
    rng: np.random.Generator, footprints_mm: tuple[Point, Point], grade: str
) -> Ligament:
    """Draw a ligament of the grade `normal`, `partial` or `complete`."""
    torn_share, half_length, sag_mm = {
        "normal": (0.0, 1.0, rng.uniform(-0.7, 1.2)),
        "partial": (rng.uniform(0.4, 0.65), rng.uniform(0.14, 0.3), rng.uniform(-0.7, 1.8)),
        "complete": (1.0, rng.uniform(0.1, 0.2), rng.uniform(0, 5)),
    }[grade]
    tibial_mm, femoral_mm = rng.normal(footprints_mm, (0.8, 1.0, 1.5)).astype(np.float32)
    return Ligament(
        tibial_mm=tibial_mm,
        femoral_mm=femoral_mm,
        half_depths_mm=(rng.uniform(4.8, 7.0), rng.uniform(3.3, 5.0)),
        half_width_mm=rng.uniform(4.2, 5.8),
        sag_mm=sag_mm,
        stripes=(rng.random(11) ** 2 * rng.uniform(0.2, 0.9)).astype(np.float32),
        tear_at=rng.uniform(0.4, 0.7),
        tear_half_length=half_length,
        torn_share=torn_share,
        torn_side=rng.choice([-1.0, 1.0]),
    )
