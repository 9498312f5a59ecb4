"""The shipped system: find the knee, trace its condyles, and measure between them."""

import numpy as np

from condyle_models.finding import Finding, Status
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import examination, geometry, picture
from condyle_models.knee.finder import Finder
from condyle_models.knee.geometry import Array
from condyle_models.knee.options import LIMITS, KneeOptions
from condyle_models.knee.statement import AXES, CUT_OFF
from condyle_models.knee.tracer import Tracer, Tracing
from condyle_models.knee.verdict import decide
from condyle_models.pipeline import Analysis
from condyle_models.runtime.bundle import Bundle

ARCHITECTURE = "outlines"
FINDER_FILE, TRACER_FILE = "finder.onnx", "tracer.onnx"

TYPICAL_SIZE = 1.1
"""Millimetres at the detector to a nominal millimetre, for an average adult and magnification."""
# Outside this range the header is not believed: images get resized without their spacing.
_CREDIBLE_SIZES = (0.7, 1.6)
_LATERAL_HEAT = 0.45
# A cut-off joint cannot be traced, so only the finder vouches that it is a lateral knee at all.
_SURE_HEAT = 0.55
_ANOTHER_HEAT = 0.42
_COARSEST_PX_PER_MM = 0.6
_METAL = 0.5
_CUT_OFF = 0.9
_NEAR_EDGE = 0.6
_LOST_BLUR_MM = 2.2


class Measurer:
    def __init__(self, bundle: Bundle, options: KneeOptions) -> None:
        self._finder = Finder(bundle.network(FINDER_FILE))
        self._tracer = Tracer(bundle.network(TRACER_FILE))
        self._calibration = {k: v for k, v in bundle.card.calibration.items() if k not in LIMITS}
        self._options = options.over(bundle.card.calibration)

    def analyze(self, film: Radiograph) -> Analysis:
        seen = self._finder.find(film.pixels)
        if seen.lateral < max(_LATERAL_HEAT, seen.frontal):
            return Analysis(Finding.not_applicable("no lateral knee was found"))
        if seen.another > _ANOTHER_HEAT:
            return abstain("two views on one film")
        tracing = self._tracer.trace(film.pixels, seen.pose)
        if examination.frames_long_bone(film.pixels.shape, tracing.pose, tracing.flexion):
            return Analysis(Finding.not_applicable(examination.LONG_BONE))
        facing: dict[str, str] = {"facing": geometry.facing(tracing.pose, tracing.flexion)}
        if tracing.metal > _METAL:
            return abstain("metal over the condyles", facing)
        if tracing.cut_off > _CUT_OFF and seen.lateral > _SURE_HEAT:
            return _cut_off(tracing.cut_off, facing)
        if tracing.pose.px_per_mm < _COARSEST_PX_PER_MM:
            return abstain("the image is too coarse to show the condyles", facing)
        if tracing.cut_off > _NEAR_EDGE:
            return abstain("the joint is at the edge of the field", facing)
        if tracing.blur_mm > _LOST_BLUR_MM:
            return abstain("the outlines of the condyles could not be traced", facing)
        return self._measure(film, tracing, facing)

    def _measure(self, film: Radiograph, tracing: Tracing, facing: dict[str, str]) -> Analysis:
        size, scale = _size(film, tracing)
        # The verdict is given on the figures that people will read.
        offsets_mm = (tracing.offsets_mm * size).round(1)
        errors_mm = standard_errors(tracing, **self._calibration) * size
        verdict = decide(offsets_mm, errors_mm, self._options, estimated=scale == "estimated")
        sines = np.minimum(tracing.offsets_mm / geometry.NOMINAL_SEPARATION_MM, 1)
        angles_deg = np.degrees(np.arcsin(sines)).round(1)
        names = [axis.offset for axis in AXES] + [axis.angle for axis in AXES]
        faults = {"faults": ", ".join(verdict.faults)} if verdict.faults else {}
        finding = Finding(
            status=Status.OK,
            label=verdict.label,
            confidence=verdict.scores[verdict.label],
            scores=verdict.scores,
            measurements=dict(zip(names, [*offsets_mm, *angles_deg], strict=True)),
            attributes=facing | {"scale": scale} | faults,
        )
        return Analysis(finding, lambda: picture.draw(film.pixels, tracing, offsets_mm))


def abstain(reason: str, attributes: dict[str, str] | None = None) -> Analysis:
    return Analysis(Finding(status=Status.ABSTAINED, reason=reason, attributes=attributes or {}))


def standard_errors(
    tracing: Tracing, error_floor_mm: float, error_per_doubt: float, axis_error: float
) -> Array:
    """In nominal mm. An error in the shaft's axis, in radians, leaks each offset into the other."""
    from_axis_mm = axis_error * tracing.offsets_mm[::-1]
    from_edges_mm = np.hypot(error_floor_mm, error_per_doubt * tracing.doubt_mm)
    return np.asarray(np.hypot(from_edges_mm, from_axis_mm))


def _cut_off(probability: float, facing: dict[str, str]) -> Analysis:
    scores = {"accept": 0.0, "borderline": 1 - probability, "reject": probability}
    attributes = facing | {"faults": CUT_OFF}
    return Analysis(
        Finding(
            status=Status.OK,
            label="reject",
            confidence=probability,
            scores=scores,
            attributes=attributes,
        )
    )


def _size(film: Radiograph, tracing: Tracing) -> tuple[float, str]:
    """Millimetres to a nominal millimetre, and where that figure comes from."""
    size = (film.mm_per_px or 0.0) * tracing.pose.px_per_mm
    if not _CREDIBLE_SIZES[0] <= size <= _CREDIBLE_SIZES[1]:
        return TYPICAL_SIZE, "estimated"
    return size, "calibrated" if film.calibrated else "detector"
