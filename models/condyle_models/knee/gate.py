"""The knee's release gate, on a site's cases."""

from collections.abc import Sequence

import numpy as np

from condyle_models.knee.learning.figures import Sample
from condyle_models.runtime.card import Data, Figure
from condyle_models.scoring import Judged


def gate(judged: Sequence[Judged], labels: Sequence[str], data: Data) -> list[Figure]:
    """A film without a verdict counts as undecided. Films not marked doubtful are plain cases."""
    truth = np.array([one.case.label for one in judged])
    return Sample([one.case.group for one in judged], data).gate(
        np.array([one.finding.label or "" for one in judged]),
        np.array([one.score_of("reject") if one.finding.scores else 0.5 for one in judged]),
        truth == "accept",
        truth == "reject",
        np.array([not one.case.says("doubtful") for one in judged]),
    )
