"""The taper model's release gate, on a site's cases."""

from collections.abc import Sequence

import numpy as np

from condyle_models.runtime.card import Data, Figure
from condyle_models.scoring import Judged
from condyle_models.taper.evaluation import stem_figures
from condyle_models.taper.statement import SEVERE


def gate(judged: Sequence[Judged], labels: Sequence[str], data: Data) -> list[Figure]:
    severe = np.array([one.case.label == SEVERE for one in judged])
    return list(stem_figures([one.finding for one in judged], severe, data))
