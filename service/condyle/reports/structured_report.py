"""A Comprehensive 3D SR on TID 1500: preliminary and unverified."""

from collections.abc import Iterator

from highdicom import sr
from pydicom import Dataset, uid

from condyle.reports.identity import DEVICE_UID, MANUFACTURER, NOT_REVIEWED
from condyle.reports.report import Report
from condyle.reports.series import complete, new_series, source_stand_in, stand_in
from condyle_models.pipeline import Code, Measurement

PRIVATE_SCHEME = "99CONDYLE"
NO_RESULT = Code("NO-RESULT", PRIVATE_SCHEME, "No result")
_CERTAINTY = Code("111012", "DCM", "Certainty of Finding")
_PERCENT = Code("%", "UCUM", "percent")
_COMMENT = Code("121106", "DCM", "Comment")
_OBSERVER_IS_DEVICE = Code("121007", "DCM", "Device")
_SIDES = {"left": Code("7771000", "SCT", "Left"), "right": Code("24028007", "SCT", "Right")}
_PROCEDURES = {
    "radiograph": Code("363680008", "SCT", "Radiographic imaging procedure"),
    "mr": Code("113091000", "SCT", "Magnetic resonance imaging"),
}


def structured_report(report: Report) -> Dataset:
    observer = sr.ObserverContext(
        _concept(_OBSERVER_IS_DEVICE),
        sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, MANUFACTURER, MANUFACTURER),
    )
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=_concept(_PROCEDURES[report.pipeline.takes]),
        imaging_measurements=[_group(report)],
    )
    earlier, predecessors = report.revises, None
    if earlier:
        uids = (uid.Comprehensive3DSRStorage, earlier.uid("sr series"), earlier.uid("sr"))
        predecessors = [stand_in(report, *uids)]
    document = sr.Comprehensive3DSR(
        evidence=[source_stand_in(report, source) for source in report.result.sources],
        content=content,
        is_complete=True,
        previous_versions=predecessors,
        **new_series(report, "sr"),
    )
    scheme = Dataset()
    scheme.CodingSchemeDesignator = PRIVATE_SCHEME
    scheme.CodingSchemeName = "Condyle private codes"
    scheme.CodingSchemeResponsibleOrganization = MANUFACTURER
    document.CodingSchemeIdentificationSequence = [scheme]
    return complete(document, report)


def _group(report: Report) -> sr.MeasurementsAndQualitativeEvaluations:
    """TID 1501. Revisions share a tracking UID; each has its own observation UID."""
    result, pipeline, statement = report.result, report.pipeline, report.statement
    first = (result.lineage() or [result])[-1]
    side = _concept(_SIDES[result.side]) if result.side else None
    evaluations = statement.evaluations if result.label else ((pipeline.concept, NO_RESULT),)
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(first.uid("tracking"), pipeline.title),
        finding_type=_concept(pipeline.concept),
        algorithm_id=sr.AlgorithmIdentification(*report.algorithm),
        finding_sites=[sr.FindingSite(_concept(pipeline.site), laterality=side)],
        measurements=[
            sr.Measurement(_concept(m.concept), round(m.value, 2), _concept(m.unit))
            for m in _measurements(report)
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(_concept(name), _concept(value)) for name, value in evaluations
        ],
        source_images=[
            sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.sop_uid)
            for source in result.sources
        ],
    )
    (container,) = group
    container.ObservationUID = result.uid("observation")
    summary = f"{report.stamps}{statement.headline}. {report.side}. {NOT_REVIEWED}."
    for comment in filter(None, (summary, *statement.details, pipeline.caveat)):
        item = sr.TextContentItem(_concept(_COMMENT), comment, sr.RelationshipTypeValues.CONTAINS)
        container.ContentSequence.append(item)
    return group


def _measurements(report: Report) -> Iterator[Measurement]:
    yield from report.statement.measurements
    finding = report.result.finding
    if finding.label and finding.confidence is not None:
        yield Measurement(_CERTAINTY, 100 * finding.confidence, _PERCENT)


def _concept(code: Code) -> sr.CodedConcept:
    return sr.CodedConcept(code.value, code.scheme, code.meaning)
