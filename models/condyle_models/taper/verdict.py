"""From the views of one stem to its grade, or to the reason for giving none."""

from collections.abc import Sequence

import numpy as np

from condyle_models.finding import Finding, Status
from condyle_models.runtime.network import softmax
from condyle_models.taper.statement import MILD, SEVERE, SIDES_OF_A_TAPER

UNFAMILIAR = "unlike the taper photographs that the model was trained on"
LEAST_CONFIDENCE = 0.65


def severity(log_odds: float, temperature: float) -> float:
    """The calibrated score of `severe`."""
    return float(softmax(np.array([0, log_odds]), temperature)[1])


def abstention(reason: str) -> Finding:
    return Finding(pipeline="taper", status=Status.ABSTAINED, reason=reason)


def decide(log_odds: Sequence[float], left_out: int, temperature: float) -> Finding:
    """A stem is as corroded as its worst view, so a view that was left out forbids `mild`.

    With four views graded, what was left out is an overview or a spoilt try, and no side.
    """
    if not log_odds:
        return abstention(UNFAMILIAR)
    severe = severity(max(log_odds), temperature)
    label, confidence = (SEVERE, severe) if severe >= 0.5 else (MILD, 1 - severe)
    reason = None
    if confidence < LEAST_CONFIDENCE:
        reason = "the corrosion is near the line between Goldberg 2 and 3"
    elif label == MILD and left_out and len(log_odds) < SIDES_OF_A_TAPER:
        total = left_out + len(log_odds)
        reason = f"{left_out} of {total} photographs could not be graded, and may show worse"
    attributes = {"views": len(log_odds), "left_out": left_out}
    return Finding(
        pipeline="taper",
        status=Status.ABSTAINED if reason else Status.OK,
        label=None if reason else label,
        confidence=round(confidence, 4),
        scores={MILD: round(1 - severe, 4), SEVERE: round(severe, 4)},
        attributes={name: str(count) for name, count in attributes.items() if count},
        reason=reason,
    )
