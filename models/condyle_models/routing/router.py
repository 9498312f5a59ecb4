"""The router in service, and the view of a film that it shares with its training."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.imaging.radiograph import Radiograph
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.network import softmax

Film = NDArray[np.float32]

IMPLANT, KNEE, OTHER = LABELS = ("implant", "knee", "other")
NETWORK_FILE = "router.onnx"
VIEW_PX = 192
_SUBJECTS = {IMPLANT: "a shoulder with an implant", KNEE: "a single lateral knee"}


@dataclass(frozen=True)
class Route:
    """The pipeline that a film belongs to, if any, with the calibrated score of each label."""

    pipeline: str | None
    reason: str
    scores: Mapping[str, float]


class Router:
    def __init__(self, bundle: Bundle) -> None:
        self._network = bundle.network(NETWORK_FILE)
        self._temperature = bundle.card.calibration["temperature"]
        self._threshold = bundle.card.calibration["threshold"]

    def route(self, film: Radiograph) -> Route:
        (logits,) = self._network(view(film)[None])
        return decide(softmax(logits[0], self._temperature), self._threshold)


def decide(scores: NDArray[np.float64], threshold: float) -> Route:
    """A film goes to a pipeline only when that pipeline's score reaches the threshold."""
    named = dict(zip(LABELS, scores.tolist(), strict=True))
    best = LABELS[int(scores.argmax())]
    if best == OTHER:
        return Route(None, f"the image is neither {' nor '.join(_SUBJECTS.values())}", named)
    if named[best] >= threshold:
        return Route(best, f"the image shows {_SUBJECTS[best]}", named)
    return Route(None, f"the image does not clearly show {_SUBJECTS[best]}", named)


def view(film: Radiograph) -> Film:
    """The whole film as the network takes it: (1, VIEW_PX, VIEW_PX), centred on zeros.

    Detail is scaled by its local strength, which evens out vendors' edge enhancement.
    """
    longest = max(film.pixels.shape)
    # Even sizes centre exactly, so that the view of a mirrored film is the mirrored view.
    rows, columns = (2 * max(1, round(n * VIEW_PX / longest / 2)) for n in film.pixels.shape)
    # Averaging is several times faster by a whole factor, so the film is first sampled to one.
    factor = min(4, -(-longest // VIEW_PX))
    sampled = cv2.resize(film.pixels, (columns * factor, rows * factor))
    small = cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)
    detail = small - cv2.blur(small, (11, 11))
    detail /= cv2.blur(np.abs(detail), (41, 41)) + 0.01
    top, left = (VIEW_PX - rows) // 2, (VIEW_PX - columns) // 2
    canvas = np.zeros((1, VIEW_PX, VIEW_PX), np.float32)
    canvas[0, top : top + rows, left : left + columns] = (
        2.5 * (small - small.mean()) + np.clip(detail, -4, 4) / 2
    )
    return canvas
