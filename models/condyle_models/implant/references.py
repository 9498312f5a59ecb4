"""Films of known implants, as the describer sees them. What is near none of them is unfamiliar."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 3
_FARTHEST = 2.0  # between unit vectors


@dataclass(frozen=True)
class References:
    """Unit-length `shapes` (n, features), and the name of each."""

    shapes: NDArray[np.float32]
    names: NDArray[np.str_]

    def __getitem__(self, chosen: NDArray[Any]) -> "References":
        return References(self.shapes[chosen], self.names[chosen])

    def __add__(self, other: "References") -> "References":
        return References(
            np.vstack([self.shapes, other.shapes]), np.append(self.names, other.names)
        )

    def distances(self, shape: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.linalg.norm(self.shapes - shape, axis=1))

    def strangeness(self, shape: NDArray[np.float32], name: str) -> float:
        """The mean distance to the nearest few films of that name."""
        nearest = np.sort(self.distances(shape)[self.names == name])[:NEIGHBOURS]
        return float(nearest.mean()) if len(nearest) else _FARTHEST

    def rival(self, shape: NDArray[np.float32], makers: tuple[str, ...]) -> str | None:
        """The name of the nearest film, if that is none of the makers'."""
        name = str(self.names[self.distances(shape).argmin()])
        return None if name in makers else name


def unit_shape(descriptions: NDArray[np.float32]) -> NDArray[np.float32]:
    """One shape from the describer's outputs for the views of a film.

    The root keeps a few strong features from drowning the faint ones that tell a new design.
    """
    shape = np.sqrt(descriptions.mean(axis=0))
    return np.asarray(shape / max(np.linalg.norm(shape), 1e-6), np.float32)
