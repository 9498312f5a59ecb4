"""A taper finding in words and codes."""

from condyle_models.finding import Finding
from condyle_models.pipeline import Code, Statement, Urgency

MILD, SEVERE = GRADES = ("mild", "severe")
SIDES_OF_A_TAPER = 4
CORROSION = Code("TAPER-CORROSION", "99CONDYLE", "Corrosion of the femoral stem taper")

_WORDING = {
    MILD: (
        "No or mild taper corrosion",
        Urgency.NORMAL,
        Code("GOLDBERG-1-2", "99CONDYLE", "No or mild corrosion, Goldberg 1 or 2"),
    ),
    SEVERE: (
        "Moderate or severe taper corrosion",
        Urgency.ABNORMAL,
        Code("GOLDBERG-3-4", "99CONDYLE", "Moderate or severe corrosion, Goldberg 3 or 4"),
    ),
}


def state(finding: Finding) -> Statement:
    headline, urgency, code = _WORDING[finding.label or ""]
    details = [f"Score for Goldberg 3 or 4: {finding.scores[SEVERE]:.0%}."]
    if views := int(finding.attributes.get("views", 0)):
        details.append("From one view." if views == 1 else f"From the worst of {views} views.")
        if finding.label == MILD and views < SIDES_OF_A_TAPER:
            details.append("The sides that were not photographed may be worse.")
    if left_out := finding.attributes.get("left_out"):
        details.append(f"Photographs that could not be graded: {left_out}.")
    return Statement(headline, urgency, tuple(details), ((CORROSION, code),))
