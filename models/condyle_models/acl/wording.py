"""A grade in words and codes."""

from condyle_models.finding import Finding
from condyle_models.pipeline import Code, Statement, Urgency

LIGAMENT = Code("895007", "SCT", "Anterior cruciate ligament of knee")
GRADE = Code("ACL-GRADE", "99CONDYLE", "AI grade of the anterior cruciate ligament")

_RUPTURE = Code("239725005", "SCT", "Rupture of anterior cruciate ligament")
_NO_TEAR = Code("ACL-NO-TEAR", "99CONDYLE", "No tear of the anterior cruciate ligament seen")
_EXTENT = Code("ACL-EXTENT", "99CONDYLE", "Extent of the tear")

_GRADES = {
    "normal": ("No ACL tear seen", Urgency.NORMAL, None),
    "tear": ("Suspected ACL tear", Urgency.ABNORMAL, None),
    "partial": (
        "Suspected partial ACL tear",
        Urgency.ABNORMAL,
        Code("255609007", "SCT", "Partial"),
    ),
    "complete": (
        "Suspected complete ACL tear",
        Urgency.URGENT,
        Code("255594003", "SCT", "Complete"),
    ),
}


def state(finding: Finding) -> Statement:
    headline, urgency, extent = _GRADES[finding.label or ""]
    evaluations = [(GRADE, _NO_TEAR if urgency is Urgency.NORMAL else _RUPTURE)]
    if extent:
        evaluations.append((_EXTENT, extent))
    details = ["Scores: " + ", ".join(f"{label} {p:.0%}" for label, p in finding.scores.items())]
    if urgency is not Urgency.NORMAL and finding.scores.get("normal", 0) > 0.5:
        details.append("Flagged although normal scores highest: the threshold favours sensitivity")
    if images := finding.attributes.get("key_images"):
        series = finding.attributes.get("series_number")
        details.append(f"Key images {images}" + (f" of series {series}" if series else ""))
    return Statement(headline, urgency, tuple(details), tuple(evaluations))
