"""The ACL grader's release gate, on a site's cases."""

from collections.abc import Sequence

import numpy as np

from condyle_models.acl.grader import TEAR_OR_NOT
from condyle_models.acl.training import grader_figures
from condyle_models.runtime.card import Data, Figure
from condyle_models.scoring import Judged


def gate(judged: Sequence[Judged], labels: Sequence[str], data: Data) -> list[Figure]:
    """Unless model and table both tell the two tears apart, only `tear` is asked of the model."""
    if any(one.case.label not in labels for one in judged):
        labels = TEAR_OR_NOT

    def named(grade: str) -> str:
        return grade if grade in labels else "tear"

    readings = [
        grader_figures.Reading(
            one.case.group,
            named(one.case.label),
            one.finding.label and named(one.finding.label),
            np.array([one.score_of(label) for label in labels]),
        )
        for one in judged
    ]
    figures = grader_figures.grader_figures(readings, labels, data)
    return [figure for figure in figures if not figure.name.startswith("confusion")]
