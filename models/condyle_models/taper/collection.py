"""A lab's labelled photographs, read once."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.photograph import Photograph
from condyle_models.runtime.network import Network
from condyle_models.taper.familiarity import Floats, describe
from condyle_models.taper.statement import GRADES, SEVERE
from condyle_models.taper.views import view
from condyle_models.training.request import TrainingRequest
from condyle_models.training.table import Case, read_cases

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Labelled:
    """One view or several, by their places in the collection, with the label of the worst."""

    views: Indices
    severe: bool
    group: str


@dataclass(frozen=True)
class Collection:
    """A row that names a folder is a stem. The rows that name files are a stem for each group.

    Attributes:
        views: (photograph, RGB, row, column), mapped from a file: the paper's take 2.4 MB each.
    """

    views: NDArray[np.uint8]
    descriptions: Floats
    rows: list[Labelled]
    stems: list[Labelled]
    simulated: bool
    fingerprint: str


def read_collection(
    request: TrainingRequest, view_px: int, describer: Network, cases: Sequence[Case] = ()
) -> Collection:
    cases = cases or read_cases(request.data, GRADES)
    files = [case.images for case in cases]
    shape = (sum(map(len, files)), 3, view_px, view_px)
    with TemporaryFile(dir=request.work) as backing:  # The mapping outlives the handle.
        views = np.memmap(backing, np.uint8, "w+", shape=shape)
    descriptions: list[Floats] = []
    rows, simulated, digest = [], request.simulated, sha256()
    stems: dict[object, list[Labelled]] = {}
    for case, paths in zip(cases, files, strict=True):
        places = len(descriptions) + np.arange(len(paths))
        for place, path in zip(places, paths, strict=True):
            try:
                photograph = Photograph.read(path)
            except UnreadableImageError as error:
                raise CondyleError(f"{path}: {error}") from error
            if photograph.is_grey:
                raise CondyleError(f"{path} is grey, and corrosion is graded in colour")
            views[place] = view(photograph, view_px)
            descriptions.append(describe(photograph, describer))
            simulated |= photograph.simulated
            digest.update(views[place].tobytes() + f"{case.label} {case.group}".encode())
        rows.append(Labelled(places, case.label == SEVERE, case.group))
        stems.setdefault(case.stem, []).append(rows[-1])
    joined = [
        Labelled(views_of(parts), any(part.severe for part in parts), parts[0].group)
        for parts in stems.values()
    ]
    return Collection(views, np.stack(descriptions), rows, joined, simulated, digest.hexdigest())


def views_of(labelled: list[Labelled]) -> Indices:
    return np.concatenate([one.views for one in labelled])
