"""What the SR, the HL7 message and the FHIR bundle all say, as codes and sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING

from condyle_models.pipeline import Code, Measurement, Urgency

if TYPE_CHECKING:
    from condyle.reports.report import Report
    from condyle.store.tables import Result

NOT_REVIEWED = "AI result, not reviewed"
PRIVATE_SCHEME = "99CONDYLE"
NO_RESULT = Code("NO-RESULT", PRIVATE_SCHEME, "No result")
COMMENT = Code("121106", "DCM", "Comment")
LATERALITY = Code("272741003", "SCT", "Laterality")
SIDES = {"left": Code("7771000", "SCT", "Left"), "right": Code("24028007", "SCT", "Right")}
# HL7 table 0078, whose codes FHIR has taken over. Only a finding of normality is flagged normal.
ABNORMAL_FLAGS = {Urgency.NORMAL: "N", Urgency.ABNORMAL: "A", Urgency.URGENT: "AA"}
_CERTAINTY = Code("111012", "DCM", "Certainty of Finding")
_PERCENT = Code("%", "UCUM", "percent")


def first_revision(report: Report) -> Result:
    """The result whose identifiers all its revisions share."""
    return (report.result.lineage() or [report.result])[-1]


def summary(report: Report) -> str:
    return f"{report.stamps}{report.statement.headline}. {report.side}. {NOT_REVIEWED}."


def remarks(report: Report) -> list[str]:
    return [remark for remark in (*report.statement.details, report.pipeline.caveat) if remark]


def evaluations(report: Report) -> tuple[tuple[Code, Code], ...]:
    if report.result.label:
        return report.statement.evaluations
    return ((report.pipeline.concept, NO_RESULT),)


def measurements(report: Report) -> list[Measurement]:
    finding, measured = report.result.finding, list(report.statement.measurements)
    if finding.label and finding.confidence is not None:
        measured.append(Measurement(_CERTAINTY, 100 * finding.confidence, _PERCENT))
    return [Measurement(m.concept, round(m.value, 2), m.unit) for m in measured]
