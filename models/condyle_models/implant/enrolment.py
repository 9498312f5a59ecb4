"""A site's own films of known implants, taken in as references without any training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import CondyleError
from condyle_models.implant.corpus import read_film
from condyle_models.implant.crops import locate, views
from condyle_models.implant.references import NEIGHBOURS, References, unit_shape
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.network import Network
from condyle_models.training.table import read_cases


@dataclass(frozen=True)
class Enrolment:
    """A film is cited by its label and number: its file's name may name another patient."""

    references: References
    citations: tuple[str, ...]

    def most_similar(self, shape: NDArray[np.float32]) -> str:
        nearest = np.argsort(self.references.distances(shape))[:NEIGHBOURS]
        return ", ".join(self.citations[index] for index in nearest)


def enrol(tables: Sequence[Path], finder: Network, describer: Network) -> Enrolment:
    """Films are numbered from 1, through the tables in order."""
    shapes, names, citations = [], [], []
    for number, case in enumerate((case for table in tables for case in read_cases(table)), 1):
        citation = f"{case.label} (film {number})"
        implant = locate(read_film(case.file, f"enrolled {citation}"), finder)
        if implant is None and "origin" in case.cells:
            continue  # An export keeps the films that the finder misses, for validation's sake.
        if implant is None:
            raise CondyleError(f"enrolled {citation}: no stemmed implant was found on it")
        shapes.append(unit_shape(describer(views(implant))[0]))
        names.append(_maker(case.label))
        citations.append(citation)
    if not shapes:
        raise CondyleError("no stemmed implant was found on any enrolled film")
    return Enrolment(References(np.array(shapes), np.array(names)), tuple(citations))


def _maker(label: str) -> str:
    """A label that begins with a known maker, such as "Depuy Global", is a model of that maker."""
    return next((m for m in MAKERS if label.casefold().startswith(m.casefold())), label)
