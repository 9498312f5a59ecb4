"""From a slab to a grade, with the thresholds on the grader's card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle_models.acl.finder import Location, Sighting
from condyle_models.acl.intensity import network_input
from condyle_models.acl.slab import View, cut_slab
from condyle_models.acl.volume import Volume
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.network import softmax

GRADER_FILE = "grader.onnx"
GRADES = ("normal", "partial", "complete")
TEAR_OR_NOT = ("normal", "tear")

_MARGIN_MM = 4.0


@dataclass(frozen=True)
class Grade:
    """A grader's answer.

    Attributes:
        familiar: The slab is like those that the grader was trained on.
        weights: Each slice's share of the grader's attention, by its index in the volume.
    """

    label: str
    scores: dict[str, float]
    familiar: bool
    weights: dict[int, float]


class Grader:
    def __init__(self, bundle: Bundle) -> None:
        self._card = bundle.card
        self._view = View.from_card(bundle.card.calibration)
        self._network = bundle.network(GRADER_FILE)

    def grade(self, volume: Volume, ligament: Location) -> Grade:
        slab = network_input(cut_slab(volume, ligament, self._view))
        logits, attention, strangeness = (output[0] for output in self._network(slab[None]))
        labels, calibration = self._card.labels, self._card.calibration
        scores = softmax(merge_tears(logits, labels), calibration["temperature"])
        weights: dict[int, float] = {}
        for position_mm, weight in zip(self._view.positions_mm(ligament), attention, strict=True):
            index = volume.nearest(position_mm)
            weights[index] = weights.get(index, 0) + float(weight)
        return Grade(
            label=decide(scores, labels, calibration),
            scores=dict(zip(labels, scores.tolist(), strict=True)),
            familiar=bool(strangeness <= calibration["max_strangeness"]),
            weights=weights,
        )


def merge_tears(logits: NDArray[np.float32], labels: Sequence[str]) -> NDArray[np.float32]:
    """A network that knows both tears may have been tuned on too few of each to name them."""
    if len(logits) == len(labels):
        return logits
    return np.array([logits[0], np.logaddexp.reduce(logits[1:])])


def decide(
    scores: NDArray[np.float64], labels: Sequence[str], calibration: Mapping[str, float]
) -> str:
    """Torn or not comes first, at its own threshold: a split between two tears is still a tear."""
    if 1 - scores[0] < calibration["tear_threshold"]:
        return labels[0]
    return labels[1 + int(scores[1:].argmax())]


def obstacle(volume: Volume, sighting: Sighting) -> str | None:
    """Why the ligament of a knee cannot be graded, if it cannot."""
    if sighting.ligament is None:
        return "the ligament was not found"
    if np.abs(volume.positions_mm[[0, -1]] - sighting.ligament.position_mm).min() < _MARGIN_MM:
        return "the series ends at the ligament, so part of it may be missing"
    return None
