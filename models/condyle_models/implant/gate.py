"""The implant model's release gate, on a site's cases."""

from collections.abc import Sequence

from condyle_models.implant.calibration import GATE_ANSWERED, GATE_RIGHT
from condyle_models.runtime.card import Data, Figure
from condyle_models.scoring import Judged
from condyle_models.training.statistics import share_of_groups

_LEAST_FILMS = 40


def gate(judged: Sequence[Judged], labels: Sequence[str], data: Data) -> list[Figure]:
    """The shipped model's gate, and a least number of films, which a site may not have yet."""
    answered = [one for one in judged if one.finding.label]
    right = [bool(one.answer_is_right) for one in answered]
    return [
        Figure(
            name="films tested", value=len(judged), n=len(judged), data=data, at_least=_LEAST_FILMS
        ),
        *(
            share_of_groups(name, hits, [one.case.group for one in cases], data, at_least=bound)
            for name, cases, hits, bound in (
                ("answers that are right", answered, right, GATE_RIGHT),
                (
                    "films answered",
                    judged,
                    [bool(one.finding.label) for one in judged],
                    GATE_ANSWERED,
                ),
            )
        ),
    ]
