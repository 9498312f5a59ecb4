"""Graded examinations, reduced to the slab that the finder would cut from them in service."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.finder import Finder, Location
from condyle_models.acl.grader import obstacle
from condyle_models.acl.slab import View, cut_slab
from condyle_models.acl.volume import Volume
from condyle_models.runtime.card import DataSource


@dataclass(frozen=True, eq=False)
class Exam:
    """Without a slab, the finder failed: the exam cannot be learnt from, and counts as an error."""

    grade: str
    patient: str
    slab: NDArray[np.float16] | None


@dataclass(frozen=True)
class Cohort:
    """Exams from one source, and the rows that the service would not grade, with the reason."""

    exams: list[Exam]
    left_out: dict[str, str]
    source: DataSource
    simulated: bool = False


def find_slab(finder: Finder, volume: Volume, view: View) -> NDArray[np.float16] | None:
    sighting = finder.search(volume)
    if sighting.ligament is None or obstacle(volume, sighting):
        return None
    return stored_slab(volume, sighting.ligament, view)


def stored_slab(volume: Volume, ligament: Location, view: View) -> NDArray[np.float16]:
    slab = cut_slab(volume, ligament, view)
    return np.asarray((slab - slab.min()) / (np.ptp(slab) or 1), np.float16)
