"""From offsets to accept, borderline or reject."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from condyle_models.knee.geometry import Array
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.statement import AXES

ESTIMATED_SIZE_ERROR = 0.12
"""How far an adult's condyles, as magnified, commonly are from the size assumed for them."""
_OPPOSITE_RISK = 0.1
# Now and then an outline follows the wrong edge, which no normal error allows for.
_BLUNDER = 0.015


@dataclass(frozen=True)
class Verdict:
    """`faults` names the axes that are out, worst first."""

    label: str
    scores: dict[str, float]
    faults: tuple[str, ...]


def decide(offsets_mm: Array, errors_mm: Array, limits: KneeOptions, *, estimated: bool) -> Verdict:
    """Apply a site's limits to the two offsets, given their standard errors.

    A verdict stands only if it survives the doubt about the pixel size, and the opposite one is
    unlikely. Anything else is borderline.
    """
    slack_mm = offsets_mm * (ESTIMATED_SIZE_ERROR if estimated else 0.0)
    truths = [
        NormalDist(*pair) for pair in zip(offsets_mm, np.hypot(errors_mm, slack_mm), strict=True)
    ]
    accept, tolerable = (
        float(np.prod([truth.cdf(limit) - truth.cdf(-limit) for truth in truths]))
        for limit in (limits.accept_up_to_mm, limits.reject_from_mm)
    )
    chances = {"accept": accept, "borderline": tolerable - accept, "reject": 1 - tolerable}
    scores = {name: (1 - _BLUNDER) * chance + _BLUNDER / 3 for name, chance in chances.items()}

    out = offsets_mm + slack_mm > limits.accept_up_to_mm
    label = "borderline"
    if not out.any() and scores["reject"] < _OPPOSITE_RISK and accept >= chances["borderline"]:
        label = "accept"
    elif (offsets_mm - slack_mm).max() >= limits.reject_from_mm and accept < _OPPOSITE_RISK:
        label = "reject"
    return Verdict(label, scores, tuple(AXES[i].fault for i in np.argsort(-offsets_mm) if out[i]))
