"""The four systems of "Quality Assessment Assistance of Lateral Knee X-rays", in service."""

from dataclasses import dataclass

import cv2

from condyle_models.finding import Finding, Status
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee.geometry import Array, Facing
from condyle_models.pipeline import Analysis
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.network import softmax

FACINGS: tuple[Facing, Facing] = ("left", "right")
LABELS = ("accept", "reject")
DISCRIMINATOR = "discriminator"
_SURE = 0.8


@dataclass(frozen=True)
class System:
    """How a film reaches a classifier, once its facing is known.

    Attributes:
        split: Each facing has a classifier of its own.
        flip_to: Films are mirrored to face this way.
    """

    split: bool = False
    flip_to: Facing | None = None

    @property
    def discriminates(self) -> bool:
        return self.split or self.flip_to is not None

    @property
    def classifiers(self) -> tuple[str, ...]:
        return tuple(f"classifier-{side}" for side in FACINGS) if self.split else ("classifier",)

    def route(self, image: Array, facing: Facing | None) -> tuple[str, Array]:
        """The classifier for an image, and the image as that one takes it."""
        flip = self.flip_to not in (None, facing)
        return self.classifiers[self.split and facing == "right"], image[
            ..., ::-1
        ] if flip else image


SYSTEMS = {
    "lrk": System(),
    "od-lk-rk": System(split=True),
    "od-lfk": System(flip_to="left"),
    "od-rfk": System(flip_to="right"),
}


def prepare(film: Radiograph, side_px: int) -> Array:
    """The whole film squeezed into a square of one channel, as in the paper."""
    return cv2.resize(film.pixels, (side_px, side_px), interpolation=cv2.INTER_AREA)[None] * 4 - 2


class Classifier:
    def __init__(self, bundle: Bundle) -> None:
        self._system = SYSTEMS[bundle.card.architecture]
        self._calibration = bundle.card.calibration
        names = self._system.classifiers + (DISCRIMINATOR,) * self._system.discriminates
        self._networks = {name: bundle.network(f"{name}.onnx") for name in names}

    def logits(self, image: Array) -> tuple[Array, Facing | None]:
        facing = None
        if self._system.discriminates:
            facing = FACINGS[int(self._networks[DISCRIMINATOR](image[None])[0].argmax())]
        name, routed = self._system.route(image, facing)
        return self._networks[name](routed[None])[0][0], facing

    def analyze(self, film: Radiograph) -> Analysis:
        """These systems measure nothing, so `borderline` only means that the score is unsure."""
        logits, facing = self.logits(prepare(film, int(self._calibration["side_px"])))
        scores = softmax(logits, self._calibration["temperature"])
        return Analysis(
            Finding(
                status=Status.OK,
                label=LABELS[int(scores.argmax())] if scores.max() >= _SURE else "borderline",
                confidence=float(scores.max()),
                scores={"accept": scores[0], "borderline": 0.0, "reject": scores[1]},
                attributes={"facing": facing} if facing else {},
            )
        )
