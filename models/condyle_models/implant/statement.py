"""An implant finding in words and codes."""

from condyle_models.finding import Finding
from condyle_models.pipeline import Code, Statement, Urgency

MAKERS = ("Cofield", "Depuy", "Tornier", "Zimmer")
MAKER = Code("IMPLANT-MAKER", "99CONDYLE", "Shoulder implant maker")
_DEVICE = Code("49062001", "SCT", "Device")
_PROSTHESIS = Code("303726000", "SCT", "Shoulder prosthesis")


def state(finding: Finding) -> Statement:
    maker, attributes = finding.label or "", finding.attributes
    ranked = sorted(finding.scores.items(), key=lambda item: -item[1])
    details = [", ".join(f"{name} {score:.0%}" for name, score in ranked) + "."]
    if (short_list := attributes.get("short_list", maker)) != maker:
        details.append(f"Short list: {short_list}.")
    if views := attributes.get("views"):
        details.append(f"One answer from {views} views.")
    if similar := attributes.get("similar"):
        details.append(f"Most similar enrolled films: {similar}.")
    code = Code(f"MAKER-{maker.upper()}", "99CONDYLE", maker)
    evaluations = ((_DEVICE, _PROSTHESIS), (MAKER, code))
    return Statement(f"Implant maker: {maker}", Urgency.INFORMATION, tuple(details), evaluations)
