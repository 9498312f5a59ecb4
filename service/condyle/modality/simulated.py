"""Studies that Condyle draws itself. Each says in its header that it is simulated."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from condyle.modality.exposure import Examination, expose
from condyle_models.implant.simulation import draw_shoulder
from condyle_models.knee.simulation import draw_knee


def simulated_studies() -> Iterator[Dataset]:
    """A knee that is rotated and then repeated well, and a shoulder with and without an implant."""
    knee = _examination("Knee", "Lateral knee")
    yield simulated_knee(knee, posterior_offset_mm=15)
    yield simulated_knee(knee, posterior_offset_mm=1)
    yield simulated_shoulder(_examination("Implant", "Shoulder with an implant"))
    yield simulated_shoulder(_examination("Shoulder", "Native shoulder"), with_implant=False)


def simulated_knee(examination: Examination, posterior_offset_mm: float, seed: int = 0) -> Dataset:
    knee = draw_knee(
        np.random.default_rng(seed),
        posterior_offset_mm=posterior_offset_mm,
        distal_offset_mm=1,
        facing="left",
    )
    return _marked(expose(knee.film, examination, mm_per_px=knee.mm_per_px, laterality="R"))


def simulated_shoulder(
    examination: Examination, seed: int = 0, *, with_implant: bool = True
) -> Dataset:
    film = draw_shoulder(np.random.default_rng(seed), with_implant=with_implant)
    return _marked(expose(film, examination, laterality="L"))


def _examination(name: str, description: str) -> Examination:
    return Examination(f"SIMULATED^{name}", description)


def _marked(dataset: Dataset) -> Dataset:
    dataset.ImageComments = "SIMULATED: not a patient"
    dataset.QualityControlSubject = "YES"
    return dataset
