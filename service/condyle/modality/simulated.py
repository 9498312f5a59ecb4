"""Studies that Condyle draws itself. Each says in its header that it is simulated."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from condyle.modality.exposure import Examination, expose, photograph
from condyle_models.acl.phantom.study import draw_study
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder
from condyle_models.knee.simulation import draw_knee
from condyle_models.taper.simulation import draw_stem


def simulated_studies() -> Iterator[Dataset]:
    """A rotated knee and its good repeat, shoulders with and without an implant, MR, a stem."""
    knee = _examination("Knee", "Lateral knee")
    yield simulated_knee(knee, posterior_offset_mm=15)
    yield simulated_knee(knee, posterior_offset_mm=1)
    yield simulated_shoulder(_examination("Implant", "Shoulder with an implant"))
    yield simulated_shoulder(_examination("Shoulder", "Native shoulder"), with_implant=False)
    slices = simulated_mr(_examination("Ligament", "Knee MR, torn ACL, in shuffled order"))
    yield from (slices[index] for index in np.random.default_rng(0).permutation(len(slices)))
    yield from simulated_stem(_examination("Taper", "Retrieved femoral stem, four views"))


def simulated_knee(examination: Examination, posterior_offset_mm: float, seed: int = 1) -> Dataset:
    knee = draw_knee(
        np.random.default_rng(seed),
        posterior_offset_mm=posterior_offset_mm,
        distal_offset_mm=1,
        facing="left",
    )
    return _marked(expose(knee.film, examination, mm_per_px=knee.mm_per_px, laterality="R"))


def simulated_shoulder(
    examination: Examination, seed: int = 6, *, with_implant: bool = True
) -> Dataset:
    film = draw_shoulder(
        np.random.default_rng(seed), with_implant=with_implant, design=COMMON_DESIGN
    )
    return _marked(expose(film, examination, laterality="L"))


def simulated_mr(examination: Examination, grade: str = "complete") -> list[Dataset]:
    slices = draw_study(np.random.default_rng(0), grade=grade, side="right")
    return [_marked(examination.stamp(dataset)) for dataset in slices]


def simulated_stem(examination: Examination, goldberg: int = 4, seed: int = 5) -> list[Dataset]:
    views = draw_stem(np.random.default_rng(seed), goldberg)
    return [_marked(photograph(pixels, examination, laterality="R")) for pixels, _ in views]


def _examination(name: str, description: str) -> Examination:
    return Examination(f"SIMULATED^{name}", description)


def _marked(dataset: Dataset) -> Dataset:
    dataset.ImageComments = "SIMULATED: not a patient"
    dataset.QualityControlSubject = "YES"
    return dataset
