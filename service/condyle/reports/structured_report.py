"""A Comprehensive 3D SR on TID 1500: preliminary and unverified."""

from highdicom import sr
from pydicom import Dataset, uid

from condyle.reports import observations
from condyle.reports.identity import DEVICE_UID, MANUFACTURER
from condyle.reports.report import Report
from condyle.reports.series import complete, new_series, source_stand_in, stand_in
from condyle_models.pipeline import Code

_OBSERVER_IS_DEVICE = Code("121007", "DCM", "Device")
_PROCEDURES = {
    "radiograph": Code("363680008", "SCT", "Radiographic imaging procedure"),
    "mr": Code("113091000", "SCT", "Magnetic resonance imaging"),
    "photograph": Code("60287000", "SCT", "Photography, microscopic"),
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
    # highdicom would spend most of the report's time on copying and searching the tree.
    (root,) = content
    tree, root.ContentSequence = root.ContentSequence, root.ContentSequence[:1]
    document = sr.Comprehensive3DSR(
        evidence=[source_stand_in(report, source) for source in report.result.sources],
        content=content,
        is_complete=True,
        previous_versions=predecessors,
        **new_series(report, "sr"),
    )
    document.ContentSequence = tree
    scheme = Dataset()
    scheme.CodingSchemeDesignator = observations.PRIVATE_SCHEME
    scheme.CodingSchemeName = "Condyle private codes"
    scheme.CodingSchemeResponsibleOrganization = MANUFACTURER
    document.CodingSchemeIdentificationSequence = [scheme]
    return complete(document, report)


def _group(report: Report) -> sr.MeasurementsAndQualitativeEvaluations:
    """TID 1501. Revisions share a tracking UID; each has its own observation UID."""
    result, pipeline, first = report.result, report.pipeline, observations.first_revision(report)
    side = _concept(observations.SIDES[result.side]) if result.side else None
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(first.uid("tracking"), pipeline.title),
        finding_type=_concept(pipeline.concept),
        algorithm_id=sr.AlgorithmIdentification(*report.algorithm),
        finding_sites=[sr.FindingSite(_concept(pipeline.site), laterality=side)],
        measurements=[
            sr.Measurement(_concept(m.concept), m.value, _concept(m.unit))
            for m in observations.measurements(report)
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(_concept(name), _concept(value))
            for name, value in observations.evaluations(report)
        ],
        source_images=[
            sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.sop_uid)
            for source in result.sources
        ],
    )
    (container,) = group
    container.ObservationUID = result.uid("observation")
    comment, contains = _concept(observations.COMMENT), sr.RelationshipTypeValues.CONTAINS
    for text in (observations.summary(report), *observations.remarks(report)):
        container.ContentSequence.append(sr.TextContentItem(comment, text, contains))
    return group


def _concept(code: Code) -> sr.CodedConcept:
    return sr.CodedConcept(code.value, code.scheme, code.meaning)
