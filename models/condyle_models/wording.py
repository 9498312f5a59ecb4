"""Any finding in words, also one that no pipeline gave."""

from condyle_models.finding import Finding, Status
from condyle_models.pipeline import Statement, Urgency
from condyle_models.registry import PIPELINES


def describe(finding: Finding) -> Statement:
    if finding.pipeline:
        return PIPELINES[finding.pipeline].describe(finding)
    if finding.status is Status.FAILED:
        return Statement("Analysis failed", Urgency.UNDECIDED, (finding.reason or "",))
    return Statement("Not analysed", Urgency.INFORMATION, (finding.reason or "",))
