"""A positioning finding in words and codes."""

from dataclasses import dataclass

from condyle_models.finding import Finding
from condyle_models.pipeline import Code, Measurement, Statement, Urgency

CUT_OFF = "joint cut off"

QUALITY_ASSESSMENT = Code("111050", "DCM", "Quality Assessment")
QUALITY_FINDING = Code("111052", "DCM", "Quality Finding")
POSITIONING = Code("111209", "DCM", "Positioning")
"""CID 7011's one reason for rotation, tilt and cut-off anatomy alike."""
_FAULT = Code("KNEE-FAULT", "99CONDYLE", "Positioning fault")
_SIZE_SOURCE = Code("KNEE-SCALE", "99CONDYLE", "Source of pixel size")
_MM = Code("mm", "UCUM", "mm")
_DEGREES = Code("deg", "UCUM", "degree")

_VERDICTS = {
    "accept": ("Accept", Urgency.NORMAL, "KNEE-ACCEPT"),
    "borderline": ("Borderline", Urgency.UNDECIDED, "KNEE-BORDERLINE"),
    "reject": ("Reject suggested", Urgency.ABNORMAL, "KNEE-REJECT"),
}
_FAULTS = {"rotation": "KNEE-ROTATION", "tilt": "KNEE-TILT", CUT_OFF: "KNEE-CUT-OFF"}
_SCALES = {
    "calibrated": "Sizes are calibrated at the patient",
    "detector": "Sizes are at the detector",
    "estimated": "Sizes are estimated from the anatomy",
}


@dataclass(frozen=True)
class Axis:
    """One way for the condyles to miss each other."""

    fault: str
    edge: str
    remedy: str

    @property
    def offset(self) -> str:
        return f"{self.edge}_offset_mm"

    @property
    def angle(self) -> str:
        return f"{self.fault}_deg"


AXES = (
    Axis("rotation", "posterior", "turn the leg"),
    Axis("tilt", "distal", "tilt the tube or level the leg"),
)


def state(finding: Finding) -> Statement:
    """Corrections give a size and no direction: films seldom show which condyle leads."""
    verdict, urgency, code = _VERDICTS[finding.label or ""]
    faults = [fault for fault in finding.attributes.get("faults", "").split(", ") if fault]
    evaluations = [(QUALITY_ASSESSMENT, _own(code, verdict))]
    if finding.label == "reject":
        evaluations.append((QUALITY_FINDING, POSITIONING))
    evaluations += [(_FAULT, _own(_FAULTS[fault], fault.capitalize())) for fault in faults]

    summary, details, measurements = "lateral knee", [], []
    if CUT_OFF in faults:
        summary = CUT_OFF
        details.append("The joint runs off the field: centre on it, or open the collimator.")
    for axis in AXES:
        if axis.offset not in finding.measurements:
            continue
        offset_mm, angle_deg = (finding.measurements[key] for key in (axis.offset, axis.angle))
        gap = f"{axis.edge.capitalize()} offset {offset_mm:.1f} mm"
        remedy = f": {axis.remedy} by about {angle_deg:.0f}°" if axis.fault in faults else ""
        details.append(f"{gap}{remedy}.")
        if faults[:1] == [axis.fault]:
            summary = f"{axis.fault} {offset_mm:.1f} mm"
        offset = _own(f"KNEE-{axis.edge.upper()}", f"{axis.edge.capitalize()} condylar offset")
        angle = _own(f"{_FAULTS[axis.fault][:12]}-DEG", f"Implied {axis.fault}")
        measurements += [
            Measurement(offset, offset_mm, _MM),
            Measurement(angle, angle_deg, _DEGREES),
        ]
    if finding.label == "borderline" and not faults:
        details.append("The result is unsure: judge the film by eye.")
    if scale := finding.attributes.get("scale"):
        details.append(f"{_SCALES[scale]}.")
        evaluations.append((_SIZE_SOURCE, _own(f"SCALE-{scale.upper()}", _SCALES[scale])))
    return Statement(
        f"{verdict}: {summary}", urgency, tuple(details), tuple(evaluations), tuple(measurements)
    )


def _own(value: str, meaning: str) -> Code:
    return Code(value, "99CONDYLE", meaning)
