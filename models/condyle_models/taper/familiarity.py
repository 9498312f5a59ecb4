"""Whether a picture is like the training photographs.

It is asked of the describer, which is never tuned. A grader has learnt to ignore all but corrosion,
so it would not notice that it was looking at something else.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.imaging.photograph import Photograph
from condyle_models.runtime.network import Network
from condyle_models.taper.views import both_ways

Floats = NDArray[np.float32]

# Keeps the directions in which a few hundred photographs happen not to vary from ruling the rest.
_SHRINKAGE = 0.1


def describe(photograph: Photograph, describer: Network) -> Floats:
    return np.asarray(describer(both_ways(photograph))[0].mean(axis=0))


@dataclass(frozen=True)
class Familiar:
    """One Gaussian over descriptions. It holds no single photograph's."""

    mean: Floats
    whitening: Floats

    @classmethod
    def fit(cls, descriptions: Floats) -> "Familiar":
        mean, spread = descriptions.mean(axis=0), descriptions.std(axis=0)
        spread += 0.05 * spread.mean() + 1e-12
        scaled = (descriptions - mean) / spread
        covariance = scaled.T @ scaled / len(scaled) + _SHRINKAGE * np.eye(len(mean))
        variances, axes = np.linalg.eigh(covariance)
        return cls(mean, (axes / np.sqrt(variances) / spread[:, None]).astype(np.float32))

    def strangeness(self, descriptions: Floats) -> Floats:
        """Mahalanobis's distance, as a root mean square over the features."""
        whitened = (descriptions - self.mean) @ self.whitening
        return np.asarray(np.sqrt(np.square(whitened).mean(axis=-1)))
