"""From what the networks saw to a maker, or to the reason for naming none."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from condyle_models.finding import Finding, Status
from condyle_models.implant.crops import WHOLE_FILM_PX
from condyle_models.implant.references import References
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.network import softmax

NOT_FOUND = Finding(
    pipeline="implant", status=Status.ABSTAINED, reason="no stemmed implant was found on the film"
)
UNFAMILIAR = "the implant is unlike the known films: it may be of another maker, or poorly shown"
# Gives the distances about half the spread of the logits.
_NEARNESS_WEIGHT = 8.5


@dataclass(frozen=True)
class Reading:
    logits: NDArray[np.float32]
    shape: NDArray[np.float32]

    @classmethod
    def weigh(
        cls,
        view_logits: NDArray[np.float32],
        shape: NDArray[np.float32],
        trained_on: References,
        architecture: str,
    ) -> Self:
        """Join the classifier's opinion to a second one: which maker's films lie nearest.

        Enrolled films have no say here, since the scores were calibrated without them. The
        papers' networks are left as published.
        """
        weight = 0 if architecture in WHOLE_FILM_PX else _NEARNESS_WEIGHT
        distances = np.array([trained_on.strangeness(shape, maker) for maker in MAKERS], np.float32)
        return cls(view_logits.mean(axis=0) - weight * distances, shape)

    def strangeness(self, references: References) -> float:
        """How unlike the implant is to the films of its likeliest maker."""
        return references.strangeness(self.shape, MAKERS[self.logits.argmax()])


@dataclass(frozen=True)
class Calibration:
    """Fitted on films that the classifier had not seen, and kept on the card."""

    temperature: float
    least_confidence: float
    most_strangeness: float
    short_list_score: float


def decide(reading: Reading | None, references: References, calibration: Calibration) -> Finding:
    if reading is None:
        return NOT_FOUND
    scores = softmax(reading.logits, calibration.temperature)
    top, *others = np.argsort(-scores)
    listed = [top, *(other for other in others if scores[other] >= calibration.short_list_score)]
    attributes = {"short_list": ", ".join(MAKERS[maker] for maker in listed)}
    reason = None
    if rival := references.rival(reading.shape, MAKERS):
        attributes["resembles"] = rival
        reason = f"the implant is most like the site's enrolled films of {rival}"
    elif reading.strangeness(references) > calibration.most_strangeness:
        reason = UNFAMILIAR
    elif scores[top] < calibration.least_confidence:
        reason = f"not sure enough of the maker; short list: {attributes['short_list']}"
    return Finding(
        pipeline="implant",
        status=Status.ABSTAINED if reason else Status.OK,
        label=None if reason else MAKERS[top],
        confidence=round(float(scores[top]), 4),
        scores={maker: round(float(score), 4) for maker, score in zip(MAKERS, scores, strict=True)},
        attributes=attributes,
        reason=reason,
    )
